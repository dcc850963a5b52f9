// Gamma draws, and the Beta and von Mises-Fisher draws that are made from pairs of them.
#include "math/variates.h"

#include <float.h>

#define INLINE static inline __attribute__((always_inline))

// A shape below 1 is raised by 1, since Gamma(a) = Gamma(a + 1) exp(-E / a) for an exponential E.
typedef struct {
    double shape;
    double centre, spread;  // Marsaglia and Tsang's d and c. NaN for a bad shape.
} Gamma;

INLINE Gamma gamma_of(double shape) {
    double centre = shape > 0 && shape <= DBL_MAX ? (shape < 1 ? shape + 1 : shape) - 1.0 / 3 : NAN;
    return (Gamma){shape, centre, (1.0 / 3) / sqrt(centre)};
}

// Marsaglia and Tsang (2000), ACM TOMS 26(3). A proposal d (1 + w)^3 is kept with chance exp(-3 d R), where
// R is the integral of t^3 / (1 + t) from 0 to w. The chord of 1 / (1 + t) bounds R by
// w^4 (1 + w / 5) / (4 (1 + w)), so closely that logs are needed for little more than the rejections.
INLINE double draw_raised(Rng *rng, Gamma gamma) {
    for (;;) {
        double w = gamma.spread * hn_normal(rng), u = hn_uniform(rng);
        double root = 1 + w, square = w * w, draw = gamma.centre * (root * root * root);
        if (root <= 0) continue;
        if (!(u * root < 0.75 * gamma.centre * square * square * (1 + 0.2 * w))) return draw;  // NaN too
        if (log(1 - u) < 3 * gamma.centre * (log1p(w) - w + square * (0.5 - w / 3))) return draw;
    }
}

// The shape times the log of the factor that takes a raised draw back down.
INLINE double draw_descent(Rng *rng, Gamma gamma) { return gamma.shape < 1 ? -hn_exponential(rng) : 0; }

INLINE double draw_gamma(Rng *rng, Gamma gamma) {
    double raised = draw_raised(rng, gamma);
    return gamma.shape < 1 ? raised * exp(draw_descent(rng, gamma) / gamma.shape) : raised;
}

INLINE double draw_log_gamma(Rng *rng, Gamma gamma) {
    double raised = draw_raised(rng, gamma);
    return log(raised) + draw_descent(rng, gamma) / gamma.shape;
}

INLINE double draw_beta_logit(Rng *rng, Gamma a, Gamma b) {
    double top = draw_raised(rng, a), bottom = draw_raised(rng, b), odds = top / bottom;
    double logit = isnormal(odds) ? log(odds) : log(top) - log(bottom);
    if (a.shape >= 1 && b.shape >= 1) return logit;
    double descent_a = draw_descent(rng, a), descent_b = draw_descent(rng, b);
    double shift = descent_a / a.shape - descent_b / b.shape;
    // Subnormal shapes can make both terms infinite.
    if (isnan(shift)) shift = (descent_a - descent_b * (a.shape / b.shape)) / a.shape;
    return logit + shift;
}

// Ulrich (1984), Applied Statistics 33(2), and Wood (1994), Communications in Statistics 23(1).
typedef struct {
    double exponent;  // p - 1
    double squash;    // Wood's b, from 1 at kappa = 0 down towards 0. NaN for bad arguments.
    Gamma half;       // two of these make the envelope's Beta((p - 1) / 2, (p - 1) / 2)
} Envelope;

static bool is_vmf(double p, double kappa) {
    return p >= 2 && p <= DBL_MAX && kappa >= 0 && kappa <= DBL_MAX;
}

INLINE Envelope envelope_of(double p, double kappa) {
    double half = (p - 1) / 2, ratio = kappa / half;
    double squash = ratio < 1e150 ? 1 / (ratio + sqrt(ratio * ratio + 1)) : 0.5 * half / kappa;
    return (Envelope){p - 1, is_vmf(p, kappa) ? squash : NAN, gamma_of(half)};
}

