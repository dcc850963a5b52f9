// Variational inference with a Gaussian on the unconstrained scale. The ELBO is estimated on a fixed set of
// draws, which makes it a smooth function for L-BFGS: Giordano, Ingram and Broderick (2024), JMLR 25(18).
//
// Each stage takes twice as many fresh draws, and works in the coordinates of the fit so far. What it gains
// shows how far that fit was from the best, and so when to stop.
#include "infer/chains.h"
#include "math/pareto.h"
#include "simulate/weighing.h"

enum {
    MOST_DEFAULT_FULL_RANK = 100,
    FEWEST_PAIRS = 16,
    MOST_PAIRS = 4096,
    MOST_STAGES = 30,
    STEPS_IN_A_STAGE = 60,
    PAIRS_IN_A_JOB = 4,
    FEWEST_CHECKS = 1000,
    MOST_HALVINGS = 40
};
static const double most_stage_cost = 1e8, cost_for_threads = 2e5, least_shift = 0.05;

typedef struct {
    Run *run;
    size_t n, padded, pairs;
    Axes fit;           // as the stage began
    Axes step;          // what the optimiser has made of the standard normal, in those coordinates
    Axes trial;         // the two together
    Axes pull;          // the gradient of the mean log density, in the trial's centre and axes
    double *normals;    // a padded vector for each pair, which is drawn with both signs
    double *gradients;  // two for each pair
    double *densities, *scratch;
    Ascent ascent;
} Vi;

// ---- The ELBO ----

static void evaluate_pairs(void *argument, size_t worker_index, size_t job) {
    const Vi *vi = argument;
    Chain *worker = &vi->run->chains[worker_index];
    double *x = worker->position;
    for (size_t pair = job * PAIRS_IN_A_JOB; pair < (job + 1) * PAIRS_IN_A_JOB; pair++) {
        hn_to_position(&vi->trial, vi->normals + pair * vi->padded, x);
        vi->densities[pair] = hn_chain_density(worker, x, vi->gradients + 2 * pair * vi->padded);
        for (size_t i = 0; i < vi->n; i++) x[i] = 2 * vi->trial.centre[i] - x[i];
        vi->densities[pair] += hn_chain_density(worker, x, vi->gradients + (2 * pair + 1) * vi->padded);
    }
}

// Up to a constant.
static double trial_elbo(Vi *vi) {
    bool is_long = 2 * (double)vi->pairs * hn_evaluation_cost(vi->run->target) > cost_for_threads;
    hn_crew_run(is_long ? vi->run->crew : NULL, vi->pairs / PAIRS_IN_A_JOB, evaluate_pairs, vi);
    double total = 0;
    for (size_t pair = 0; pair < vi->pairs; pair++) total += vi->densities[pair];
    return total / (2 * (double)vi->pairs) + hn_axes_log_volume(&vi->trial);
}

static void average_gradients(Vi *vi) {
    double share = 1 / (2 * (double)vi->pairs);
    hn_clear_axes(&vi->pull);
    for (size_t pair = 0; pair < vi->pairs; pair++) {
        const double *ahead = vi->gradients + 2 * pair * vi->padded, *behind = ahead + vi->padded;
        hn_add_multiple(vi->padded, vi->scratch, ahead, 1, behind);
        hn_add_multiple(vi->padded, vi->pull.centre, vi->pull.centre, share, vi->scratch);
        hn_add_multiple(vi->padded, vi->scratch, ahead, -1, behind);
        hn_add_outer_product(&vi->pull, share, vi->scratch, vi->normals + pair * vi->padded);
    }
}

// The parameters are the step's centre, the logs of its diagonal (scaled so that all have a curvature of
// about 1), and the rest of its axes, column by column.
static size_t parameter_count(const Vi *vi) {
    return 2 * vi->n + (vi->fit.is_diagonal ? 0 : vi->n * (vi->n - 1) / 2);
}

static void set_trial(Vi *vi, const double *parameters) {
    const double *rest = parameters + 2 * vi->n;
    memcpy(vi->step.centre, parameters, vi->n * sizeof(double));
    for (size_t j = 0; j < vi->n; j++) {
        *hn_axis_scale(&vi->step, j) = exp(M_SQRT1_2 * parameters[vi->n + j]);
        for (size_t i = 0; !vi->fit.is_diagonal && i < j; i++) vi->step.axes[i + j * vi->padded] = *rest++;
    }
    hn_compose_axes(&vi->fit, &vi->step, &vi->trial);
}

