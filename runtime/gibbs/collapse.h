// Integrates out each unknown whose only children are conjugate observations.
#ifndef HN_GIBBS_COLLAPSE_H
#define HN_GIBBS_COLLAPSE_H

#include "model/posterior.h"

// Puts a marginal likelihood in `kept` in place of each one and its children, and lists it in `collapsed`.
void hn_collapse(Posterior *p);

#endif
