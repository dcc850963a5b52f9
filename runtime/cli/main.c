// The hunch command's entry point.
#include "cli.h"

int main(int argc, char **argv) {
    signal(SIGXFSZ, SIG_IGN);  // so that a limit on file size is an error with a message, like a full disk
    Status status = run_command(argc > 0 ? (size_t)argc - 1 : 0, argv + 1);
    return (int)(flush_results() == STATUS_DONE ? status : STATUS_BAD_INPUT);
}