static void evaluate(void *user, Point *point) {
    Vi *vi = user;
    set_trial(vi, point->position);
    point->log_density = vi->run->interrupted ? -INFINITY : trial_elbo(vi);
    if (!isfinite(point->log_density)) return;
    average_gradients(vi);
    double *rest = point->gradient + 2 * vi->n;
    hn_pull_gradient(&vi->fit, vi->pull.centre, vi->scratch);
    memcpy(point->gradient, vi->scratch, vi->n * sizeof(double));
    for (size_t j = 0; j < vi->n; j++) {
        if (j == 0 || !vi->fit.is_diagonal)
            hn_pull_gradient(&vi->fit, vi->pull.axes + j * vi->padded, vi->scratch);
        point->gradient[vi->n + j] = M_SQRT1_2 * (vi->scratch[j] * *hn_axis_scale(&vi->step, j) + 1);
        for (size_t i = 0; !vi->fit.is_diagonal && i < j; i++) *rest++ = vi->scratch[i];
    }
    hn_report_progress(vi->run, (double)vi->pairs / MOST_PAIRS);
}

// ---- Fitting ----

// Their mean is 0 and their covariance, or in many dimensions its diagonal, is exactly 1. So a Gaussian
// posterior is fitted with no error at all.
static void draw_normals(Vi *vi, size_t pairs, Rng *rng) {
    Context *c = &vi->run->context;
    vi->pairs = pairs;
    vi->normals = hn_new_vector(c, pairs * vi->padded), vi->densities = NEW_ARRAY(c, double, pairs);
    vi->gradients = hn_new_vector(c, 2 * pairs * vi->padded);
    Axes moments = hn_new_axes(c, vi->n, pairs < 2 * vi->n);
    hn_clear_axes(&moments);
    for (double *z = vi->normals; z < vi->normals + pairs * vi->padded; z += vi->padded) {
        hn_fill_normal(rng, vi->n, z);
        hn_add_outer_product(&moments, 1 / (double)pairs, z, z);
    }
    if (!hn_factor_covariance(c, &moments)) return;
    for (double *z = vi->normals; z < vi->normals + pairs * vi->padded; z += vi->padded)
        hn_to_standard(&moments, z, z);
}

// Narrows the trial for as long as that helps, and returns its ELBO.
static double narrow(Vi *vi) {
    double best = trial_elbo(vi);
    for (int i = 0; i < MOST_HALVINGS; i++) {
        hn_scale_axes(&vi->trial, 0.5);
        double elbo = trial_elbo(vi);
        if (isfinite(best) && !(elbo > best)) break;
        best = elbo;
    }
    hn_scale_axes(&vi->trial, 2);
    return best;
}

// From the Laplace approximation, unless the mode is a spike or is not to be had.
static void start(Vi *vi) {
    Run *run = vi->run;
    Axes plain = hn_new_axes(&run->context, vi->n, true);
    hn_start_worker(run);
    memcpy(plain.centre, run->chains[0].position, vi->n * sizeof(double));
    hn_copy_axes(&vi->trial, &plain);
    double plain_elbo = narrow(vi);
    hn_copy_axes(&vi->fit, &vi->trial);
    if (vi->fit.is_diagonal && vi->n > MOST_DEFAULT_FULL_RANK) return;
    Peak peak = hn_find_mode(run, true);
    hn_copy_axes(&vi->trial, &peak.axes);
    if (peak.is_reached && narrow(vi) > plain_elbo) hn_copy_axes(&vi->fit, &vi->trial);
}

// False if it never settled. `shift` is how far the last stage moved the mean, in standard deviations.
static bool fit(Vi *vi, double *shift) {
    double n = (double)vi->n,
           cost = 2 * hn_evaluation_cost(vi->run->target) + (vi->fit.is_diagonal ? n : n * n / 2);
    size_t fewest = FEWEST_PAIRS + (vi->fit.is_diagonal ? 0 : 2 * vi->padded);
    double most = fmax(fmin(most_stage_cost / cost, MOST_PAIRS), 4 * (double)fewest),
           least_gain = 0.1 + 0.002 * n;
    Rng rng;
    hn_rng_start(&rng, vi->run->options.seed, 0, PURPOSE_TUNING);
    draw_normals(vi, fewest, &rng);
    start(vi);
    for (int stage = 0; stage < MOST_STAGES && !vi->run->interrupted; stage++) {
        bool has_settled = hn_ascend_from_origin(&vi->ascent, STEPS_IN_A_STAGE, least_gain / 50);
        double gain = vi->ascent.here->log_density - vi->ascent.first_height;
        set_trial(vi, vi->ascent.here->position);
        if (!isfinite(gain)) narrow(vi);
        hn_copy_axes(&vi->fit, &vi->trial);
        *shift = sqrt(hn_dot(vi->padded, vi->step.centre, vi->step.centre) / n);
        if (!has_settled || !isfinite(gain)) continue;
        if ((gain < least_gain && *shift < least_shift) || 2 * (double)vi->pairs > most) return true;
        draw_normals(vi, 2 * vi->pairs, &rng);
    }
    return false;
}

// ---- Drawing from the fit, and judging it ----

