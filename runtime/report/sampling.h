// Samples a target into a fit: the part of hunch_sample that needs no compiler.
#ifndef HN_REPORT_SAMPLING_H
#define HN_REPORT_SAMPLING_H

#include "report/manifest.h"

// Makes the target for a method. The caller of hn_sample_target releases it afterwards.
typedef const Target *TargetMaker(void *maker, const char *method, hunch_error *error);

// Only a run with an `output` needs the recipe's data.
hunch_fit *hn_sample_target(TargetMaker *make_target, void *maker, const Recipe *recipe,
                            const hunch_sample_options *options, hunch_error *error);

#endif
