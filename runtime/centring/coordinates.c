// Chooses which unknowns get adaptive coordinates, and writes their values and densities in them.
#include <math.h>
#include <string.h>

#include "centring/centring.h"

typedef enum { AS_STATED, BY_ELEMENT, CHAIN, MULTIVARIATE, SPHERE } Treatment;

// Which argument is the location, with the scale after it; or -1.
static int location_of(const Law *law) {
    static const char *const families[] = {"normal",   "lognormal", "cauchy",       "double_exponential",
                                           "logistic", "gumbel",    "multi_normal", "multi_normal_cholesky"};
    for (size_t i = 0; i < HN_COUNT(families); i++)
        if (hn_law_is(law, families[i])) return 0;
    return hn_law_is(law, "student_t") ? 1 : -1;
}

static bool could_centre(const Factor *factor) {
    const Law *law = factor->law;
    return !factor->is_absorbed && !factor->ordered && !law->truncated && !law->censored &&
           location_of(law) >= 0;
}

static Tensor location(const Law *law) { return law->arguments[location_of(law)]; }

static Tensor scale(const Law *law) { return law->arguments[location_of(law) + 1]; }

// A chain is an unknown whose location or scale depends on its own earlier elements.
static Treatment *choose_treatments(Posterior *p) {
    Builder *b = &p->job->b;
    NodeMap parents = {0};
    Node **leaves = NEW_ARRAY(b->c, Node *, p->sampled.count);
    for (size_t i = 0; i < p->sampled.count; i++) {
        const Factor *factor = p->sampled.items[i].factor;
        leaves[i] = factor->value.node;
        if (could_centre(factor))
            hn_map_node(b, &parents, leaves[i],
                        hn_add(b, hn_sum(b, location(factor->law).node), hn_sum(b, scale(factor->law).node)));
    }
    Order order = hn_order(b, leaves, p->sampled.count, &parents);
    Treatment *treatments = NEW_ARRAY(b->c, Treatment, p->sampled.count);
    for (size_t i = 0; i < p->sampled.count; i++) {
        const Law *law = p->sampled.items[i].factor->law;
        if (law->support == SUPPORT_SPHERE || law->support == SUPPORT_CIRCLE) treatments[i] = SPHERE;
        if (!could_centre(p->sampled.items[i].factor) || hn_is_constant(scale(law).node)) continue;
        if (!p->sampled.items[i].length) continue;
        treatments[i] = order.scan[hn_position(&order, leaves[i])] ? CHAIN
                        : law->event.rank                          ? MULTIVARIATE
                                                                   : BY_ELEMENT;
    }
    return treatments;
}

// Of z, if the law had location 0 and scale 1. The checks on its real arguments stay.
static Node *standard_density(Elaborator *e, Context *c, const Law *law, Tensor z) {
    if (law->event.rank || hn_law_is(law, "normal") || hn_law_is(law, "lognormal"))
        return hn_lift(e, hn_with_requirements(e, law, LIBRARY(e, "_log_standard_normal", z)), law->domain)
            .node;
    Law standard = *law;
    standard.arguments = hn_copy(c, law->arguments, law->distribution->parameters.count, sizeof(Tensor));
    standard.arguments[location_of(law)] = hn_real_value(e, 0),
    standard.arguments[location_of(law) + 1] = hn_real_value(e, 1);
    return hn_lift(e, hn_log_density(e, &standard, z), law->domain).node;
}

// `density` is that of the coordinates, and so needs no Jacobian.
static void restate(Posterior *p, Coordinates *at, Node *value, Node *density, Node *free) {
    Builder *b = &p->job->b;
    hn_map_node(b, &p->values, at->factor->value.node,
                hn_law_is(at->factor->law, "lognormal") ? hn_unary(b, OP_EXP, value) : value);
    at->log_density = density, at->log_jacobian = hn_number(b, 0), at->free = free;
}

static Tensor coordinates_of(Posterior *p, const Coordinates *at, Shape shape) {
    return hn_tensor(p->job->e, hn_slice(&p->job->b, p->position, at->offset, at->length),
                     at->factor->law->domain, shape);
}

