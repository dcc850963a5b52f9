// Sum-product on a forest. It multiplies plain weights while none can underflow, and otherwise adds logs.
#include "discrete/forest.h"

#include <math.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

// Logs relative to the largest of a table. On a chain whose pair weights are all above LOG_MIXING, no state
// can recover from below LOG_NEGLIGIBLE. Elsewhere any state may, so weights must stay clear of underflow.
static const double LOG_MIXING = -70, LOG_NEGLIGIBLE = -300, LOG_SAFE = -180, LEAST_SAFE = 1e-100;

typedef struct {
    Routine routine;  // first, so that a Routine leads back here
    Forest forest;
    const Kernels *kernels;
    const int32_t *index;  // of each entry of the pair table in its operand, which groups may share
    size_t source_length, message_length;
    size_t states;  // that every group has, or 0
    bool is_shared, draws;
} Plan;

// The parts of the result. `own` holds a subtree's weights on the way up, and marginals on the way down.
typedef struct {
    size_t own, pair_marginals, pair, messages, states, end;
} Layout;

typedef struct {
    const Plan *plan;
    double *own, *pair_marginals, *messages, *states;
    const double *pair, *uniforms;
} Pass;

static Layout layout_of(const Plan *plan) {
    Layout at = {.own = PADDING};
    at.pair_marginals = at.own + plan->forest.own_length + PADDING;
    at.pair = at.pair_marginals + plan->source_length + PADDING;
    at.messages = at.pair + plan->source_length + PADDING;
    at.states = at.messages + plan->message_length;
    at.end = at.states + (plan->draws ? plan->forest.count : 0);
    return at;
}

// `fixed` is a constant in each copy of a pass, or 0 where groups differ.
INLINE size_t states_of(const Group *group, size_t fixed) { return fixed ? fixed : group->states; }

typedef struct {
    double shift, least;  // `least` is of the finite ones
    bool has_zeros;
} Scaling;

INLINE void subtract_peak(const double *x, size_t count, double *out, Scaling *scaling) {
    double peaks[2] = {-INFINITY, -INFINITY};
    for (size_t i = 0; i < count; i++) peaks[i & 1] = x[i] > peaks[i & 1] ? x[i] : peaks[i & 1];
    double peak = peaks[0] > peaks[1] ? peaks[0] : peaks[1];
    for (size_t i = 0; i < count; i++) {
        out[i] = x[i] - peak;
        if (__builtin_expect(out[i] > LOG_MIXING, 1)) continue;
        scaling->has_zeros = true;
        if (out[i] < scaling->least && out[i] > -INFINITY) scaling->least = out[i];
        if (!(out[i] > LOG_NEGLIGIBLE)) out[i] = -INFINITY;
    }
    scaling->shift += peak;
}

static void exponentiate(const Plan *plan, double *x, size_t count) {
    plan->kernels->elementwise[OP_EXP][0](&(Instruction){.out = x, .operands = {x}}, 0, count);
}

INLINE Scaling scale_own(const Plan *plan, const double *logs, double *out, size_t fixed) {
    Scaling scaling = {0};
    for (const Group *g = plan->forest.groups, *end = g + plan->forest.count; g < end; g++)
        subtract_peak(logs + g->own, states_of(g, fixed), out + g->own, &scaling);
    exponentiate(plan, out, plan->forest.own_length);
    return scaling;
}

INLINE Scaling scale_pairs(const Plan *plan, const double *logs, double *out, size_t fixed) {
    const Forest *forest = &plan->forest;
    Scaling scaling = {0};
    if (!forest->pair_length) return scaling;
    if (plan->is_shared) {
        subtract_peak(logs, plan->source_length, out, &scaling);
        scaling.shift *= (double)(forest->count - forest->tree_count);
    }
    for (const Group *g = forest->groups, *end = g + forest->count; !plan->is_shared && g < end; g++)
        if (g->parent != NO_GROUP)
            subtract_peak(logs + g->pair, states_of(g, fixed) * states_of(&forest->groups[g->parent], fixed),
                          out + g->pair, &scaling);
    exponentiate(plan, out, plan->source_length);
    return scaling;
}

INLINE double add_up(const double *x, size_t count) {
    double even = x[0], odd = 0;
    size_t i = 1;
    for (; i + 1 < count; i += 2) odd += x[i], even += x[i + 1];
    return i < count ? even + (count > 2 ? odd + x[i] : x[i]) : even + odd;
}

// A product whose log is taken only now and then.
typedef struct {
    double log, factor;
} Product;

INLINE void multiply(Product *product, double x) {
    product->factor *= x;
    if (!(product->factor > 1e-20 && product->factor < 1e20))
        product->log += log(product->factor), product->factor = 1;
}

