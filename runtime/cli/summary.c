// hunch summary: the table and the verdict of draws on disk.
#include "cli.h"

static Status run_summary(const Arguments *arguments) {
    hunch_error error;
    hunch_fit *fit = hunch_fit_load(arguments->operands.items, arguments->operands.count, &error);
    bool done = fit && hunch_fit_summarise(fit, arguments->interval, choose_threads(arguments), &error);
    Status status = done ? print_fit(arguments, fit, 0) : report_error(&error);
    hunch_fit_free(fit);
    return status;
}

const Command summary_command = {"summary", "FIT...",
                                 "Summarise a saved fit's folder, or CmdStan's CSV files.",
                                 "--interval --threads --json", run_summary};
