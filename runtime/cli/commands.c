// The table of commands, and what hunch does without one.
#include <stdio.h>
#include <string.h>

#include "cli.h"

static const Command *const commands[] = {
    &sample_command, &summary_command, &logp_command, &explain_command, &eval_command,
};

static Status print_help(FILE *stream, Status status) {
    fputs("Usage: hunch COMMAND [FLAGS]\n\nFit probabilistic models.\n\nCommands:\n", stream);
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(stream, "  %-8s %-8s %s\n", commands[i]->name, commands[i]->operand, commands[i]->job);
    fputs("\n'hunch COMMAND --help' lists a command's flags, and 'hunch --version' names this build.\n\n"
          "Exit status: 0 done, 1 bad model, data or file, 2 bad command line,\n"
          "3 done but not to be trusted, 130 interrupted.\n",
          stream);
    return status;
}

static Status print_version(void) {
    const char *instruction_set;
    Status status = choose_instruction_set(&instruction_set);
    if (status == STATUS_DONE) printf("hunch %s (%s)\n", hunch_version(), instruction_set);
    return status;
}

static Status run_named(const char *name, size_t count, char *const *words) {
    const char *known[COUNT(commands) + 3] = {"--help", "--version"};
    for (size_t i = 0; i < COUNT(commands); i++) {
        known[i + 2] = commands[i]->name;
        if (strcmp(name, commands[i]->name) != 0) continue;
        Arguments arguments;
        Status status = parse_arguments(commands[i], count, words, &arguments);
        if (status == STATUS_DONE && arguments.help) print_command_help(commands[i]);
        if (status == STATUS_DONE && !arguments.help) status = commands[i]->run(&arguments);
        free_arguments(&arguments);
        return status;
    }
    return complain_of_unknown("command", name, known);
}

Status run_command(size_t count, char *const *words) {
    if (count == 0) return print_help(stderr, STATUS_BAD_USAGE);
    const char *first = words[0];
    if (strcmp(first, "--version") == 0) return print_version();
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 || strcmp(first, "help") == 0)
        return count > 1 ? run_named(words[1], 1, (char *[]){"--help"}) : print_help(stdout, STATUS_DONE);
    return run_named(first, count - 1, words + 1);
}