// Leaves to roots, in plain weights. Returns the log total, or NaN if `checks` finds a weight too small.
INLINE double weigh_subtrees(const Pass *pass, bool checks, size_t fixed) {
    const Plan *plan = pass->plan;
    const Group *groups = plan->forest.groups;
    double *message = pass->messages + plan->message_length;
    Product total = {0, 1};
    for (const Group *g = groups + plan->forest.count; g-- > groups;) {
        const double *own = pass->own + g->own;
        size_t states = states_of(g, fixed);
        if (g->parent == NO_GROUP) {
            multiply(&total, add_up(own, states));
            continue;
        }
        size_t above = states_of(&groups[g->parent], fixed);
        const int32_t *index = plan->index + g->pair;
        double *parent = pass->own + groups[g->parent].own, size = 0;
        message -= above;
        for (size_t p = 0; p < above; p++, index += states) {
            double sum = pass->pair[index[0]] * own[0];
            for (size_t s = 1; s < states; s++) sum += pass->pair[index[s]] * own[s];
            size += parent[p] *= message[p] = sum;
        }
        if (__builtin_expect(!(size > 1e-15 && size < 1e15), 0)) {
            if (size == 0) return -INFINITY;
            for (size_t p = 0; p < above; p++) parent[p] /= size;
            multiply(&total, size);
        }
        for (size_t p = 0; checks && p < above; p++)
            if (parent[p] < LEAST_SAFE && parent[p] > 0) return NAN;
    }
    return total.log + log(total.factor);
}

static double impossible_if_nan(double x) { return x == x ? x : -INFINITY; }

static double joint_log(const Pass *pass, const Group *g, size_t s, size_t p) {
    double own = pass->own[g->own + s];
    if (g->parent == NO_GROUP) return own;
    return own + impossible_if_nan(pass->pair[pass->plan->index[g->pair + s + g->states * p]]);
}

static double log_message(const Pass *pass, const Group *g, size_t p) {
    double peak = -INFINITY, sum = 0;
    for (size_t s = 0; s < g->states; s++) peak = fmax(peak, joint_log(pass, g, s, p));
    if (peak == -INFINITY) return peak;
    for (size_t s = 0; s < g->states; s++) sum += exp(joint_log(pass, g, s, p) - peak);
    return peak + log(sum);
}

// The same in logs. Each message gives its peak to the total, so that a long chain keeps its digits.
static double weigh_subtrees_in_logs(const Pass *pass, const double *own) {
    const Forest *forest = &pass->plan->forest;
    double *message = pass->messages + pass->plan->message_length, total = 0;
    for (size_t i = 0; i < forest->own_length; i++) pass->own[i] = impossible_if_nan(own[i]);
    for (const Group *g = forest->groups + forest->count; g-- > forest->groups;) {
        if (g->parent == NO_GROUP) {
            total += log_message(pass, g, 0);
            continue;
        }
        const Group *parent = &forest->groups[g->parent];
        double peak = -INFINITY;
        message -= parent->states;
        for (size_t p = 0; p < parent->states; p++) peak = fmax(peak, message[p] = log_message(pass, g, p));
        for (size_t p = 0; p < parent->states; p++) pass->own[parent->own + p] += message[p] - peak;
        total += peak;
    }
    return total;
}

// Turns a root's weights into its chances.
INLINE void normalise_root(const Pass *pass, const Group *g, bool in_logs, size_t fixed) {
    double *own = pass->own + g->own;
    size_t states = states_of(g, fixed);
    double scale = in_logs ? log_message(pass, g, 0) : 1 / add_up(own, states);
    for (size_t s = 0; s < states; s++) own[s] = in_logs ? exp(own[s] - scale) : own[s] * scale;
}

// Roots to leaves: the chance of each state and pair of states, which are the log total's derivatives.
INLINE void find_marginals(const Pass *pass, bool in_logs, size_t fixed) {
    const Plan *plan = pass->plan;
    const Group *groups = plan->forest.groups;
    double *message = pass->messages;
    memset(pass->pair_marginals, 0, plan->source_length * sizeof(double));
    for (const Group *g = groups, *end = g + plan->forest.count; g < end; g++) {
        if (g->parent == NO_GROUP) {
            normalise_root(pass, g, in_logs, fixed);
            continue;
        }
        size_t states = states_of(g, fixed), above = states_of(&groups[g->parent], fixed);
        const double *parent = pass->own + groups[g->parent].own;
        double *own = pass->own + g->own;
        for (size_t p = 0; !in_logs && p < above; p++) message[p] = message[p] > 0 ? 1 / message[p] : 0;
        for (size_t s = 0; s < states; s++) {
            double sum = -0.0;
            for (size_t p = 0; p < above; p++) {
                int32_t at = plan->index[g->pair + s + states * p];
                double both = !in_logs        ? pass->pair[at] * own[s] * message[p] * parent[p]
                              : parent[p] > 0 ? exp(joint_log(pass, g, s, p) - message[p]) * parent[p]
                                              : 0;
                pass->pair_marginals[at] += both;
                sum += both;
            }
            own[s] = sum;
        }
        message += above;
    }
}

// The first state at which the running sum passes `share`. Rounding never picks one of no weight.
INLINE size_t choose(const double *weights, size_t count, double share) {
    size_t chosen = 0;
    for (size_t s = 0; s < count; share -= weights[s++]) chosen = share >= 0 && weights[s] > 0 ? s : chosen;
    return chosen;
}

