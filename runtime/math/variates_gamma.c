// Gamma draws, and Beta draws from pairs of them.
#include "math/variates.h"

#include <float.h>

#include "math/batches.h"

// A shape below 1 is raised by 1, since Gamma(a) = Gamma(a + 1) exp(-E / a) for an exponential E.
typedef struct {
    double centre, spread;  // Marsaglia and Tsang's d and c, for the raised shape
} Gamma;

static bool is_shape(double shape) { return shape > 0 && shape <= DBL_MAX; }

INLINE Gamma gamma_of(double shape) {
    double centre = shape + (shape < 1 ? 2.0 / 3 : -1.0 / 3);
    return (Gamma){centre, (1.0 / 3) / sqrt(centre)};
}

// Marsaglia and Tsang (2000), ACM TOMS 26(3). With w = c z for a normal z, the proposal d (1 + w)^3 is kept
// with chance exp(-3 d R), where R is the integral of t^3 / (1 + t) from 0 to w.
INLINE double proposal(double centre, double w) { return centre * ((1 + w) * (1 + w) * (1 + w)); }

// The chord of 1 / (1 + t) bounds R by w^4 (1 + w / 5) / (4 (1 + w)). That is so close that little more than
// the rejections are left in doubt, and none at the huge shapes where the exact test would cancel.
INLINE bool is_in_doubt(double centre, double w, double u) {
    return (w <= -1) | (u * (1 + w) < 0.75 * centre * (w * w) * (w * w) * (1 + 0.2 * w));
}

INLINE bool is_kept(double centre, double w, double u) {
    if (w <= -1) return false;
    // Jensen's inequality bounds R from below, and 1 - exp(-h) > h / (1 + h).
    if (u * (1 + 0.8 * w) < (1 - u) * 0.75 * centre * (w * w) * (w * w)) return false;
    return log(1 - u) < 3 * centre * (log1p(w) - w + w * w * (0.5 - w / 3));
}

INLINE double draw_raised(Rng *rng, Gamma gamma) {
    for (;;) {
        double w = gamma.spread * hn_normal(rng), u = hn_uniform(rng);
        if (!is_in_doubt(gamma.centre, w, u) || is_kept(gamma.centre, w, u)) return proposal(gamma.centre, w);
    }
}

// The shape times the log of the factor that takes a raised draw back down.
INLINE double draw_descent(Rng *rng, double shape) { return shape < 1 ? -hn_exponential(rng) : 0; }

double hn_random_gamma(Rng *rng, double shape) {
    if (!is_shape(shape)) return NAN;
    double raised = draw_raised(rng, gamma_of(shape));
    return shape < 1 ? raised * exp(draw_descent(rng, shape) / shape) : raised;
}

double hn_random_log_gamma(Rng *rng, double shape) {
    if (!is_shape(shape)) return NAN;
    double raised = draw_raised(rng, gamma_of(shape));
    return log(raised) + draw_descent(rng, shape) / shape;
}

double hn_random_beta_logit(Rng *rng, double a, double b) {
    if (!is_shape(a) || !is_shape(b)) return NAN;
    double top = draw_raised(rng, gamma_of(a)), bottom = draw_raised(rng, gamma_of(b)), odds = top / bottom;
    double logit = isnormal(odds) ? log(odds) : log(top) - log(bottom);
    if (a >= 1 && b >= 1) return logit;
    double descent_a = draw_descent(rng, a), descent_b = draw_descent(rng, b);
    double shift = descent_a / a - descent_b / b;
    // Subnormal shapes can make both terms infinite.
    return logit + (isnan(shift) ? (descent_a - descent_b * (a / b)) / a : shift);
}

// The set-up for a batch of draws. Its last group is padded with the first shape.
typedef struct {
    size_t groups;
    bool ordinary;  // enough shapes to repay vectors, all valid, and none that could overflow a ratio
    bool any_raised, all_one;
    double shape[BATCH], centre[BATCH], spread[BATCH];
    double descent_rate[BATCH];  // -1 / shape if it was raised, or else 0
} Gammas;

VECTORISED void set_up_shapes(Gammas *gammas, size_t groups) {
    uint64_t extreme = 0, raised = 0, not_one = 0;
    for (size_t i = 0; i < groups * GROUP; i++) {
        double shape = gammas->shape[i];
        Gamma gamma = gamma_of(shape);
        gammas->centre[i] = gamma.centre;
        gammas->spread[i] = gamma.spread;
        gammas->descent_rate[i] = (shape < 1 ? -1.0 : 0.0) / shape;
        extreme |= (uint64_t) !((shape >= 1e-300) & (shape <= 1e200));
        raised |= (uint64_t)(shape < 1);
        not_one |= (uint64_t)(shape != 1);
    }
    gammas->ordinary = !extreme;
    gammas->any_raised = raised;
    gammas->all_one = !not_one;
}