static const char *judge(Run *run, bool has_settled, double elbo, double k, bool is_wild) {
    if (!has_settled)
        return "The ELBO was still rising when the search ended, so the posterior may be improper.\nTry "
               "proper priors, or --method nuts.";
    if (!isfinite(elbo))
        return "Some draws of the approximation are impossible under the model.\nTry bounding the unknowns "
               "with 'in', or --method nuts.";
    if (!is_wild) return NULL;
    return hn_format(
        &run->context,
        "The approximation misses part of the posterior (Pareto k is %.2f, above %g).\nTry --method nuts.", k,
        HIGHEST_PARETO_K);
}

static double mean_with_error(const double *values, size_t count, double *error) {
    double mean = 0, squares = 0;
    for (size_t i = 0; i < count; i++) mean += values[i] / (double)count;
    for (size_t i = 0; i < count; i++) squares += (values[i] - mean) * (values[i] - mean);
    *error = sqrt(squares) / (double)count;
    return mean;
}

static void conclude(Run *run, const Axes *axes, bool has_settled, double shift) {
    Laplace gaussian = hn_gaussian(axes);
    Pool pool = hn_laplace_pool(run, &gaussian, false, PURPOSE_DRAWS);
    Weights equal = hn_new_weights(&pool);
    ColumnSums *sums = hn_new_column_sums(run);
    size_t draws = hn_wanted_draws(run), wanted = draws < FEWEST_CHECKS ? FEWEST_CHECKS : draws;
    hn_begin_draws(run, draws);
    double *ratios = NEW_ARRAY(&run->context, double, wanted);
    do {
        hn_refill_pool(&pool, wanted - equal.count);
        size_t left = equal.count < draws ? draws - equal.count : 0;
        hn_give_pool(&pool, left < pool.count ? left : pool.count);
        memcpy(ratios + equal.count, pool.log_weights, pool.count * sizeof *ratios);
        memset(pool.log_weights, 0, pool.count * sizeof *ratios);
        hn_add_weights(&equal, &pool);
        hn_add_column_sums(sums, &equal, &pool);
    } while (equal.count < wanted && hn_report_progress(run, 1));

    // The fit has a random error of its own, from the draws that it was made on.
    ColumnEstimate *estimates = hn_estimate_columns(sums, &equal);
    for (size_t i = 0; i < run->target->column_count; i++)
        estimates[i].mcse = hypot(estimates[i].mcse, shift * estimates[i].sd);
    bool is_wild;
    double error, elbo = mean_with_error(ratios, equal.count, &error),
                  k = hn_pareto_k(&run->context, ratios, equal.count, &is_wild);
    const hunch_figure figures[] = {{"elbo", elbo}, {"elbo_se", error}, {"pareto_k", k}};
    Findings findings = hn_no_findings();
    findings.estimates = estimates;
    findings.figures = figures, findings.figure_count = HN_COUNT(figures) - (isnan(k) || error < 1e-7);
    findings.problem = run->interrupted && !has_settled ? "The search was cut short.\nTry running it again."
                                                        : judge(run, has_settled, elbo, k, is_wild);
    hn_give_findings(run, findings);
}

static bool is_mean_field(Run *run) {
    const char *family = run->options.family;
    size_t n = run->target->dimension;
    if (!family && n > MOST_DEFAULT_FULL_RANK)
        hn_warn(&run->context, NOWHERE,
                "with %zu unknowns, vi treats them as independent, which understates most sds; --family "
                "fullrank does not",
                n);
    if (!family || strcmp(family, "meanfield") == 0) return family || n > MOST_DEFAULT_FULL_RANK;
    if (strcmp(family, "fullrank") != 0)
        hn_refuse(&run->context, "there is no family '%s'; choose fullrank or meanfield", family);
    if (n > MOST_CURVED_DIMENSION)
        hn_refuse(&run->context, "the family fullrank is limited to %d unknowns, and here are %zu",
                  MOST_CURVED_DIMENSION, n);
    return false;
}

static void run_vi(Run *run) {
    Context *c = &run->context;
    const Target *target = run->target;
    size_t n = target->dimension;
    bool diagonal = is_mean_field(run);
    Vi vi = {run,
             n,
             hn_padded(n),
             .fit = hn_new_axes(c, n, diagonal),
             .step = hn_new_axes(c, n, diagonal),
             .trial = hn_new_axes(c, n, diagonal),
             .pull = hn_new_axes(c, n, diagonal),
             .scratch = hn_new_vector(c, n)};
    vi.ascent = hn_new_ascent(c, parameter_count(&vi), evaluate, &vi);
    vi.ascent.is_whitened = !diagonal;
    hn_open_workers(run);
    double shift = 0;
    bool has_settled = n == 0 || fit(&vi, &shift);
    conclude(run, &vi.fit, has_settled, shift);
    run->report->gradients = hn_worker_gradients(run);
}

const Backend hn_vi = {
    .info =
        {"vi", hn_chainless_stats, 1,
         .bias =
             "vi is biased: it draws from a Gaussian approximation, and mcse leaves out the error of that",
         .is_chainless = true},
    .takes = TAKES_FAMILY,
    .run = run_vi};