static Tensor unbounded_value(Elaborator *e, const Factor *factor) {
    return hn_law_is(factor->law, "lognormal") ? hn_op1(e, OP_LOG, factor->value) : factor->value;
}

// A scale, or a lower triangular matrix.
static Tensor root_of(Elaborator *e, const Law *law) {
    if (!law->event.rank) return scale(law);
    return LIBRARY(e, hn_law_is(law, "multi_normal") ? "_root_of" : "_lower_part", scale(law));
}

static void standardise(Posterior *p, Coordinates *at) {
    Elaborator *e = p->job->e;
    const Law *law = at->factor->law;
    Tensor u = coordinates_of(p, at, law->event), root = root_of(e, law),
           deviation = hn_op2(e, OP_SUB, unbounded_value(e, at->factor), location(law));
    Tensor value = hn_op2(e, OP_ADD, location(law), LIBRARY(e, "_scaled", root, u));
    restate(p, at, value.node, standard_density(e, &p->job->c, law, u),
            LIBRARY(e, "_unscaled", root, deviation).node);
}

// The coordinates of the unknowns that `children` read, among those that `fixed` holds by their leaves'
// indices. Each will be paired with `length` elements.
static const Map *find_neighbours(Posterior *p, const Factors *children, const Coordinates *const *fixed,
                                  size_t length) {
    enum { MOST_NEIGHBOURS = 32, MOST_PAIRS = 1 << 17 };
    Builder *b = &p->job->b;
    int32_t neighbours[MOST_NEIGHBOURS];
    size_t count = 0;
    Node *total = hn_total_density(p->job, children);
    Order order = hn_order(b, &total, 1, NULL);
    for (size_t i = 0; i < order.count; i++) {
        const Coordinates *at = order.nodes[i]->op == OP_LEAF ? fixed[order.nodes[i]->index] : NULL;
        if (!at || count + at->length > MOST_NEIGHBOURS || (count + at->length) * length > MOST_PAIRS)
            continue;
        for (size_t k = 0; k < at->length; k++) neighbours[count++] = (int32_t)(at->offset + k);
    }
    return hn_map_of_list(b, neighbours, count, p->dimension);
}

// By the index among the sampled unknowns, for the multivariate normals.
static const Map **find_all_neighbours(Posterior *p, const Treatment *treatments) {
    Context *c = &p->job->c;
    const Map **neighbours = NEW_ARRAY(c, const Map *, p->sampled.count);
    const Coordinates **fixed = NEW_ARRAY(c, const Coordinates *, p->job->graph->factors.count);
    const Factors *children = NULL;
    for (size_t i = 0; i < p->sampled.count; i++)
        if (treatments[i] == AS_STATED)
            fixed[p->sampled.items[i].factor->value.node->index] = &p->sampled.items[i];
    for (size_t i = 0; i < p->sampled.count; i++) {
        if (treatments[i] != MULTIVARIATE) continue;
        if (!children) children = hn_find_children(p->job, &p->kept);
        neighbours[i] = find_neighbours(p, &children[p->sampled.items[i].factor->value.node->index], fixed,
                                        p->sampled.items[i].length);
    }
    return neighbours;
}

// A Cholesky factor that takes neighbouring points in turn swings about as a length scale changes, and one
// that takes them scattered does not. After the two ends, steps of the golden ratio scatter a line or a grid.
static const Map *scattered_order(Builder *b, size_t n) {
    int32_t *order = hn_new_table(b, n);
    bool *is_taken = NEW_ARRAY(b->c, bool, n);
    order[0] = (int32_t)n - 1, is_taken[n - 1] = true;
    for (size_t step = 0, found = 1; found < n; step++) {
        size_t at = (size_t)(fmod((double)step * 0.6180339887498949, 1) * (double)n);
        if (!is_taken[at]) is_taken[at] = true, order[found++] = (int32_t)at;
    }
    return hn_map_from_table(b, order, n, n);
}