// Makes ready for the `count` elements from `start`, and says whether they can be drawn as a batch.
static bool prepare(Gammas *gammas, const double *shapes, size_t step, size_t start, size_t count) {
    if (count < GROUP) return false;
    gammas->groups = hn_groups_for(count);
    if (start > 0 && step == 0) return gammas->ordinary;
    size_t distinct = step ? gammas->groups : 1;
    for (size_t i = 0; i < distinct * GROUP; i++)
        gammas->shape[i] = shapes[(start + (i < count ? i : 0)) * step];
    set_up_shapes(gammas, distinct);
    for (size_t at = distinct * GROUP; at < gammas->groups * GROUP; at += GROUP) {
        memcpy(gammas->centre + at, gammas->centre, GROUP * sizeof(double));
        memcpy(gammas->spread + at, gammas->spread, GROUP * sizeof(double));
        memcpy(gammas->descent_rate + at, gammas->descent_rate, GROUP * sizeof(double));
    }
    return gammas->ordinary;
}

VECTORISED uint64_t propose(const Gammas *restrict gammas, double *restrict raised, const double *restrict z,
                            const double *restrict u) {
    uint64_t in_doubt = 0;
    for (size_t i = 0; i < gammas->groups * GROUP; i++) {
        double w = gammas->spread[i] * z[i];
        raised[i] = proposal(gammas->centre[i], w);
        in_doubt |= (uint64_t)is_in_doubt(gammas->centre[i], w, u[i]) << i;
    }
    return in_doubt;
}

static void fill_raised(Rng *rng, const Gammas *gammas, double *raised) {
    size_t count = gammas->groups * GROUP;
    if (gammas->all_one) {
        hn_fill_exponential(rng, count, raised);
        return;
    }
    double z[BATCH], u[BATCH];
    hn_fill_normal(rng, count, z);
    hn_fill_uniform(rng, count, u);
    for (uint64_t in_doubt = propose(gammas, raised, z, u); in_doubt;) {
        size_t i = hn_take_mark(&in_doubt);
        Gamma gamma = {gammas->centre[i], gammas->spread[i]};
        if (!is_kept(gamma.centre, gamma.spread * z[i], u[i])) raised[i] = draw_raised(rng, gamma);
    }
}

// Adds `sign` times the log of each raised draw's factor.
VECTORISED void add_descents(Rng *rng, const Gammas *restrict gammas, double sign, double *restrict logs) {
    if (!gammas->any_raised) return;
    double waits[BATCH];
    hn_fill_exponential(rng, gammas->groups * GROUP, waits);
    for (size_t i = 0; i < gammas->groups * GROUP; i++) logs[i] += sign * gammas->descent_rate[i] * waits[i];
}

VECTORISED void gamma_batch(Rng *rng, const Gammas *gammas, double *restrict draws) {
    fill_raised(rng, gammas, draws);
    if (!gammas->any_raised) return;
    double logs[BATCH] = {0};
    add_descents(rng, gammas, 1, logs);
    for (size_t i = 0, groups = gammas->groups; i < groups * GROUP; i++) draws[i] *= exp(logs[i]);
}

VECTORISED void log_gamma_batch(Rng *rng, const Gammas *gammas, double *restrict draws) {
    fill_raised(rng, gammas, draws);
    for (size_t i = 0, groups = gammas->groups; i < groups * GROUP; i++) draws[i] = log(draws[i]);
    add_descents(rng, gammas, 1, draws);
}

VECTORISED void beta_logit_batch(Rng *rng, const Gammas *a, const Gammas *b, double *restrict draws) {
    double bottom[BATCH];
    fill_raised(rng, a, draws);
    fill_raised(rng, b, bottom);
    for (size_t i = 0, groups = a->groups; i < groups * GROUP; i++) draws[i] = log(draws[i] / bottom[i]);
    add_descents(rng, a, 1, draws);
    add_descents(rng, b, -1, draws);
}

INLINE void fill_from_shapes(Rng *rng, size_t count, double *out, const double *shapes, size_t step,
                             bool as_log) {
    Gammas gammas;
    for (size_t start = 0; start < count; start += BATCH) {
        size_t size = hn_batch_size(count - start);
        if (prepare(&gammas, shapes, step, start, size)) {
            double draws[BATCH];
            if (as_log)
                log_gamma_batch(rng, &gammas, draws);
            else
                gamma_batch(rng, &gammas, draws);
            memcpy(out + start, draws, size * sizeof *out);
            continue;
        }
        for (size_t i = start; i < start + size; i++)
            out[i] = (as_log ? hn_random_log_gamma : hn_random_gamma)(rng, shapes[i * step]);
    }
}

void hn_fill_gamma(Rng *rng, size_t count, double *out, const double *const *args, const size_t *steps) {
    fill_from_shapes(rng, count, out, args[0], steps[0], false);
}

void hn_fill_log_gamma(Rng *rng, size_t count, double *out, const double *const *args, const size_t *steps) {
    fill_from_shapes(rng, count, out, args[0], steps[0], true);
}

void hn_fill_beta_logit(Rng *rng, size_t count, double *out, const double *const *args, const size_t *steps) {
    Gammas a, b;
    for (size_t start = 0; start < count; start += BATCH) {
        size_t size = hn_batch_size(count - start);
        bool a_ready = prepare(&a, args[0], steps[0], start, size);
        bool b_ready = prepare(&b, args[1], steps[1], start, size);
        if (a_ready && b_ready) {
            double draws[BATCH];
            beta_logit_batch(rng, &a, &b, draws);
            memcpy(out + start, draws, size * sizeof *out);
            continue;
        }
        for (size_t i = start; i < start + size; i++)
            out[i] = hn_random_beta_logit(rng, args[0][i * steps[0]], args[1][i * steps[1]]);
    }
}
