// Puts a graph in order and finds its scans, which are its strongly connected components (Tarjan 1972).
#include <stdlib.h>
#include <string.h>

#include "ir/ir.h"

Node *hn_mapped(const NodeMap *map, const Node *key) {
    return map && key->id < map->capacity ? map->nodes[key->id] : NULL;
}

void hn_map_node(Builder *b, NodeMap *map, const Node *key, Node *value) {
    if (key->id >= map->capacity) {
        size_t capacity = b->node_count + b->node_count / 2;
        Node **nodes = NEW_ARRAY(b->c, Node *, capacity);
        if (map->capacity) memcpy(nodes, map->nodes, map->capacity * sizeof(Node *));
        *map = (NodeMap){nodes, capacity};
    }
    map->nodes[key->id] = value;
}

typedef struct {
    Node *node;
    uint32_t next_edge, lowest;
    bool loops;  // has an edge to itself
} Frame;

// A node's `slot` is its place on the stack of open nodes, until it is ordered.
enum { ORDERED = UINT32_MAX };

typedef struct {
    Builder *b;
    const NodeMap *bindings;
    LIST(Frame) frames;
    Nodes open, done;
    LIST(uint32_t) scan;
    uint32_t scan_count;
} Search;

static Node *edge(const Search *s, const Node *node, size_t k) {
    Node *bound = hn_mapped(s->bindings, node);
    if (bound) return k == 0 ? bound : NULL;
    return k < node->arity ? node->in[k] : NULL;
}

static void enter(Search *s, Node *node) {
    node->visit = s->b->visit;
    node->slot = (uint32_t)s->open.count;
    PUSH(s->b->c, s->open, node);
    PUSH(s->b->c, s->frames, (Frame){.node = node, .lowest = node->slot});
}

static int by_id(const void *x, const void *y) {
    return (int)(*(Node *const *)x)->id - (int)(*(Node *const *)y)->id;
}

static void close_component(Search *s, size_t first, bool loops) {
    size_t count = s->open.count - first;
    uint32_t scan = count > 1 || loops ? ++s->scan_count : 0;
    if (count > 1) qsort(s->open.items + first, count, sizeof(Node *), by_id);
    for (size_t i = first; i < s->open.count; i++) {
        s->open.items[i]->slot = ORDERED;
        PUSH(s->b->c, s->done, s->open.items[i]);
        PUSH(s->b->c, s->scan, scan);
    }
    s->open.count = first;
}

static void search_from(Search *s, Node *root) {
    enter(s, root);
    while (s->frames.count) {
        Frame *top = &s->frames.items[s->frames.count - 1];
        Node *next = edge(s, top->node, top->next_edge++);
        if (next && next->visit != s->b->visit) {
            enter(s, next);
        } else if (next) {
            top->loops |= next == top->node;
            if (next->slot < top->lowest) top->lowest = next->slot;
        } else {
            s->frames.count--;
            if (top->lowest == top->node->slot)
                close_component(s, top->lowest, top->loops);
            else if (top->lowest < top[-1].lowest)
                top[-1].lowest = top->lowest;
        }
    }
}

Order hn_order(Builder *b, Node *const *roots, size_t count, const NodeMap *bindings) {
    Search s = {.b = b, .bindings = bindings};
    b->visit++;
    for (size_t i = 0; i < count; i++)
        if (roots[i]->visit != b->visit) search_from(&s, roots[i]);
    Order order = {s.done.items, s.done.count, s.scan.items, NEW_ARRAY(b->c, uint32_t, b->node_count)};
    for (size_t i = 0; i < order.count; i++) order.position[order.nodes[i]->id] = (uint32_t)i;
    return order;
}

uint32_t *hn_count_uses(Builder *b, const Order *order, Node *const *roots, size_t count) {
    uint32_t *uses = NEW_ARRAY(b->c, uint32_t, order->count);
    for (size_t i = 0; i < count; i++) uses[order->position[roots[i]->id]]++;
    for (size_t i = 0; i < order->count; i++)
        for (size_t k = 0; k < order->nodes[i]->arity; k++)
            uses[order->position[order->nodes[i]->in[k]->id]]++;
    return uses;
}