static const Map *inverse_order(Builder *b, const Map *order) {
    int32_t *places = hn_new_table(b, order->length);
    for (size_t i = 0; i < order->length; i++) places[hn_map_at(order, i)] = (int32_t)i;
    return hn_map_from_table(b, places, order->length, order->length);
}

// The elements of each pass, in that order.
static Tensor reordered(Builder *b, Tensor x, const Map *order) {
    x.node = hn_reorder(b, x.node, hn_map_product(b, hn_map_identity(b, x.domain->size), order));
    return (Tensor){x.node, x.domain, .shape = x.shape};
}

static void condition(Posterior *p, Coordinates *at, const Vectors *v, Node *settings) {
    Builder *b = &p->job->b;
    Elaborator *e = p->job->e;
    const Law *law = at->factor->law;
    size_t n = law->event.sizes[0];
    bool scatters = n > MOST_UNROLLED_ORDER && hn_law_is(law, "multi_normal");
    const Map *order = scatters ? scattered_order(b, n) : hn_map_identity(b, n);
    Tensor L = scatters ? LIBRARY(e, "_root_of", reordered(b, scale(law), hn_map_product(b, order, order)))
                        : root_of(e, law);
    // The floor, which no likelihood is near, spares a division by 0.
    Node *precision = hn_add(b, hn_slice(b, settings, v->w, v->length), hn_number(b, 1e-60));
    Node *shift =
        hn_matmul(b, hn_slice(b, settings, v->B, v->length * v->neighbours->length),
                  hn_gather(b, p->position, v->neighbours),
                  (Dimensions){1, (uint32_t)v->length, 1, .inner = (uint32_t)v->neighbours->length});
    Tensor observed =
        hn_tensor(e, hn_add(b, hn_slice(b, settings, v->y, v->length), shift), law->domain, law->event);
    Tensor w = reordered(b, hn_tensor(e, precision, law->domain, law->event), order);
    Tensor y = reordered(b, hn_op2(e, OP_SUB, observed, location(law)), order);
    Tensor x = reordered(b, hn_op2(e, OP_SUB, at->factor->value, location(law)), order);
    Tensor u = LIBRARY(e, "_from_scores", L, w, y, coordinates_of(p, at, law->event));
    Tensor deviation = reordered(b, LIBRARY(e, "_scaled", L, u), inverse_order(b, order));
    restate(p, at, hn_op2(e, OP_ADD, location(law), deviation).node,
            hn_add(b, standard_density(e, b->c, law, u), LIBRARY(e, "_scores_jacobian", L, w).node),
            LIBRARY(e, "_to_scores", L, w, y, x).node);
}

static void centre_by_element(Posterior *p, Coordinates *at, Centring *centring, Node *settings,
                              size_t setting) {
    Builder *b = &p->job->b;
    Elaborator *e = p->job->e;
    const Law *law = at->factor->law;
    const Map *scale_of = hn_ancestry(e, law->domain, scale(law).domain);
    Node *u = coordinates_of(p, at, law->event).node, *m = hn_lift(e, location(law), law->domain).node,
         *log_s = hn_unary(b, OP_LOG, scale(law).node);
    Node *c = hn_slice(b, settings, setting, at->length),
         *log_s0 = hn_slice(b, settings, setting + at->length, log_s->length);
    Node *log_stretch =
        hn_mul(b, hn_sub(b, hn_number(b, 1), c), hn_gather(b, hn_sub(b, log_s, log_s0), scale_of));
    Node *stretch = hn_unary(b, OP_EXP, log_stretch),
         *deviation = hn_mul(b, stretch, hn_sub(b, u, hn_mul(b, c, m)));
    Tensor z =
        hn_tensor(e, hn_div(b, deviation, hn_gather(b, scale(law).node, scale_of)), law->domain, law->event);
    Node *density =
        hn_add(b, standard_density(e, b->c, law, z), hn_sub(b, log_stretch, hn_gather(b, log_s, scale_of)));
    Node *free =
        hn_add(b, hn_mul(b, c, m), hn_div(b, hn_sub(b, unbounded_value(e, at->factor).node, m), stretch));
    restate(p, at, hn_add(b, m, deviation), density, free);
    PUSH(b->c, centring->elements, (Stretch){at->offset, at->length, log_s->length, scale_of, setting});
    PUSH(b->c, centring->parts, m);
    PUSH(b->c, centring->parts, log_s);
    PUSH(b->c, centring->parts, deviation);
    centring->element_count += at->length;
}

