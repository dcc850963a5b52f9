// A pilot population chooses each heat by its ESS, and tunes the moves until it has mixed: Jasra et al.
// (2011), Scand. J. Statist. 38(1); Buchholz, Chopin and Jacob (2021), Bayesian Analysis 16(3). The islands
// then follow its ladder unchanged, which leaves them independent and their evidence unbiased.
#include "infer/chainless.h"
#include "math/linalg.h"
#include "smc/island.h"

enum { MOST_RUNGS = 2000, MOST_TUNINGS = 20, MOST_MOVES = 100, PATIENCE = 4, FEW_RUNGS = 6, BISECTIONS = 30 };
static const double kept_share = 0.75, mixed = 0.3, least_progress = 0.04, stalled = 0.9;

typedef struct {
    Context *c;
    Island *island;
    double *before, *now;  // each coordinate and then the gap, standardised
    double step_size;
} Pilot;

static double next_heat(Island *island) {
    double possible = 0, ess, low = -700, high = log(1 - island->heat);
    for (size_t i = 0; i < island->count; i++) possible += island->gaps[i] > -INFINITY;
    hn_weigh_island(island, 1, &ess);
    if (ess >= kept_share * possible) return 1;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2, heat = fmax(island->heat + exp(middle), nextafter(island->heat, 1));
        hn_weigh_island(island, heat, &ess);
        *(ess >= kept_share * possible ? &low : &high) = middle;
    }
    return fmin(fmax(island->heat + exp(low), nextafter(island->heat, 1)), 1);
}

// Scales a column to mean 0 and length 1, and returns its sd.
static double standardise(double *x, size_t count) {
    double mean = 0, square = 0;
    for (size_t i = 0; i < count; i++) mean += (x[i] - x[0]) / (double)count;
    mean += x[0];
    for (size_t i = 0; i < count; i++) x[i] -= mean, square += x[i] * x[i];
    for (size_t i = 0; square > 0 && i < count; i++) x[i] /= sqrt(square);
    return sqrt(square / (double)count);
}

// `spreads` may be NULL.
static void take_columns(const Pilot *p, double *columns, double *spreads) {
    const Island *island = p->island;
    size_t count = island->count, width = island->bridge->width, block = island->bridge->block;
    for (size_t k = 0; k <= width; k++) {
        for (size_t first = 0; first < count; first += block)
            memcpy(columns + k * count + first,
                   k < width ? hn_coordinate(island, island->particles, first, k) : island->gaps + first,
                   block * sizeof(double));
        double spread = standardise(columns + k * count, count);
        if (spreads && k < width) spreads[k] = spread > 0 && isfinite(spread) ? spread : 1;
    }
}

static void fit_shape(const Pilot *p, Rung *rung) {
    size_t n = p->island->bridge->dimension;
    double *spreads = NEW_ARRAY(p->c, double, p->island->bridge->width);
    take_columns(p, p->now, spreads);
    double *means = NEW_ARRAY(p->c, double, n);
    for (size_t k = 0; k < n; k++) {
        for (size_t i = 0; i < p->island->count; i++)
            means[k] += *hn_coordinate(p->island, p->island->particles, i, k) / (double)p->island->count;
        rung->log_volume += log(spreads[k]);
    }
    rung->means = means, rung->spreads = spreads;
    if (n < 2 || n > MOST_DENSE_DIMENSION) return;
    double *factor = NEW_ARRAY(p->c, double, n *n + PADDING);
    hn_gemm(NULL, true, false, n, n, p->island->count, p->now, p->now, factor);
    for (size_t i = 0; i < n; i++) factor[i + n * i] = 1 + 1e-10;
    if (!hn_cholesky(NULL, n, factor)) return;
    for (size_t i = 0; i < n; i++) rung->log_volume += log(factor[i + n * i]);
    for (size_t i = 0; i < n * n; i++) factor[i] *= spreads[i % n];
    rung->factor = factor;
}