// With the Beta draw written as g / (g + h), Wood's proposal is 1 - t = 2 b g / (h + b g), and the log of its
// chance is (p - 1) (log(1 + s) - s) for the s below. Neither subtracts numbers near 1 or multiplies by
// kappa. As for the gamma, a chord gives a bound that spares most logs.
INLINE double draw_gap_by_rejection(Rng *rng, Envelope envelope, uint64_t *proposals) {
    double b = envelope.squash;
    if (isnan(b)) return NAN;
    for (;;) {
        ++*proposals;
        double g = draw_gamma(rng, envelope.half), h = draw_gamma(rng, envelope.half);
        double total = h + b * g, gap = 2 * (b * g / total), s = 0.5 * (1 - b) * (g - h) / total;
        double allowance = hn_exponential(rng) / envelope.exponent;
        if (!(allowance * (1 + s) < s * s * (0.5 + s * (1.0 / 6)))) return gap;
        if (allowance * (2 + s * (4.0 / 3)) < s * s) continue;  // Jensen's bound from the other side
        if (allowance >= s - log1p(s)) return gap;
    }
}

// In three dimensions the gap is an exponential cut off at 2, whose mass is `-expm1(-2 kappa)`.
INLINE double draw_gap_by_inversion(Rng *rng, double kappa, double mass) {
    if (mass == 1) return hn_exponential(rng) / kappa;
    double u = hn_uniform(rng);
    if (kappa < DBL_EPSILON) return 2 * u;
    double gap = -log1p(-u * mass) / kappa;
    return gap < 2 ? gap : 2;
}

double hn_random_gamma(Rng *rng, double shape) { return draw_gamma(rng, gamma_of(shape)); }

double hn_random_log_gamma(Rng *rng, double shape) { return draw_log_gamma(rng, gamma_of(shape)); }

double hn_random_beta_logit(Rng *rng, double a, double b) {
    return draw_beta_logit(rng, gamma_of(a), gamma_of(b));
}

double hn_vmf_gap_by_rejection(Rng *rng, double p, double kappa, uint64_t *proposals) {
    return draw_gap_by_rejection(rng, envelope_of(p, kappa), proposals);
}

// Keeps the set-up of the element before if the shape is the same.
INLINE Gamma gamma_after(Gamma before, double shape) {
    return shape == before.shape ? before : gamma_of(shape);
}

void hn_fill_gamma(Rng *rng, size_t count, double *out, const double *const *args, const size_t *steps) {
    Gamma gamma = gamma_of(NAN);
    for (size_t i = 0; i < count; i++) {
        gamma = gamma_after(gamma, args[0][i * steps[0]]);
        out[i] = draw_gamma(rng, gamma);
    }
}

void hn_fill_log_gamma(Rng *rng, size_t count, double *out, const double *const *args, const size_t *steps) {
    Gamma gamma = gamma_of(NAN);
    for (size_t i = 0; i < count; i++) {
        gamma = gamma_after(gamma, args[0][i * steps[0]]);
        out[i] = draw_log_gamma(rng, gamma);
    }
}

void hn_fill_beta_logit(Rng *rng, size_t count, double *out, const double *const *args, const size_t *steps) {
    Gamma a = gamma_of(NAN), b = a;
    for (size_t i = 0; i < count; i++) {
        a = gamma_after(a, args[0][i * steps[0]]);
        b = gamma_after(b, args[1][i * steps[1]]);
        out[i] = draw_beta_logit(rng, a, b);
    }
}

static void fill_like_gaps(Rng *rng, size_t count, double *out, double p, double kappa) {
    if (p == 3 && is_vmf(p, kappa)) {
        double mass = -expm1(-2 * kappa);
        for (size_t i = 0; i < count; i++) out[i] = draw_gap_by_inversion(rng, kappa, mass);
        return;
    }
    Envelope envelope = envelope_of(p, kappa);
    uint64_t proposals = 0;
    for (size_t i = 0; i < count; i++) out[i] = draw_gap_by_rejection(rng, envelope, &proposals);
}

void hn_fill_vmf_gap(Rng *rng, size_t count, double *out, const double *const *args, const size_t *steps) {
    size_t run = steps[0] || steps[1] ? 1 : count;
    for (size_t i = 0; i < count; i += run)
        fill_like_gaps(rng, run, out + i, args[0][i * steps[0]], args[1][i * steps[1]]);
}

double hn_random_vmf_gap(Rng *rng, double p, double kappa) {
    double gap;
    fill_like_gaps(rng, 1, &gap, p, kappa);
    return gap;
}
