// The last rewrites before a graph is scheduled, which suit it to the kernels.
#include "vm/program.h"

enum { MOST_COLUMNS = 64 };

// A tall matrix times a vector, as work on its columns, joins the loop around it: one pass over the data.
static Node *by_columns(Builder *b, Dimensions size, Node *matrix, Node *vector) {
    size_t tall = size.transpose_first ? size.inner : size.rows, count = matrix->length / tall;
    if (size.columns != 1 || tall <= TILE || count > MOST_COLUMNS) return NULL;
    Node *terms[MOST_COLUMNS], *total = hn_number(b, 0);
    for (size_t k = 0; k < count; k++) {
        Node *column = hn_slice(b, matrix, k * tall, tall);
        if (size.transpose_first)
            terms[k] = hn_sum(b, hn_mul(b, column, vector));
        else
            total = hn_add(b, total, hn_mul(b, column, hn_slice(b, vector, k, 1)));
    }
    return size.transpose_first ? hn_concat(b, terms, count) : total;
}

static Node *lower(Builder *b, Node *old, Node *const *in, void *user) {
    (void)user;
    if (old->op == OP_LIKELY || old->op == OP_FIXED) return in[0];
    if (old->op == OP_STAND_IN) return hn_splat(b, in[0], old->length);
    return old->op == OP_MATMUL ? by_columns(b, old->size, in[0], in[1]) : NULL;
}

typedef struct {
    Order order;
    const uint32_t *uses;
} Census;

// A product that only `user` needs, and that runs where `user` does.
static bool can_absorb(const Census *census, const Node *user, size_t k) {
    const Node *product = user->in[k];
    size_t at = census->order.position[product->id];
    return (product->op == OP_MUL || product->op == OP_SQUARE) && census->uses[at] == 1 &&
           census->order.scan[at] == census->order.scan[census->order.position[user->id]];
}

static Node *fuse_products(Builder *b, Node *old, Node *const *in, void *user) {
    const Census *census = user;
    bool is_sum =
        old->op == OP_SCATTER && old->length == 1 && old->arity == 1 && old->in[0]->length > FEW_STEPS;
    if (is_sum && !census->order.scan[census->order.position[old->id]] && can_absorb(census, old, 0)) {
        Node *pair[] = {in[0]->in[0], in[0]->in[in[0]->arity - 1]};
        if (pair[0]->length == pair[1]->length)
            return hn_intern(b, &(Node){.op = OP_DOT, .length = 1, .arity = 2, .in = pair});
    }
    for (size_t k = 0; k < 2 && (old->op == OP_ADD || old->op == OP_SUB); k++) {
        if (!can_absorb(census, old, k) || in[k]->length != old->length) continue;
        Op op = old->op == OP_ADD ? OP_MUL_ADD : k == 0 ? OP_MUL_SUB : OP_SUB_MUL;
        return hn_apply_exactly(b, op, in[k]->in[0], in[k]->in[in[k]->arity - 1], in[1 - k]);
    }
    if (old->arity == 0) return old;
    Node same = {.op = old->op,
                 .length = old->length,
                 .arity = old->arity,
                 .in = (Node **)in,
                 .maps = old->maps,
                 .special = old->special,
                 .variate = old->variate,
                 .routine = old->routine,
                 .index = old->index,
                 .size = old->size,
                 .depends = old->depends & ON_RANDOM,
                 .owners = old->owners};
    return hn_intern(b, &same);
}

void hn_fuse(Builder *b, Node **roots, size_t count) {
    hn_rebuild(b, roots, count, NULL, lower, NULL);
    hn_rebuild(b, roots, count, NULL, NULL, NULL);  // drops any LATE that is no longer in a cycle
    Census census = {.order = hn_order(b, roots, count, NULL)};
    census.uses = hn_count_uses(b, &census.order, roots, count);
    hn_rebuild(b, roots, count, NULL, fuse_products, &census);
}
