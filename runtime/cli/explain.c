// hunch explain: what the compiler made of a model and its data.
#include <string.h>

#include "cli.h"

static Status run_explain(const Arguments *arguments) {
    const char *method = arguments->method ? arguments->method : "auto";
    bool is_gibbs = strcmp(method, "gibbs") == 0;
    if (!is_gibbs && strcmp(method, "auto") != 0)
        return complain(STATUS_BAD_USAGE, "explain describes the methods auto and gibbs, and not '%s'",
                        method);
    hunch_model *model;
    Status status = load_model(arguments, &model);
    if (status != STATUS_DONE) return status;
    hunch_error error;
    status = print_text(is_gibbs ? hunch_model_explain_gibbs(model, &error)
                                 : hunch_model_explain(model, arguments->ir, &error),
                        &error);
    hunch_model_free(model);
    return status;
}

const Command explain_command = {
    "explain", "MODEL", "Check a model and its data; say how it will be sampled.",
    "--data --column --set --link --proposal --prior --method --block --ir --disable-pass", run_explain};
