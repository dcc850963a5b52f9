// Triangular changes of coordinates.
#include "infer/axes.h"

Axes hn_new_axes(Context *c, size_t dimension, bool is_diagonal) {
    size_t padded = hn_padded(dimension);
    Axes frame = {dimension, padded, is_diagonal, hn_new_vector(c, dimension),
                  hn_new_vector(c, is_diagonal ? padded : padded * dimension)};
    for (size_t i = 0; i < dimension; i++) *hn_axis_scale(&frame, i) = 1;
    return frame;
}

static size_t length_of(const Axes *frame) {
    return frame->padded * (frame->is_diagonal ? 1 : frame->dimension);
}

void hn_copy_axes(Axes *to, const Axes *from) {
    memcpy(to->centre, from->centre, to->padded * sizeof(double));
    if (to->is_diagonal == from->is_diagonal) {
        memcpy(to->axes, from->axes, length_of(to) * sizeof(double));
        return;
    }
    memset(to->axes, 0, length_of(to) * sizeof(double));
    for (size_t i = 0; i < to->dimension; i++) *hn_axis_scale(to, i) = *hn_axis_scale(from, i);
}

double hn_axes_log_volume(const Axes *frame) {
    double total = 0;
    for (size_t i = 0; i < frame->dimension; i++) total += log(*hn_axis_scale(frame, i));
    return total;
}

void hn_scale_axes(Axes *frame, double factor) {
    for (size_t i = 0; i < length_of(frame); i++) frame->axes[i] *= factor;
}

// x += A z, for the first `count` elements of z.
INLINE void add_axes(const Axes *frame, const double *z, size_t count, double *x) {
    if (frame->is_diagonal)
        for (size_t i = 0; i < frame->padded; i += VEC_LANES) VEC(x + i) += VEC(frame->axes + i) * VEC(z + i);
    else
        for (size_t j = 0; j < count; j++)
            hn_add_multiple(hn_padded(j + 1), x, x, z[j], frame->axes + j * frame->padded);
}

CLONED static void to_position(const Axes *frame, const double *z, double *x) {
    memcpy(x, frame->centre, frame->padded * sizeof *x);
    add_axes(frame, z, frame->dimension, x);
}

CLONED static void pull_gradient(const Axes *frame, const double *gradient, double *pulled) {
    if (frame->is_diagonal)
        for (size_t i = 0; i < frame->padded; i += VEC_LANES)
            VEC(pulled + i) = VEC(frame->axes + i) * VEC(gradient + i);
    else
        for (size_t j = 0; j < frame->dimension; j++)
            pulled[j] = hn_dot(hn_padded(j + 1), frame->axes + j * frame->padded, gradient);
}

void hn_to_position(const Axes *frame, const double *z, double *x) { to_position(frame, z, x); }

void hn_pull_gradient(const Axes *frame, const double *gradient, double *pulled) {
    pull_gradient(frame, gradient, pulled);
}

void hn_to_standard(const Axes *frame, const double *x, double *z) {
    hn_add_multiple(frame->padded, z, x, -1, frame->centre);
    for (size_t j = frame->dimension; j-- > 0;) {
        double solved = z[j] / *hn_axis_scale(frame, j);
        if (!frame->is_diagonal)
            hn_add_multiple(hn_padded(j), z, z, -solved, frame->axes + j * frame->padded);
        z[j] = solved;
    }
}

void hn_compose_axes(const Axes *outer, const Axes *inner, Axes *out) {
    to_position(outer, inner->centre, out->centre);
    memset(out->axes, 0, length_of(out) * sizeof(double));
    for (size_t j = 0; j < (out->is_diagonal ? 1 : out->dimension); j++)
        add_axes(outer, inner->axes + j * out->padded, j + 1, out->axes + j * out->padded);
}
