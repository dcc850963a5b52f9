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
        treatments[i] = law->event.rank                              ? MULTIVARIATE
                        : order.scan[hn_position(&order, leaves[i])] ? CHAIN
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

static void standardise(Posterior *p, Coordinates *at) {
    Elaborator *e = p->job->e;
    const Law *law = at->factor->law;
    Tensor u = coordinates_of(p, at, law->event), root = scale(law),
           deviation = hn_op2(e, OP_SUB, unbounded_value(e, at->factor), location(law));
    if (law->event.rank) root = LIBRARY(e, hn_law_is(law, "multi_normal") ? "_root_of" : "_lower_part", root);
    Tensor value = LIBRARY(e, "_shifted_and_scaled", location(law), root, u);
    restate(p, at, value.node, standard_density(e, &p->job->c, law, u),
            LIBRARY(e, "_unscaled", root, deviation).node);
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

static size_t settings_needed(const Coordinates *at, Treatment treatment) {
    const Law *law = at->factor->law;
    return treatment == SPHERE       ? law->domain->size
           : treatment == BY_ELEMENT ? at->length + scale(law).node->length
                                     : 0;
}

void hn_centre(Posterior *p, Form form) {
    Job *job = p->job;
    const Treatment *treatments = choose_treatments(p);
    Centring *centring = NEW(&job->c, Centring);
    for (size_t i = 0; i < p->sampled.count; i++)
        centring->setting_count += settings_needed(&p->sampled.items[i], treatments[i]);
    Node *settings = hn_input(&job->b, INPUT_CENTRING, centring->setting_count, true);
    for (size_t i = 0, setting = 0; i < p->sampled.count;
         setting += settings_needed(&p->sampled.items[i], treatments[i]), i++) {
        Coordinates *at = &p->sampled.items[i];
        if (treatments[i] == AS_STATED) continue;
        p->centring = centring;
        if (treatments[i] == SPHERE) {
            adapt_shell(p, at, centring, settings, setting);
            continue;
        }
        hn_note(job, "'%s' is centred or not, %s, as warm-up finds best", at->factor->variable->name,
                treatments[i] == BY_ELEMENT ? "element by element" : "as a whole");
        if (treatments[i] == BY_ELEMENT) {
            centre_by_element(p, at, centring, settings, setting);
            continue;
        }
        if (!centring->is_joint) centring->is_joint = NEW_ARRAY(&job->c, bool, p->dimension);
        for (size_t k = 0; k < at->length; k++) centring->is_joint[at->offset + k] = true;
        if (form == FORM_STANDARDISED) standardise(p, at);
    }
}
