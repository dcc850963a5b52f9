// The log joint density as the model states it, at a constrained point.
#include <math.h>

#include "model/posterior.h"

typedef struct {
    const hunch_data *at;
    double log_density;
    hunch_values *gradient;
} Query;

// Forward-only unknowns count if the point gives them, and are otherwise integrated out.
static Node *joint_density(Job *job, const Point *point, Node *position) {
    Builder *b = &job->b;
    const Factors *factors = &job->graph->factors;
    bool *roots = hn_root_factors(job);
    const Map **given = NEW_ARRAY(&job->c, const Map *, factors->count);
    for (size_t i = 0; i < factors->count; i++)
        if (factors->items[i]->kind == FACTOR_UNKNOWN)
            roots[i] |= (given[i] = hn_find_in_point(job, point, factors->items[i])) != NULL;
    const bool *needed = hn_needed_factors(job, roots);
    NodeMap values = {0};
    Node *total = hn_number(b, 0);
    for (size_t i = 0; i < factors->count; i++) {
        const Factor *factor = factors->items[i];
        Node *terms = factor->log_density;
        if (!needed[i]) continue;
        if (factor->kind == FACTOR_UNKNOWN) {
            if (!given[i])
                hn_fail(&job->c, factor->statement->span, "the point has no value for the unknown '%s'",
                        factor->variable->name);
            hn_map_node(b, &values, factor->value.node, hn_gather(b, position, given[i]));
            terms = hn_select(b, hn_unary(b, OP_LIKELY, hn_factor_in_support(job->e, factor)), terms,
                              hn_number(b, -INFINITY));
        }
        total = hn_add(b, total, hn_sum(b, terms));
    }
    hn_rebuild(b, &total, 1, &values, NULL, NULL);
    return total;
}

static void answer(Job *job, void *argument) {
    Query *query = argument;
    Point point = hn_read_point(job, query->at);
    Node *position = hn_input(&job->b, INPUT_POSITION, point.length, false);
    Density density = hn_compile_density(job, joint_density(job, &point, position), position, true);
    double *gradient = hn_new_values(&job->b, point.length);
    DensityMachine machine;
    bool opened = hn_open_density(&machine, &density, job->c.error);
    if (opened) query->log_density = hn_run_density(&machine, point.values, gradient);
    hn_close_density(&machine);
    if (!opened) hn_escape(&job->c);
    for (size_t i = 0; i < point.parts.count; i++) {
        const PointPart *part = &point.parts.items[i];
        Tensor value = part->variable->value;
        bool is_whole = value.domain->size == 1 && part->input->count == value.node->length;
        if (!value.is_int)
            hn_values_add(&job->c, query->gradient, part->variable->name,
                          is_whole ? value.shape : hn_vector_shape(part->input->count),
                          gradient + part->offset, false, NULL);
    }
}

hunch_values *hunch_model_logp(const hunch_model *model, const hunch_data *at, double *log_density,
                               hunch_error *error) {
    Query query = {.at = at, .gradient = hn_values_new(error)};
    if (query.gradient && hn_with_job(model, answer, &query, error)) {
        *log_density = query.log_density;
        return query.gradient;
    }
    hunch_values_free(query.gradient);
    return NULL;
}
