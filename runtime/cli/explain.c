// hunch explain: what the compiler made of a model and its data.
#include "cli.h"

static Status run_explain(const Arguments *arguments) {
    hunch_model *model;
    Status status = load_model(arguments, &model);
    if (status != STATUS_DONE) return status;
    hunch_error error;
    status = print_text(hunch_model_explain(model, arguments->ir, &error), &error);
    hunch_model_free(model);
    return status;
}

const Command explain_command = {
    "explain", "MODEL", "Check a model and its data; say how it will be sampled.",
    "--data --column --set --link --proposal --prior --ir --disable-pass", run_explain};
