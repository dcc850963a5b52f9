// A Target made from a model, and a thread's workspace for it.
#ifndef HN_MODEL_COMPILED_H
#define HN_MODEL_COMPILED_H

#include "centring/centring.h"
#include "gibbs/sweep.h"

typedef struct {
    Target target;  // first, so that a Target leads back here
    const char *method;
    Posterior *posterior;
    CompiledForm forms[FORM_COUNT];
    const Sweep *sweep;  // or NULL
} Compiled;

struct hunch_workspace {
    const Compiled *compiled;
    Coordinator coordinates;
    Sweeper *sweeper;
    Crew *crew;  // that shares each evaluation, or NULL
    // Made only if the first starts fail.
    Job *start_job;
    Machine *prior_start;

    // For a host's calls.
    hunch_layout layout;
    uint64_t evaluations, gradients;
    double gradient[];
};

// The integers that Gibbs updates, or NULL.
double *hn_held_values(const hunch_workspace *work);

#endif
