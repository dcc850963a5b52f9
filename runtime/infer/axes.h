// Coordinates z in which a distribution is about standard: x = centre + A z, for an upper triangular A.
#ifndef HN_INFER_AXES_H
#define HN_INFER_AXES_H

#include "infer/ascent.h"

// Every vector here comes from hn_new_vector, or is laid out alike.
typedef struct {
    size_t dimension, padded;
    bool is_diagonal;
    double *centre;
    double *axes;  // the columns of A, each `padded` long; or just its diagonal
} Axes;

// At 0, with A the identity.
Axes hn_new_axes(Context *c, size_t dimension, bool is_diagonal);
// Takes only the diagonal, if that is all that `to` holds.
void hn_copy_axes(Axes *to, const Axes *from);

static inline double *hn_axis_scale(const Axes *frame, size_t i) {
    return frame->axes + (frame->is_diagonal ? i : i * (frame->padded + 1));
}
double hn_axes_log_volume(const Axes *frame);
void hn_scale_axes(Axes *frame, double factor);

void hn_to_position(const Axes *frame, const double *z, double *x);
void hn_to_standard(const Axes *frame, const double *x, double *z);
// From the gradient in x to the gradient in z.
void hn_pull_gradient(const Axes *frame, const double *gradient, double *pulled);
// out := the frame `inner`, which is given in the coordinates of `outer`. It may be neither of them.
void hn_compose_axes(const Axes *outer, const Axes *inner, Axes *out);

#endif
