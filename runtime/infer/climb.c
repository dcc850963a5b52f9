// A short optimisation that brings a chain from a distant start to the posterior.
//
// L-BFGS (Nocedal and Wright, Numerical Optimization, chapter 7) makes a path. The chain follows it while
// the mass around it grows, and not to the top: the top of a funnel is the end of its neck.
#include "infer/climb.h"

enum { MEMORY = 6, BASE_CLIMBS = 48, MOST_CLIMBS = 400, MOST_BACKTRACKS = 30, CLIMBS_BETWEEN_PROBES = 4 };
_Static_assert(MEMORY + 4 <= NUTS_POINTS, "the walker's points are the only scratch");
// A draw is itself about half a unit below the mode for each dimension.
static const double least_gain = 0.1;

typedef struct {
    Walker *walker;
    size_t padded, remembered;
    Point *here, *next, *probe;
    Point *changes;        // a ring of changes in position, and in the gradient of the negative log density
    const double *nudges;  // the same at every probe, so that their noise cancels
    double *variances;     // the diagonal of the inverse Hessian, roughly
    double best_mass, best_density;
} Climb;

static Point *change_at(const Climb *climb, size_t age) {
    return &climb->changes[(climb->remembered - 1 - age) % MEMORY];
}

// Leaves the quasi-Newton step in `direction`.
static void choose_direction(const Climb *climb, double *direction) {
    size_t padded = climb->padded, count = climb->remembered < MEMORY ? climb->remembered : MEMORY;
    double amounts[MEMORY], curvatures[MEMORY];
    memcpy(direction, climb->here->gradient, padded * sizeof *direction);
    for (size_t age = 0; age < count; age++) {
        const Point *change = change_at(climb, age);
        curvatures[age] = hn_dot(padded, change->position, change->gradient);
        amounts[age] = hn_dot(padded, change->position, direction) / curvatures[age];
        hn_add_multiple(padded, direction, direction, -amounts[age], change->gradient);
    }
    double caution = count ? 1 : 1 / (1 + sqrt(hn_dot(padded, direction, direction)));
    for (size_t i = 0; i < padded; i++) direction[i] *= count ? climb->variances[i] : caution;
    for (size_t age = count; age-- > 0;) {
        const Point *change = change_at(climb, age);
        double excess = hn_dot(padded, change->gradient, direction) / curvatures[age];
        hn_add_multiple(padded, direction, direction, amounts[age] - excess, change->position);
    }
}

// Fills `next` with a point that is enough higher, if there is one.
static bool search_line(const Climb *climb, const double *direction) {
    const Point *here = climb->here;
    Point *next = climb->next;
    double slope = hn_dot(climb->padded, here->gradient, direction), length = 1;
    for (int i = 0; i < MOST_BACKTRACKS && slope > 0; i++, length /= 3) {
        hn_add_multiple(climb->padded, next->position, here->position, length, direction);
        hn_evaluate(climb->walker->chain, climb->walker->metric, next);
        if (next->log_density >= here->log_density + 1e-4 * length * slope && isfinite(next->log_density) &&
            isfinite(hn_dot(climb->padded, next->gradient, next->gradient)))
            return true;
    }
    return false;
}

// The diagonal of the BFGS update, after rescaling: Gilbert and Lemarechal (1989).
static void update_variances(const Climb *climb, const Point *change, double curvature) {
    size_t dimension = climb->walker->metric->dimension;
    const double *s = change->position, *y = change->gradient;
    double *variances = climb->variances, pull = 0, reach = 0;
    for (size_t i = 0; i < dimension; i++) {
        if (!climb->remembered) variances[i] = 1;
        pull += y[i] * y[i] * variances[i];
        reach += s[i] * s[i] / variances[i];
    }
    for (size_t i = 0; i < dimension; i++) {
        double kept = fmax(1 - s[i] * s[i] / variances[i] / reach, 1e-6);
        variances[i] = curvature / (pull * kept / variances[i] + y[i] * y[i]);
    }
}

static void advance(Climb *climb) {
    Point *here = climb->here, *next = climb->next, *change = climb->probe;
    hn_add_multiple(climb->padded, change->position, next->position, -1, here->position);
    hn_add_multiple(climb->padded, change->gradient, here->gradient, -1, next->gradient);
    double curvature = hn_dot(climb->padded, change->position, change->gradient);
    if (curvature > 0) {
        update_variances(climb, change, curvature);
        Point *slot = &climb->changes[climb->remembered++ % MEMORY], forgotten = *slot;
        *slot = *change;
        *change = forgotten;
    } else {
        climb->remembered = 0;
    }
    climb->here = next;
    climb->next = here;
}

// Laplace's estimate of the log mass, with each coordinate's curvature from one nudge of them all. No width
// counts for more than 1, or else a far plateau would win.
static double log_mass(const Climb *climb) {
    const double nudge = 1e-6;
    const Point *here = climb->here;
    Point *probe = climb->probe;
    size_t dimension = climb->walker->metric->dimension;
    hn_add_multiple(climb->padded, probe->position, here->position, nudge, climb->nudges);
    hn_evaluate(climb->walker->chain, climb->walker->metric, probe);
    double mass = isfinite(probe->log_density) ? here->log_density : -INFINITY;
    for (size_t i = 0; i < dimension; i++) {
        double curvature = fabs(probe->gradient[i] - here->gradient[i]) / nudge;
        if (!(curvature <= 1)) mass -= log(curvature) / 2;
    }
    return mass;
}

// Density gained by narrowing is worthless, so most of a gain must show in the mass. Returns false once the
// path is well into a neck.
static bool keep_if_better(Climb *climb) {
    double mass = log_mass(climb), rise = climb->here->log_density - climb->best_density;
    if (!(mass - climb->best_mass > rise / 2)) return rise < 10 + (double)climb->walker->metric->dimension;
    climb->best_mass = mass;
    climb->best_density = climb->here->log_density;
    memcpy(climb->walker->current->position, climb->here->position, climb->padded * sizeof(double));
    return true;
}

void hn_climb(Walker *walker) {
    if (!walker->metric->dimension) return;
    Point *spare = walker->current + 1;  // a walker starts at the first of its points
    Climb climb = {.walker = walker,
                   .padded = walker->metric->padded,
                   .here = spare,
                   .next = spare + 1,
                   .probe = spare + 2,
                   .changes = spare + 3,
                   .nudges = spare->momentum,
                   .variances = spare[1].momentum,
                   .best_mass = -INFINITY};
    hn_fill_normal(&walker->chain->rng, walker->metric->dimension, spare->momentum);
    memcpy(climb.here->position, walker->current->position, climb.padded * sizeof(double));
    hn_evaluate(walker->chain, walker->metric, climb.here);
    keep_if_better(&climb);
    double *direction = walker->current->momentum, height = climb.here->log_density;
    size_t most = (size_t)fmin(BASE_CLIMBS + (double)walker->metric->dimension / 2, MOST_CLIMBS);
    for (size_t i = 1; i <= most && !hn_warmup_is_interrupted(walker->chain); i++) {
        choose_direction(&climb, direction);
        if (!search_line(&climb, direction)) {
            keep_if_better(&climb);
            return;
        }
        advance(&climb);
        if (i % CLIMBS_BETWEEN_PROBES) continue;
        if (!keep_if_better(&climb) || climb.here->log_density - height < least_gain) return;
        height = climb.here->log_density;
    }
}
