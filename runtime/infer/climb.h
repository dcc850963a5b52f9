// A short optimisation that brings a chain from a distant start to the posterior.
#ifndef HN_INFER_CLIMB_H
#define HN_INFER_CLIMB_H

#include "infer/walker.h"

// Moves the current point, and leaves its density and gradient stale. The metric must have no directions.
void hn_climb(Walker *walker);

#endif
