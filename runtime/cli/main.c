// The hunch command's entry point.
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli.h"

int main(int argc, char **argv) {
    Status status = run_command(argc > 0 ? (size_t)argc - 1 : 0, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        status = complain(STATUS_BAD_INPUT, "cannot write the results: %s", strerror(errno));
    return (int)status;
}
