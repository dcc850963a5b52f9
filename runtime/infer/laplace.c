// A mixture of Student-t distributions: fitted at modes, and refined as in Cappe et al. (2008), "Adaptive
// importance sampling in general mixture classes".
#include "infer/laplace.h"

#include "infer/chains.h"
#include "math/linalg.h"
#include "math/special.h"

static double target_density(void *chain, const double *position, double *gradient) {
    return hn_chain_density(chain, position, gradient);
}

Peak hn_find_mode(Run *run, bool with_curvature) {
    Chain *worker = &run->chains[0];
    hn_find_start(worker);
    if (worker->failed) {
        *run->context.error = worker->error;
        hn_escape(&run->context);
    }
    return hn_find_peak(&run->context, target_density, worker, run->target->dimension, worker->position,
                        with_curvature);
}

// No mode gets so small a share that an error in its mass could not be put right.
static void settle_shares(Laplace *laplace) {
    double total = 0, nu = laplace->degrees;
    for (size_t k = 0; k < laplace->count; k++) total += laplace->bells[k].share;
    for (Bell *bell = laplace->bells; bell < laplace->bells + laplace->count; bell++) {
        double n = (double)bell->axes.dimension;
        bell->share = 0.95 * bell->share / total + 0.05 / (double)laplace->count;
        bell->log_constant = log(bell->share) + hn_lgamma((nu + n) / 2) - hn_lgamma(nu / 2) -
                             n / 2 * log(nu * M_PI) - hn_axes_log_volume(&bell->axes);
    }
}

Laplace hn_fit_laplace(Run *run) {
    size_t dimension = run->target->dimension, starts = dimension <= 50 ? MOST_MODES : 2;
    Laplace laplace = {.degrees = 4 + (double)dimension / 4};
    Peak peaks[MOST_MODES];
    double log_masses[MOST_MODES], greatest = -INFINITY;
    for (size_t start = 0; dimension <= MOST_CURVED_DIMENSION && start < starts; start++) {
        Peak peak = hn_find_mode(run, true);
        bool is_new = peak.is_reached;
        for (size_t k = 0; is_new && k < laplace.count; k++)
            is_new = !hn_same_peak(&run->context, &peaks[k], &peak);
        if (!is_new) continue;
        greatest = fmax(greatest, log_masses[laplace.count] = peak.height + hn_axes_log_volume(&peak.axes));
        peaks[laplace.count++] = peak;
    }
    for (size_t k = 0; k < laplace.count; k++)
        laplace.bells[k] = (Bell){peaks[k].axes, .share = exp(log_masses[k] - greatest)};
    settle_shares(&laplace);
    return laplace;
}

void hn_draw_laplace(const Laplace *laplace, Rng *rng, double *position, double *scratch) {
    const Bell *bell = laplace->bells;
    double left = hn_uniform(rng), half = laplace->degrees / 2,
           stretch = sqrt(half / hn_random_gamma(rng, half));
    while (bell + 1 < laplace->bells + laplace->count && (left -= bell->share) > 0) bell++;
    hn_fill_normal(rng, bell->axes.dimension, scratch);
    for (size_t i = 0; i < bell->axes.dimension; i++) scratch[i] *= stretch;
    hn_to_position(&bell->axes, scratch, position);
}

// Leaves the standard coordinates in `z`.
static double bell_density(const Bell *bell, double nu, const double *position, double *z) {
    hn_to_standard(&bell->axes, position, z);
    return bell->log_constant -
           (nu + (double)bell->axes.dimension) / 2 * log1p(hn_dot(bell->axes.padded, z, z) / nu);
}

double hn_laplace_density(const Laplace *laplace, const double *position, double *scratch) {
    double total = bell_density(laplace->bells, laplace->degrees, position, scratch);
    for (size_t k = 1; k < laplace->count; k++) {
        double next = bell_density(&laplace->bells[k], laplace->degrees, position, scratch);
        total = fmax(total, next) + log1p(exp(-fabs(total - next)));
    }
    return total;
}

// The upper triangular U with U U' equal to the covariance, by Cholesky with the coordinates reversed.
static bool factor_covariance(Context *c, Axes *moments) {
    size_t n = moments->dimension;
    double *reversed = hn_new_vector(c, n * n);
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i <= j; i++)
            reversed[n * n - 1 - (i + n * j)] = moments->axes[i + moments->padded * j];
    if (!hn_cholesky(NULL, n, reversed)) return false;
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i < n; i++)
            moments->axes[i + moments->padded * j] = reversed[n * n - 1 - (i + n * j)];
    return true;
}

// The present fit counts for as many draws as it would take to learn a covariance.
static Bell refined(Context *c, const Laplace *laplace, const Bell *bell, size_t count,
                    const double *positions, const double *weights) {
    size_t n = bell->axes.dimension, padded = bell->axes.padded;
    Axes moments = hn_new_axes(c, n, false);
    double *z = hn_new_vector(c, n), total = 0, squares = 0;
    hn_scale_axes(&moments, 0);
    for (size_t p = 0; p < count; p++, positions += padded) {
        double whole = hn_laplace_density(laplace, positions, z);
        double weight = weights[p] * exp(bell_density(bell, laplace->degrees, positions, z) - whole);
        total += weight, squares += weight * weight;
        hn_add_multiple(padded, moments.centre, moments.centre, weight, z);
        for (size_t j = 0; j < n; j++) {
            double *column = moments.axes + j * padded;
            hn_add_multiple(hn_padded(j + 1), column, column, weight * z[j], z);
        }
    }
    Bell result = {bell->axes, .share = total};
    if (!(squares > 0)) return result;
    double effective = total * total / squares, trust = effective / (effective + 10 * (double)n);
    for (size_t j = 0; j < n; j++) moments.centre[j] *= trust / total;
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i <= j; i++) {
            double *entry = &moments.axes[i + padded * j];
            *entry = trust * *entry / total + (1 - trust) * (i == j) - moments.centre[i] * moments.centre[j];
        }
    if (!factor_covariance(c, &moments)) return result;
    result.axes = hn_new_axes(c, n, false);
    hn_compose_axes(&bell->axes, &moments, &result.axes);
    return result;
}

void hn_refine_laplace(Context *c, Laplace *laplace, size_t count, const double *positions,
                       const double *weights) {
    Laplace next = *laplace;
    for (size_t k = 0; k < laplace->count; k++)
        next.bells[k] = refined(c, laplace, &laplace->bells[k], count, positions, weights);
    settle_shares(&next);
    *laplace = next;
}