static void tune_step(Pilot *p, Rung *rung) {
    double wanted = p->island->bridge->has_gradient ? 0.75 : 0.35;
    for (int i = 0; i < MOST_TUNINGS && p->island->bridge->dimension; i++) {
        rung->step_size = p->step_size;
        double excess = hn_move_island(p->island, rung, 1) - wanted;
        p->step_size = fmin(p->step_size * exp(2 * excess), 1.5);
        if (fabs(excess) < 0.07 || (excess > 0 && p->step_size == 1.5)) break;
    }
    rung->step_size = p->step_size;
}

// How much the particles still resemble what they were, over all coordinates. Gives the gap's correlation.
static double resemblance(const Pilot *p, double *of_gap) {
    size_t count = p->island->count;
    double total = 0;
    take_columns(p, p->now, NULL);
    for (size_t k = 0; k <= p->island->bridge->width; k++) {
        *of_gap = 0;
        for (size_t i = k * count; i < (k + 1) * count; i++) *of_gap += p->before[i] * p->now[i];
        total += fmax(*of_gap - mixed, 0);
    }
    return total;
}

// No move takes a particle out of its mode, so moving also ends once it makes no more progress.
static bool count_moves(const Pilot *p, Rung *rung) {
    double least = INFINITY, of_gap = 0;
    take_columns(p, p->before, NULL);
    for (size_t idle = 0; least > 0 && idle < PATIENCE && rung->moves < MOST_MOVES; rung->moves++) {
        hn_move_island(p->island, rung, 1);
        double left = resemblance(p, &of_gap);
        idle++;
        if (left == 0 || left < least - least_progress) least = left, idle = 0;
    }
    return of_gap < stalled;
}

static void fail_impossible(Run *run, const Island *pilot) {
    hn_fail(&run->context, NOWHERE,
            "none of %zu draws from the %s could have given the data; try more --particles, or the default "
            "method",
            pilot->count, pilot->bridge->laplace ? "Student-t at the mode" : "prior");
}

static Ladder climb_once(Run *run, Island *island) {
    size_t length = island->count * (island->bridge->width + 1) + PADDING;
    Context *c = &run->context;
    Pilot p = {c, island, NEW_ARRAY(c, double, length), NEW_ARRAY(c, double, length), 0.5};
    Ladder ladder = {0};
    hn_settle_island(island, run->options.seed, island->guide != NULL, PURPOSE_PILOT);
    for (size_t i = 0; i < island->count * island->bridge->width; i++)
        ladder.has_rounded |= isinf(island->particles[i]);
    while (island->heat < 1 && hn_report_progress(run, island->heat / 8)) {
        if (ladder.rungs.count == MOST_RUNGS)
            hn_fail(c, NOWHERE,
                    "after %d steps, tempering has only reached a heat of %.3g; try narrower priors, or the "
                    "default method",
                    MOST_RUNGS, island->heat);
        Rung rung = {.heat = next_heat(island)};
        double ess;
        if (hn_weigh_island(island, rung.heat, &ess) == -INFINITY) fail_impossible(run, island);
        hn_resample_island(island, rung.heat);
        fit_shape(&p, &rung);
        tune_step(&p, &rung);
        if (island->bridge->width) ladder.has_stalled |= !count_moves(&p, &rung);
        // The last moves make the draws.
        if (rung.heat == 1) rung.moves *= 2;
        PUSH(c, ladder.rungs, rung);
    }
    return ladder;
}

// A first climb may lag behind a sudden change in the posterior. The second has its Gaussians to jump by.
Ladder hn_find_ladder(Run *run, Island *island) {
    Ladder first = climb_once(run, island);
    if (!hn_takes_jumps(island->bridge) || first.rungs.count < FEW_RUNGS || run->interrupted) return first;
    island->guide = hn_copy(&run->context, &first, 1, sizeof first);
    return climb_once(run, island);
}
