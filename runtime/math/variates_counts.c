// Poisson and binomial draws, in a time that does not grow with the mean.
#include "math/variates.h"

#include <float.h>

enum {
    LEAST_REJECTION_MEAN = 10,  // Hormann's hats hold from here up
    INVERSION_LIMIT = 96,       // under that mean, larger counts have a chance below 1e-50
    TABLE_SIZE = 32,
    LEAST_TABLE_RUN = 24,  // how many like draws repay a table
};

// log(k!) - (k log k - k), which stays small.
static double factorial_excess(double k) {
    if (k >= 16) {
        double r = 1 / k, r2 = r * r;
        double series = r * (1.0 / 12 - r2 * (1.0 / 360 - r2 * (1.0 / 1260 - r2 * (1.0 / 1680))));
        return 0.5 * log(2 * M_PI * k) + series;
    }
    double factorial = 1;
    for (int i = 2; i <= (int)k; i++) factorial *= i;
    return k == 0 ? 0 : log(factorial) - k * log(k) + k;
}

// The log of the Poisson chance of mean + offset, without the cancellation of k log(mean) - mean - log(k!):
// Loader (2000), "Fast and accurate computation of binomial probabilities".
static double log_poisson(double k, double mean, double offset) {
    if (k == 0) return -mean;
    double v = offset / (0.5 * k + 0.5 * mean) / 2, v2 = v * v;
    double deviance = fabs(v) < 0.01 ? v * (offset + k * v2 * (2.0 / 3 + v2 * (2.0 / 5 + v2 * (2.0 / 7))))
                                     : k * log(k / mean) - offset;
    return -deviance - factorial_excess(k);
}

// A law on the counts with a small mean, where P(k) = P(k - 1) (scale / k - drift).
typedef struct {
    double at_zero, scale, drift, most;
} SmallLaw;

static double next_chance(const SmallLaw *law, double chance, int k) {
    return k > law->most ? 0 : chance * (law->scale / k - law->drift);
}

static double invert(Rng *rng, const SmallLaw *law, double u) {
    // Rounding can leave the total a little under u, and then the draw starts again.
    for (;; u = hn_uniform(rng)) {
        double chance = law->at_zero, total = chance;
        for (int k = 0; k < INVERSION_LIMIT; k++) {
            if (u <= total) return k;
            total += chance = next_chance(law, chance, k + 1);
        }
    }
}

static void fill_by_inversion(Rng *rng, size_t count, double *out, SmallLaw law) {
    if (count < LEAST_TABLE_RUN) {
        for (size_t i = 0; i < count; i++) out[i] = invert(rng, &law, hn_uniform(rng));
        return;
    }
    double totals[TABLE_SIZE] = {law.at_zero}, chance = law.at_zero;
    for (int k = 1; k < TABLE_SIZE; k++) {
        chance = next_chance(&law, chance, k);
        totals[k] = totals[k - 1] + chance;
    }
    for (size_t i = 0; i < count; i++) {
        double u = hn_uniform(rng);
        size_t k = 0;
        // A search without branches, which a CPU could not predict.
#pragma GCC unroll 8
        for (size_t half = TABLE_SIZE / 2; half; half /= 2) k += half * (u > totals[k + half - 1]);
        out[i] = u <= totals[k] ? (double)k : invert(rng, &law, u);
    }
}

// Transformed rejection: Hormann (1993), Insurance: Mathematics and Economics 12(1) for the Poisson, and
// Journal of Statistical Computation and Simulation 46 for the binomial. The constants are theirs.
typedef struct {
    double a, b, shift;  // a uniform u in (-1/2, 1/2) proposes floor((2a / (1/2 - |u|) + b) u + mean + shift)
    double sure;         // the height under which a central proposal needs no test
    double scale;        // the hat's height over the transformation's slope
    double mean;
    double mean_error;  // what rounding took from the mean
    double trials;      // infinite for the Poisson
} Hat;

// The log chance of k, up to a constant. A binomial is a pair of Poisson counts, given their sum.
static double log_weight(const Hat *hat, double k, double offset) {
    double successes = log_poisson(k, hat->mean, offset);
    if (isinf(hat->trials)) return successes;
    return successes + log_poisson(hat->trials - k, hat->trials - hat->mean, -offset);
}

