// Fits a Gaussian likelihood to each element of the multivariate normal unknowns: it has the mean slope of
// the real one, and its mean curvature, by differences of the gradient.
//
// The fit only chooses coordinates. A poor one slows the sampler, and never biases it.
#include "centring/window.h"

enum { PROBES = 48, FEWEST_PROBED_DRAWS = 4 };

// Signs that look random cancel what a step of one vector does to another.
static double step_for(size_t vector, size_t draw, double x) {
    uint64_t bits = (vector + 1) * 0x9e3779b97f4a7c15 * (2 * draw + 1);
    return (__builtin_parityll(bits) ? 1e-6 : -1e-6) * (1e-2 + fabs(x));
}

// These two add the curvature at a draw, whose gradient is in `co->gradient`.
static void add_to_precisions(Coordinator *co, const Draws *d, const Vectors *v, size_t draw, double share) {
    const double *position = d->positions + draw * d->dimension;
    double *moved = co->probes, *slopes = moved + d->dimension, *w = co->chosen + v->w;
    for (size_t first = v->offset; first < v->offset + v->length; first += v->count) {
        memcpy(moved, position, d->dimension * sizeof *moved);
        for (size_t i = first; i < first + v->count; i++) moved[i] += step_for(i - first, draw, position[i]);
        hn_run_density(&co->now->likelihood, moved, slopes);
        for (size_t i = first; i < first + v->count; i++)
            *w++ += share * (co->gradient[i] - slopes[i]) / (moved[i] - position[i]);
    }
}

static void add_to_shifts(Coordinator *co, const Draws *d, const Vectors *v, size_t draw, double share) {
    double *moved = co->probes, *slopes = moved + d->dimension, *B = co->chosen + v->B;
    for (size_t j = 0; j < v->neighbours->length; j++) {
        memcpy(moved, d->positions + draw * d->dimension, d->dimension * sizeof *moved);
        double *neighbour = moved + hn_map_at(v->neighbours, j), step = step_for(0, draw, *neighbour);
        *neighbour += step;
        hn_run_density(&co->now->likelihood, moved, slopes);
        for (size_t i = v->offset; i < v->offset + v->length; i++)
            *B++ += share * (slopes[i] - co->gradient[i]) / step;
    }
}

static void measure_curvature(Coordinator *co, const Draws *d, const Vectors *v) {
    double wanted = fmax(PROBES * (double)v->count / (double)v->length, FEWEST_PROBED_DRAWS);
    size_t draws = (size_t)fmin(wanted, (double)d->count);
    // Chains are interleaved in the window, and an odd stride visits each of them.
    for (size_t i = 0; i < draws; i++) {
        size_t draw = i * (d->count / draws | 1) % d->count;
        hn_run_density(&co->now->likelihood, d->positions + draw * d->dimension, co->gradient);
        add_to_precisions(co, d, v, draw, 1 / (double)draws);
        add_to_shifts(co, d, v, draw, 1 / (double)draws);
    }
}

// Leaves the mean position in `co->probes`, and the mean gradient after it.
static void measure_means(Coordinator *co, const Draws *d) {
    double *means = memset(co->probes, 0, 2 * d->dimension * sizeof(double)), share = 1 / (double)judged(d);
    for (size_t draw = 0; draw < d->count; draw += d->step) {
        const double *position = d->positions + draw * d->dimension;
        hn_run_density(&co->now->likelihood, position, co->gradient);
        for (size_t i = 0; i < d->dimension; i++)
            means[i] += share * position[i], means[d->dimension + i] += share * co->gradient[i];
    }
}

// An element whose likelihood has no peak counts as unobserved.
static void place_observations(Coordinator *co, const Draws *d, const Vectors *v) {
    const double *means = co->probes, *slopes = means + d->dimension;
    double *w = co->chosen + v->w, *y = co->chosen + v->y, *B = co->chosen + v->B;
    for (size_t i = 0; i < v->length; i++) {
        double variance = w[i] > 0 && isfinite(w[i]) ? 1 / w[i] : 0;
        if (variance == 0) w[i] = 0;
        y[i] = means[v->offset + i] + variance * slopes[v->offset + i];
        for (size_t j = 0, at = i; j < v->neighbours->length; j++, at += v->length) {
            B[at] *= variance;
            y[i] -= B[at] * means[hn_map_at(v->neighbours, j)];
        }
    }
}

// Whether the settings that the machine has give coordinates to every draw.
static bool suits_all(Machine *from_values, const Draws *d) {
    for (size_t draw = 0; draw < d->count; draw++) {
        run_at(from_values, d->positions + draw * d->dimension);
        if (!hn_all_finite(d->dimension, hn_output(from_values, 0))) return false;
    }
    return true;
}

bool hn_adapt_vectors(Coordinator *co, const Draws *d) {
    const Centring *centring = centring_of(co);
    if (!centring->vectors.count) return false;
    change_draws(co->now->helpers[TO_VALUES], d);
    const Vectors *first = centring->vectors.items, *end = first + centring->vectors.count;
    for (const Vectors *v = first; v < end; v++) {
        memset(co->chosen + v->w, 0, v->length * (2 + v->neighbours->length) * sizeof(double));
        measure_curvature(co, d, v);
    }
    measure_means(co, d);
    for (const Vectors *v = first; v < end; v++) place_observations(co, d, v);
    Machine *from_values = co->now->helpers[FROM_VALUES];
    hn_set_input(from_values, INPUT_CENTRING, co->chosen);
    hn_load_coordinates(co, suits_all(from_values, d) ? co->chosen : co->state);
    change_draws(from_values, d);
    return true;
}
