// Compiles and runs forward draws over a batch axis.
#include "simulate/bulk.h"

#include "model/proposal.h"

// A batch's longest array should stay in the cache, but a few draws must run together to fill a vector.
enum { MOST_BATCH = 1024, LEAST_BATCH = 16, BATCH_ELEMENTS = 1 << 12, MOST_ELEMENTS = 1 << 18 };

NodeMap hn_forward_draws(Job *job) {
    hn_refuse_current(job);
    Node *const *proposed = hn_draw_proposal(job);
    NodeMap draws = {0};
    for (size_t i = 0; i < job->graph->factors.count; i++) {
        const Factor *factor = job->graph->factors.items[i];
        if (factor->kind == FACTOR_UNKNOWN)
            hn_map_node(&job->b, &draws, factor->value.node, hn_proposed_value(job, factor, proposed, NULL));
    }
    return draws;
}

bool hn_can_draw_forward(Job *job) {
    for (size_t i = 0; i < job->graph->factors.count; i++) {
        const Factor *factor = job->graph->factors.items[i];
        if (factor->kind == FACTOR_UNKNOWN && !hn_can_draw(factor->law) &&
            !hn_is_number(hn_proposed_repeats(job, factor), 1))
            return false;
    }
    return true;
}

Node *hn_log_likelihood(Job *job) {
    Factors observed = {0};
    for (size_t i = 0; !job->model->options.prior_only && i < job->graph->factors.count; i++)
        if (job->graph->factors.items[i]->kind != FACTOR_UNKNOWN)
            PUSH(&job->c, observed, job->graph->factors.items[i]);
    return hn_total_density(job, &observed);
}

Node *hn_forward_log_weight(Job *job) {
    return hn_add(&job->b, hn_log_likelihood(job), hn_proposal_log_weight(job));
}

void hn_append_to_bulk(Job *job, Bulk *bulk, Node *node) {
    PUSH(&job->c, bulk->roots, node);
    bulk->column_count += node->length;
}

size_t hn_add_to_bulk(Job *job, Bulk *bulk, Node *node) {
    size_t column = 0;
    for (size_t i = 0; i < bulk->roots.count; column += bulk->roots.items[i++]->length)
        if (bulk->roots.items[i] == node) return column;
    hn_append_to_bulk(job, bulk, node);
    return column;
}

void hn_weigh_bulk(Job *job, Bulk *bulk, Node *log_weight, Node *log_density) {
    hn_append_to_bulk(job, bulk, log_weight);
    hn_append_to_bulk(job, bulk, log_density);
    bulk->is_weighted = true;
}

size_t hn_choose_batch(Builder *b, const Nodes *roots) {
    Order order = hn_order(b, roots->items, roots->count, NULL);
    size_t longest = 1, batch = MOST_BATCH;
    for (size_t i = 0; i < order.count; i++)
        if (order.nodes[i]->length > longest && !hn_is_constant(order.nodes[i]))
            longest = order.nodes[i]->length;
    while (batch > 1 && batch * longest > (batch > LEAST_BATCH ? BATCH_ELEMENTS : MOST_ELEMENTS)) batch /= 2;
    return batch;
}

void hn_compile_bulk(Job *job, Bulk *bulk) {
    size_t count = bulk->roots.count;
    Node **roots = hn_copy(&job->c, bulk->roots.items, count, sizeof(Node *));
    bulk->batch = hn_choose_batch(&job->b, &bulk->roots);
    hn_batch(&job->b, roots, count, bulk->batch, NULL);
    bulk->program = hn_compile(&job->b, roots, count);
}

void hn_compile_weighted_bulk(Job *job, Bulk *bulk, Nodes nodes) {
    NodeMap draws = hn_forward_draws(job);
    for (size_t i = 0; i < nodes.count; i++) hn_append_to_bulk(job, bulk, nodes.items[i]);
    hn_weigh_bulk(job, bulk, hn_forward_log_weight(job), hn_log_likelihood(job));
    hn_rebuild(&job->b, bulk->roots.items, bulk->roots.count, &draws, NULL, NULL);
    hn_compile_bulk(job, bulk);
}

void hn_open_bulk(Run *run, Bulk *bulk) {
    size_t threads = run->options.threads;
    bulk->machines = NEW_ARRAY(&run->context, Machine *, threads);
    const double **column = bulk->columns =
        hn_alloc(&run->context, bulk->column_count, threads * sizeof *column);
    for (; bulk->machine_count < threads; bulk->machine_count++) {
        Machine *machine = bulk->machines[bulk->machine_count] =
            hn_machine_new(bulk->program, run->context.error);
        if (!machine) hn_escape(&run->context);
        for (size_t root = 0; root < bulk->roots.count; root++)
            for (size_t i = 0; i < bulk->roots.items[root]->length; i++)
                *column++ = hn_output(machine, root) + i * bulk->batch;
    }
}

void hn_close_bulk(Bulk *bulk) {
    while (bulk->machine_count) hn_machine_free(bulk->machines[--bulk->machine_count]);
}

double hn_bulk_cost(const Bulk *bulk) {
    return (double)hn_program_cost(bulk->program) / (double)bulk->batch + 2 * (double)bulk->column_count;
}

const double *const *hn_run_bulk(const Bulk *bulk, size_t worker, Rng *rng) {
    hn_machine_run(bulk->machines[worker], rng);
    return bulk->columns + worker * bulk->column_count;
}

static void fill_from_bulk(void *user, size_t worker, Rng *rng, Pool *pool, size_t first) {
    const Bulk *bulk = user;
    const double *const *columns = hn_run_bulk(bulk, worker, rng);
    size_t bytes = bulk->batch * sizeof(double);
    for (size_t i = 0; i < pool->columns; i++) memcpy(hn_pool_column(pool, i) + first, columns[i], bytes);
    if (!bulk->is_weighted) return;
    memcpy(pool->log_weights + first, columns[pool->columns], bytes);
    memcpy(pool->log_densities + first, columns[pool->columns + 1], bytes);
}

Pool hn_bulk_pool(Run *run, Bulk *bulk, uint64_t purpose) {
    return hn_new_pool(run, fill_from_bulk, bulk, bulk->column_count - (bulk->is_weighted ? 2 : 0),
                       bulk->batch, hn_bulk_cost(bulk), purpose);
}

void hn_build_for_run(Run *run, Job *job, JobStep *step, void *argument) {
    if (!job || !hn_job_run(job, step, argument, run->context.error)) hn_escape(&run->context);
}