// Proposals are worked out as offsets from the mean's whole part, so that huge means keep every digit.
static inline double draw_under_hat(Rng *rng, const Hat *hat, double whole, double *log_peak) {
    double fraction = hat->mean - whole + hat->mean_error;
    for (;;) {
        double u = hn_uniform(rng) - 0.5, v = hn_uniform(rng), margin = 0.5 - fabs(u);
        double step = floor((2 * hat->a / margin + hat->b) * u + (fraction + hat->shift)), k = whole + step;
        if ((margin >= 0.07) & (v <= hat->sure)) return k;
        if (k < 0 || k > hat->trials) continue;
        if (isnan(*log_peak)) {
            double to_mode = floor(fraction + hat->mean / hat->trials);
            *log_peak = log_weight(hat, whole + to_mode, to_mode - fraction);
        }
        double height = v * hat->scale / (hat->a / (margin * margin) + hat->b);
        if (log(height) <= log_weight(hat, k, step - fraction) - *log_peak) return k;
    }
}

static void fill_by_rejection(Rng *rng, size_t count, double *out, Hat hat) {
    // Only the binomial's hat is relative to the mode's chance, which waits until a test needs it.
    double whole = floor(hat.mean), log_peak = isinf(hat.trials) ? 0 : NAN;
    for (size_t i = 0; i < count; i++) out[i] = draw_under_hat(rng, &hat, whole, &log_peak);
}

static Hat poisson_hat(double rate) {
    double b = 0.931 + 2.53 * sqrt(rate);
    return (Hat){.a = -0.059 + 0.02483 * b,
                 .b = b,
                 .shift = 0.43,
                 .sure = 0.9277 - 3.6224 / (b - 2),
                 .scale = 1.1239 + 1.1328 / (b - 3.4),
                 .mean = rate,
                 .trials = INFINITY};
}

static Hat binomial_hat(double n, double p) {
    double mean = n * p, sd = sqrt(mean * (1 - p)), b = 1.15 + 2.53 * sd;
    return (Hat){.a = -0.0873 + 0.0248 * b + 0.01 * p,
                 .b = b,
                 .shift = 0.5,
                 .sure = 0.92 - 4.2 / b,
                 .scale = (2.83 + 5.1 / b) * sd,
                 .mean = mean,
                 .mean_error = fma(n, p, -mean),
                 .trials = n};
}

static void fill_with_nan(size_t count, double *out) {
    for (size_t i = 0; i < count; i++) out[i] = NAN;
}

static void fill_like_poissons(Rng *rng, size_t count, double *out, double rate) {
    if (!(rate >= 0 && rate <= DBL_MAX))
        fill_with_nan(count, out);
    else if (rate < LEAST_REJECTION_MEAN)
        fill_by_inversion(rng, count, out, (SmallLaw){exp(-rate), rate, 0, INFINITY});
    else
        fill_by_rejection(rng, count, out, poisson_hat(rate));
}

static SmallLaw small_binomial(double n, double p) {
    double odds = p / (1 - p);
    return (SmallLaw){n == 1 ? 1 - p : exp(n * log1p(-p)), (n + 1) * odds, odds, n};
}

static void fill_like_binomials(Rng *rng, size_t count, double *out, double n, double p) {
    double rarer = p > 0.5 ? 1 - p : p;
    if (!(n >= 0 && n <= DBL_MAX && n == floor(n) && rarer >= 0))
        fill_with_nan(count, out);
    else if (n * rarer < LEAST_REJECTION_MEAN)
        fill_by_inversion(rng, count, out, small_binomial(n, rarer));
    else
        fill_by_rejection(rng, count, out, binomial_hat(n, rarer));
    const double from[] = {0, n}, direction[] = {1, -1};  // no branch, since p may differ in every call
    for (size_t i = 0; i < count; i++) out[i] = from[p > 0.5] + direction[p > 0.5] * out[i];
}

double hn_random_poisson(Rng *rng, double rate) {
    double count;
    fill_like_poissons(rng, 1, &count, rate);
    return count;
}

double hn_random_binomial(Rng *rng, double n, double p) {
    double count;
    fill_like_binomials(rng, 1, &count, n, p);
    return count;
}

void hn_fill_poisson(Rng *rng, size_t count, double *out, const double *const *args, const size_t *steps) {
    size_t run = steps[0] ? 1 : count;
    for (size_t i = 0; i < count; i += run) fill_like_poissons(rng, run, out + i, args[0][i]);
}

void hn_fill_binomial(Rng *rng, size_t count, double *out, const double *const *args, const size_t *steps) {
    size_t run = steps[0] || steps[1] ? 1 : count;
    for (size_t i = 0; i < count; i += run)
        fill_like_binomials(rng, run, out + i, args[0][i * steps[0]], args[1][i * steps[1]]);
}