INLINE void draw_states(const Pass *pass, bool in_logs, size_t fixed) {
    const Plan *plan = pass->plan;
    const Group *groups = plan->forest.groups;
    const double *message = pass->messages;
    for (size_t i = 0; i < plan->forest.count; i++) {
        const Group *g = &groups[i];
        size_t states = states_of(g, fixed);
        double *own = pass->own + g->own;
        if (g->parent != NO_GROUP) {
            size_t p = (size_t)pass->states[g->parent];
            for (size_t s = 0; s < states; s++)
                own[s] = in_logs ? exp(joint_log(pass, g, s, p) - message[p])
                                 : own[s] * pass->pair[plan->index[g->pair + s + states * p]];
            message += states_of(&groups[g->parent], fixed);
        } else if (in_logs) {
            normalise_root(pass, g, true, fixed);
        }
        pass->states[i] = (double)choose(own, states, pass->uniforms[i] * add_up(own, states));
    }
}

INLINE void descend(const Pass *pass, bool in_logs, size_t fixed) {
    if (pass->plan->draws)
        draw_states(pass, in_logs, fixed);
    else
        find_marginals(pass, in_logs, fixed);
}

// NaN if plain weights will not do.
INLINE double run_in_weights(const Pass *pass, const double *const *logs, double *pair, size_t fixed) {
    const Plan *plan = pass->plan;
    Scaling own = scale_own(plan, logs[0], pass->own, fixed), pairs = scale_pairs(plan, logs[1], pair, fixed);
    bool checks = pairs.has_zeros || plan->forest.branches;
    if (!isfinite(own.shift + pairs.shift) || (checks && fmin(own.least, pairs.least) < LOG_SAFE)) return NAN;
    double total = own.shift + pairs.shift + weigh_subtrees(pass, checks, fixed);
    if (isfinite(total)) descend(pass, false, fixed);
    return total;
}

static void run(const Routine *routine, const double *const *operands, double *out) {
    const Plan *plan = (const Plan *)routine;
    Layout at = layout_of(plan);
    double *pair = out + at.pair;
    Pass pass = {plan, out + at.own, out + at.pair_marginals, out + at.messages, out + at.states,
                 pair, operands[2]};
    double total = plan->states == 2   ? run_in_weights(&pass, operands, pair, 2)
                   : plan->states == 3 ? run_in_weights(&pass, operands, pair, 3)
                                       : run_in_weights(&pass, operands, pair, 0);
    if (isnan(total)) {
        pass.pair = operands[1];
        total = weigh_subtrees_in_logs(&pass, operands[0]);
        if (isfinite(total)) descend(&pass, true, 0);
    }
    if (!isfinite(total)) memset(out, 0, at.end * sizeof *out);
    out[0] = total;
}

static Plan *new_plan(Builder *b, Plan plan, bool draws) {
    plan.draws = draws;
    plan.routine =
        (Routine){draws ? "draw_states" : "sum_states", hn_checked_length(b, layout_of(&plan).end, 1),
                  12 * (plan.forest.own_length + plan.forest.pair_length), run};
    return hn_copy(b->c, &plan, 1, sizeof plan);
}

static Node *weighted_sum(Builder *b, Node *result, size_t offset, Node *logs) {
    return hn_sum(b, hn_binary(b, OP_TIMES, hn_slice(b, result, offset, logs->length), logs));
}

void hn_sum_forest(Builder *b, const Forest *forest, Node *own, Node *pair, Node **log_total, Node **states) {
    Plan plan = {.forest = *forest, .kernels = b->kernels, .states = forest->most_states};
    const Map *index = hn_map_identity(b, pair->length);
    for (; pair->op == OP_GATHER && pair->in[0]->length < index->length; pair = pair->in[0])
        index = hn_map_compose(b, pair->maps[0], index), plan.is_shared = true;
    plan.index = hn_map_table(b, index), plan.source_length = pair->length;
    for (size_t i = 0; i < forest->count; i++) {
        const Group *group = &forest->groups[i];
        if (group->states != plan.states) plan.states = 0;
        if (group->parent != NO_GROUP) plan.message_length += forest->groups[group->parent].states;
    }
    Node *operands[] = {own, pair->length ? pair : hn_number(b, 0), hn_uniform_draws(b, forest->count)};
    Plan *summing = new_plan(b, plan, false), *drawing = new_plan(b, plan, true);
    Layout at = layout_of(drawing);
    Node *result = hn_routine(b, &summing->routine, operands, 2);
    Node *linear =
        hn_add(b, weighted_sum(b, result, at.own, own), weighted_sum(b, result, at.pair_marginals, pair));
    *log_total = hn_binary(b, OP_STAND_IN, hn_slice(b, result, 0, 1), linear);
    *states = hn_slice(b, hn_routine(b, &drawing->routine, operands, 3), at.states, forest->count);
}
