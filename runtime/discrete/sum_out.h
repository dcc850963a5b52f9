// Sums discrete unknowns out of a posterior.
#ifndef HN_DISCRETE_SUM_OUT_H
#define HN_DISCRETE_SUM_OUT_H

#include "model/posterior.h"

// Moves each discrete unknown that it can from `kept` to `summed`. The factors that read one give way to
// targets, whose `variable` is such an unknown. Unknowns that share a factor go or stay together.
void hn_sum_out(Posterior *posterior);

#endif
