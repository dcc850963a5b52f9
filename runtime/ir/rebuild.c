// Copies a graph through the constructors, substituting and rewriting on the way. Every pass is one of these.
#include "ir/ir.h"

static Node *remake_scatter(Builder *b, const Node *node, Node *const *in) {
    Piece *pieces = NEW_ARRAY(b->c, Piece, node->arity);
    for (size_t k = 0; k < node->arity; k++) pieces[k] = (Piece){in[k], node->maps[k]};
    return hn_scatter(b, node->length, pieces, node->arity);
}

Node *hn_remake(Builder *b, const Node *node, Node *const *in) {
    Node *second = node->arity > 1 ? in[1] : NULL;
    if (hn_is_elementwise(node->op))
        return hn_apply(b, node->op, in[0], second, node->arity > 2 ? in[2] : NULL);
    switch (node->op) {
    case OP_GATHER: return hn_gather(b, in[0], node->maps[0]);
    case OP_SCATTER: return remake_scatter(b, node, in);
    case OP_GREATEST:
    case OP_PRODUCT: return hn_reduce(b, node->op, in[0], node->maps[0]);
    case OP_DOT: return hn_sum(b, hn_mul(b, in[0], second));
    case OP_PICK: return hn_pick(b, in[0], second);
    case OP_PLACE: return hn_place_at(b, node->length, in[0], second);
    case OP_SPECIAL: return hn_special(b, node->special, node->index, in);
    case OP_RANDOM: return hn_random(b, node->variate, node->length, in);
    case OP_ROUTINE: return hn_routine(b, node->routine, in, node->arity);
    case OP_MATMUL: return hn_matmul(b, in[0], second, node->size);
    default: return hn_block(b, node->op, in[0], second, node->size);
    }
}

typedef struct {
    Builder *b;
    const NodeMap *bindings;
    Order order;
    Node **copies;  // by position
    Nodes operands;
} Copier;

static Node *copy_of(const Copier *copier, const Node *node) {
    return copier->copies[copier->order.position[node->id]];
}

// What a LATE or a bound node stands for.
static Node *referent(const Copier *copier, const Node *node) {
    Node *bound = hn_mapped(copier->bindings, node);
    if (bound) return bound;
    return node->op == OP_LATE && node->arity ? node->in[0] : NULL;
}

static Node *copy_operation(Copier *copier, Node *node, Rewrite *rewrite, void *user) {
    bool changed = false;
    copier->operands.count = 0;
    for (size_t k = 0; k < node->arity; k++) {
        PUSH(copier->b->c, copier->operands, copy_of(copier, node->in[k]));
        changed |= copier->operands.items[k] != node->in[k];
    }
    Node *copy = rewrite ? rewrite(copier->b, node, copier->operands.items, user) : NULL;
    return copy ? copy : changed ? hn_remake(copier->b, node, copier->operands.items) : node;
}

void hn_rebuild(Builder *b, Node **roots, size_t count, const NodeMap *bindings, Rewrite *rewrite,
                void *user) {
    Copier copier = {.b = b, .bindings = bindings, .order = hn_order(b, roots, count, bindings)};
    const Order *order = &copier.order;
    copier.copies = NEW_ARRAY(b->c, Node *, order->count);
    for (size_t i = 0; i < order->count; i++) {
        Node *node = order->nodes[i], *target = referent(&copier, node);
        if (!target)
            copier.copies[i] = copy_operation(&copier, node, rewrite, user);
        else
            copier.copies[i] = order->scan[i] ? hn_late(b, node->name ? node->name : "a recurrence",
                                                        node->span, node->length)
                                              : copy_of(&copier, target);
    }
    for (size_t i = 0; i < order->count; i++) {
        Node *target = referent(&copier, order->nodes[i]);
        if (target && order->scan[i]) hn_resolve(copier.copies[i], copy_of(&copier, target));
    }
    for (size_t i = 0; i < count; i++) roots[i] = copy_of(&copier, roots[i]);
}
