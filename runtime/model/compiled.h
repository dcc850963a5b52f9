// A Target made from a model, and a thread's workspace for it.
#ifndef HN_MODEL_COMPILED_H
#define HN_MODEL_COMPILED_H

#include "model/posterior.h"

typedef struct {
    Target target;  // first, so that a Target leads back here
    const char *method;
    Posterior *posterior;
    Density density;
    const Program *draw;  // an output for each saved variable
} Compiled;

struct hunch_workspace {
    const Compiled *compiled;
    DensityMachine density;
    Machine *draw;
    // Made only if the first starts fail.
    Job *start_job;
    Machine *prior_start;
};

#endif
