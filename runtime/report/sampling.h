// Samples a target into a fit: the part of hunch_sample that needs no compiler.
#ifndef HN_REPORT_SAMPLING_H
#define HN_REPORT_SAMPLING_H

#include "infer/run.h"
#include "report/manifest.h"

// What a run needs of a model.
typedef struct Subject Subject;
struct Subject {
    Recipe recipe;  // only a run with an `output` needs its data
    const hunch_model *model;
    const char *no_gradient;    // why the density has none, or NULL
    const Backend *backend;     // in place of the options' method, or NULL
    const char *target_method;  // whose target a host's backend borrows, or NULL
    Budget *budget;             // or NULL
    const Target *target;       // the caller's to release
    // Sets `target` for a method. NULL if it is set already.
    bool (*make_target)(Subject *subject, const char *method, hunch_error *error);
    const char *(*warning)(const hunch_model *model, size_t index);  // may be NULL
};

// Fills in options->method, and checks that it suits the subject.
const MethodInfo *hn_choose_method(const Subject *subject, hunch_sample_options *options, hunch_error *error);
RunOptions hn_run_options(const Subject *subject, const hunch_sample_options *options);

hunch_fit *hn_sample_subject(Subject *subject, const hunch_sample_options *options, hunch_error *error);
// The same for a compiled model (api/sample.c). With no `target`, it makes the method's own.
hunch_fit *hn_run_model(const hunch_model *model, const Backend *backend, const Target *target,
                        const hunch_sample_options *options, hunch_error *error);

#endif