double hn_widest_shell(size_t dimension) { return 1 / sqrt(8 + 4 * (double)dimension); }

static void adapt_shell(Posterior *p, Coordinates *at, Centring *centring, Node *settings, size_t setting) {
    Builder *b = &p->job->b;
    Elaborator *e = p->job->e;
    const Domain *domain = at->factor->law->domain;
    size_t dimension = at->length / domain->size;
    Node *log_width = hn_add(b, hn_number(b, log(hn_widest_shell(dimension))),
                             hn_slice(b, settings, setting, domain->size));
    at->log_jacobian = LIBRARY(e, "_shell_density", coordinates_of(p, at, hn_vector_shape(dimension)),
                               hn_tensor(e, log_width, domain, (Shape){0}))
                           .node;
    PUSH(b->c, centring->spheres, (Stretch){at->offset, at->length, domain->size, NULL, setting});
}

static size_t settings_needed(const Coordinates *at, Treatment treatment, const Map *neighbours) {
    const Law *law = at->factor->law;
    switch (treatment) {
    case SPHERE: return law->domain->size;
    case BY_ELEMENT: return at->length + scale(law).node->length;
    case MULTIVARIATE: return at->length * (2 + neighbours->length);
    default: return 0;
    }
}

// Marks the unknown as one that the two forms hold differently.
static void join(Posterior *p, const Coordinates *at, Centring *centring) {
    if (!centring->is_joint) centring->is_joint = NEW_ARRAY(&p->job->c, bool, p->dimension);
    for (size_t k = 0; k < at->length; k++) centring->is_joint[at->offset + k] = true;
}

void hn_centre(Posterior *p, Form form) {
    static const char *const notes[] = {
        [BY_ELEMENT] = "centred or not, element by element, as warm-up finds best",
        [CHAIN] = "centred or not, as a whole, as warm-up finds best",
        [MULTIVARIATE] = "centred in each direction as far as the data inform it",
        [SPHERE] = NULL};
    Job *job = p->job;
    const Treatment *treatments = choose_treatments(p);
    const Map **neighbours = find_all_neighbours(p, treatments);
    Centring *centring = NEW(&job->c, Centring);
    for (size_t i = 0; i < p->sampled.count; i++) {
        centring->setting_count += settings_needed(&p->sampled.items[i], treatments[i], neighbours[i]);
    }
    Node *settings = hn_input(&job->b, INPUT_CENTRING, centring->setting_count, true);
    for (size_t i = 0, setting = 0; i < p->sampled.count;
         setting += settings_needed(&p->sampled.items[i], treatments[i], neighbours[i]), i++) {
        Coordinates *at = &p->sampled.items[i];
        switch (treatments[i]) {
        case AS_STATED: continue;
        case BY_ELEMENT: centre_by_element(p, at, centring, settings, setting); break;
        case CHAIN:
            join(p, at, centring);
            if (form == FORM_STANDARDISED) standardise(p, at);
            break;
        case MULTIVARIATE:
            PUSH(&job->c, centring->vectors,
                 (Vectors){at->offset, at->length, at->factor->law->domain->size, neighbours[i], setting,
                           setting + at->length, setting + 2 * at->length});
            condition(p, at, &centring->vectors.items[centring->vectors.count - 1], settings);
            break;
        case SPHERE: adapt_shell(p, at, centring, settings, setting); break;
        }
        p->centring = centring;
        if (notes[treatments[i]])
            hn_note(job, "'%s' is %s", at->factor->variable->name, notes[treatments[i]]);
    }
}
