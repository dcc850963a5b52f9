// Chooses coordinates from a window of warm-up draws. A coordinate suits a diagonal metric as well as it
// can when var(u) var(dlogp/du) is 1, and a funnel makes that large (Seyboldt et al., arXiv 2603.18845).
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "centring/centring.h"

// c is one of 0, 1/4, ..., 1, and is judged on at most MOST_DRAWS of the window's draws.
enum { CHOICES = 5, MOST_DRAWS = 128, LOCATION = 0, LOG_SCALE, DEVIATION, PARTS };

// A change must beat the present choice by this factor, so that noise does not unsettle warm-up.
static const double margin = 1.15;

// Sums for a variance, taken about the first value.
typedef struct {
    double first, sum, squares;
} Moments;

static void observe(Moments *m, size_t index, double x) {
    if (index == 0) *m = (Moments){x, 0, 0};
    m->sum += x - m->first, m->squares += (x - m->first) * (x - m->first);
}

static double variance(const Moments *m, size_t count) {
    return (m->squares - m->sum * m->sum / (double)count) / (double)count;
}

typedef struct {
    size_t count, dimension, step;
    double *positions, *gradients;
} Draws;

static size_t judged(const Draws *d) { return (d->count + d->step - 1) / d->step; }

static const Centring *centring_of(const Coordinator *co) { return co->forms->posterior->centring; }

static size_t form_count(const Coordinator *co) {
    return centring_of(co) && centring_of(co)->is_joint ? FORM_COUNT : 1;
}

void hn_compile_adaptation(CompiledForm *form, Posterior *other) {
    Posterior *p = form->posterior;
    Builder *b = &p->job->b;
    Nodes parts = p->centring->parts;
    hn_rebuild(b, parts.items, parts.count, &p->values, NULL, NULL);
    if (parts.count) form->parts = hn_compile(b, parts.items, parts.count);
    if (!other) return;
    Node **stretches = NEW_ARRAY(b->c, Node *, other->sampled.count);
    for (size_t i = 0; i < other->sampled.count; i++) {
        const Coordinates *at = &other->sampled.items[i];
        bool changes = at->length && p->centring->is_joint[at->offset];
        stretches[i] =
            changes ? hn_free_coordinates(other, at) : hn_slice(b, p->position, at->offset, at->length);
    }
    Node *position = hn_concat(b, stretches, other->sampled.count);
    hn_rebuild(b, &position, 1, &p->values, NULL, NULL);
    form->change = hn_compile(b, &position, 1);
}

static bool open_form(FormMachines *machines, const CompiledForm *form, hunch_error *error) {
    return hn_open_density(&machines->density, &form->density, error) &&
           (machines->draw = hn_machine_new(form->draw, error)) &&
           (!form->parts || (machines->parts = hn_machine_new(form->parts, error))) &&
           (!form->change || (machines->change = hn_machine_new(form->change, error)));
}

bool hn_open_coordinator(Coordinator *co, const CompiledForm *forms, hunch_error *error) {
    *co = (Coordinator){.forms = forms};
    co->now = co->machines;
    for (size_t i = 0; i < form_count(co); i++)
        if (!open_form(&co->machines[i], &forms[i], error)) return false;
    const Centring *centring = centring_of(co);
    if (!centring) return true;
    size_t dimension = forms->posterior->dimension,
           moments = 2 * (CHOICES * centring->element_count + dimension);
    co->state = hn_arena_take(&co->scratch, (centring->setting_count + 1) * sizeof(double));
    co->chosen = hn_arena_take(&co->scratch, (centring->setting_count + 1) * sizeof(double));
    co->moments = hn_arena_take(&co->scratch, moments * sizeof(Moments));
    co->gradient = hn_arena_take(&co->scratch, dimension * sizeof(double));
    return (co->state && co->chosen && co->moments && co->gradient) || hn_no_memory(error);
}

void hn_close_coordinator(Coordinator *co) {
    for (FormMachines *machines = co->machines; machines < co->machines + FORM_COUNT; machines++) {
        hn_close_density(&machines->density);
        hn_machine_free(machines->draw), hn_machine_free(machines->parts), hn_machine_free(machines->change);
    }
    hn_arena_free(&co->scratch);
}

void hn_load_coordinates(Coordinator *co, const double *state) {
    size_t count = centring_of(co)->setting_count;
    memmove(co->state, state, (count + 1) * sizeof *state);
    co->now = &co->machines[form_count(co) > 1 && state[count] != 0];
    for (FormMachines *machines = co->machines; machines < co->machines + form_count(co); machines++) {
        hn_set_density_input(&machines->density, INPUT_CENTRING, state);
        hn_set_input(machines->draw, INPUT_CENTRING, state);
        if (machines->parts) hn_set_input(machines->parts, INPUT_CENTRING, state);
        if (machines->change) hn_set_input(machines->change, INPUT_CENTRING, state);
    }
}

static void run_at(Machine *machine, const double *position) {
    hn_set_input(machine, INPUT_POSITION, position);
    hn_machine_run(machine, NULL);
}

// ---- Elements ----

static const double *part(const Coordinator *co, size_t stretch, size_t which) {
    return hn_output(co->now->parts, PARTS * stretch + which);
}

static void choose_typical_scales(Coordinator *co, const Draws *d) {
    const Centring *centring = centring_of(co);
    for (size_t draw = 0; draw < d->count; draw += d->step) {
        run_at(co->now->parts, d->positions + draw * d->dimension);
        for (size_t k = 0; k < centring->elements.count; k++) {
            const Stretch *s = &centring->elements.items[k];
            double *log_s0 = co->chosen + s->setting + s->length;
            for (size_t j = 0; j < s->count; j++)
                log_s0[j] = (draw ? log_s0[j] : 0) + part(co, k, LOG_SCALE)[j] / (double)judged(d);
        }
    }
}

// Adds what each element's coordinate and gradient would have been at each c.
static void observe_stretch(const Coordinator *co, size_t k, const double *gradient, size_t index,
                            Moments *moments) {
    const Stretch *s = &centring_of(co)->elements.items[k];
    const double *m = part(co, k, LOCATION), *log_s = part(co, k, LOG_SCALE),
                 *deviation = part(co, k, DEVIATION);
    const double *c = co->state + s->setting, *log_s0 = c + s->length,
                 *new_log_s0 = co->chosen + s->setting + s->length;
    double stretches[CHOICES], shrinks[CHOICES], old_shrinks[CHOICES];
    for (size_t i = 0, last = SIZE_MAX; i < s->length; i++) {
        size_t j = hn_map_at(s->scale_of, i);
        if (j != last) {
            double step = exp((log_s[j] - new_log_s0[j]) / (CHOICES - 1)),
                   old_step = exp((log_s0[j] - log_s[j]) / (CHOICES - 1));
            stretches[CHOICES - 1] = shrinks[CHOICES - 1] = old_shrinks[CHOICES - 1] = 1;
            for (size_t q = CHOICES - 1; q-- > 0;)
                stretches[q] = stretches[q + 1] * step, shrinks[q] = 1 / stretches[q],
                old_shrinks[q] = old_shrinks[q + 1] * old_step;
            last = j;
        }
        double slope = gradient ? gradient[s->offset + i] *
                                      old_shrinks[(size_t)fmin(fmax(c[i], 0) * (CHOICES - 1), CHOICES - 1)]
                                : 0;
        for (size_t q = 0; q < CHOICES; q++, moments += 2) {
            observe(&moments[0], index, (double)q / (CHOICES - 1) * m[i] + deviation[i] * shrinks[q]);
            observe(&moments[1], index, slope * stretches[q]);
        }
    }
}

// With no gradients, the best c is the one under which u is most like an independent normal.
static bool choose_for_element(const Moments *moments, const Draws *d, double log_s0, double *c) {
    double costs[CHOICES];
    size_t best = 0, present = (size_t)fmin(fmax(*c, 0) * (CHOICES - 1), CHOICES - 1);
    for (size_t q = 0; q < CHOICES; q++) {
        costs[q] = variance(&moments[2 * q], judged(d)) *
                   (d->gradients ? variance(&moments[2 * q + 1], judged(d)) : 1);
        if (costs[q] < costs[best]) best = q;
    }
    // Where the scale is well known, c barely matters to one element, but over all of them it decides how
    // fast the scale mixes. Ties go to the data's share of the precision, at which u's spread ignores the
    // scale.
    double least = costs[best], share = *c;
    if (d->gradients) share = fmax(1 - exp(-2 * log_s0) / variance(&moments[1], judged(d)), 0);
    double wanted = share * (CHOICES - 1);
    if (!(least * margin < costs[present]) && !(fabs((double)present - wanted) > 0.75)) return false;
    for (size_t q = 0; q < CHOICES && d->gradients; q++)
        if (costs[q] <= least * margin && fabs((double)q - wanted) < fabs((double)best - wanted)) best = q;
    if (best == present) return false;
    *c = (double)best / (CHOICES - 1);
    return true;
}

static bool choose_centring(Coordinator *co, const Draws *d) {
    const Centring *centring = centring_of(co);
    bool changed = false;
    choose_typical_scales(co, d);
    for (size_t draw = 0; draw < d->count; draw += d->step) {
        Moments *moments = co->moments;
        run_at(co->now->parts, d->positions + draw * d->dimension);
        for (size_t k = 0; k < centring->elements.count;
             moments += 2 * CHOICES * centring->elements.items[k++].length)
            observe_stretch(co, k, d->gradients ? d->gradients + draw * d->dimension : NULL, draw, moments);
    }
    const Moments *moments = co->moments;
    for (const Stretch *s = centring->elements.items; s < centring->elements.items + centring->elements.count;
         s++)
        for (size_t i = 0; i < s->length; i++, moments += 2 * CHOICES)
            changed |=
                choose_for_element(moments, d, co->chosen[s->setting + s->length + hn_map_at(s->scale_of, i)],
                                   &co->chosen[s->setting + i]);
    return changed;
}

static void remap_elements(const Coordinator *co, double *position) {
    const Centring *centring = centring_of(co);
    run_at(co->now->parts, position);
    for (size_t k = 0; k < centring->elements.count; k++) {
        const Stretch *s = &centring->elements.items[k];
        const double *m = part(co, k, LOCATION), *log_s = part(co, k, LOG_SCALE),
                     *deviation = part(co, k, DEVIATION);
        const double *c = co->chosen + s->setting, *log_s0 = c + s->length;
        for (size_t i = 0; i < s->length; i++) {
            size_t j = hn_map_at(s->scale_of, i);
            position[s->offset + i] =
                c[i] * m[i] +
                (c[i] == 1 ? deviation[i] : deviation[i] * exp((c[i] - 1) * (log_s[j] - log_s0[j])));
        }
    }
}

// ---- Unit vectors ----

static double length_of(const Stretch *s, size_t vector, const double *position) {
    double squares = 0;
    for (size_t i = vector; i < s->length; i += s->count)
        squares += position[s->offset + i] * position[s->offset + i];
    return sqrt(squares);
}

static void raise_length(const Stretch *s, size_t vector, double power, double *position) {
    double factor = pow(length_of(s, vector, position), power - 1);
    for (size_t i = vector; i < s->length; i += s->count) position[s->offset + i] *= factor;
}

void hn_normalise_start(const Centring *centring, double *position) {
    for (size_t k = 0; k < centring->spheres.count; k++)
        for (size_t vector = 0; vector < centring->spheres.items[k].count; vector++)
            raise_length(&centring->spheres.items[k], vector, 0, position);
}

// The width at which the shell is as thick as the direction is uncertain.
static bool choose_width(Coordinator *co, const Draws *d, const Stretch *s, size_t vector) {
    size_t dimension = s->length / s->count;
    for (size_t draw = 0; draw < d->count; draw += d->step) {
        const double *position = d->positions + draw * d->dimension;
        double inverse_length = 1 / length_of(s, vector, position);
        for (size_t j = 0; j < dimension; j++)
            observe((Moments *)co->moments + j, draw,
                    position[s->offset + vector + j * s->count] * inverse_length);
    }
    double spread = 0;
    for (size_t j = 0; j < dimension; j++) spread += variance((Moments *)co->moments + j, judged(d));
    double *setting = &co->chosen[s->setting + vector],
           wanted = log(sqrt(spread / (double)(dimension - 1)) / hn_widest_shell(dimension));
    wanted = fmin(0, fmax(wanted, *setting - 3));
    if (!(spread > 0) || fabs(wanted - *setting) < 0.3) return false;
    for (size_t draw = 0; draw < d->count; draw++)
        raise_length(s, vector, exp(wanted - *setting), d->positions + draw * d->dimension);
    *setting = wanted;
    return true;
}

// ---- Forms ----

// The mean log cost of the joint coordinates, plus that of the rest, which are few but set the pace.
static double cost_of_form(Coordinator *co, const Draws *d, bool of_other) {
    Moments *moments = co->moments;
    FormMachines *other = &co->machines[co->now == co->machines];
    for (size_t draw = 0; draw < d->count; draw += d->step) {
        const double *position = d->positions + draw * d->dimension,
                     *gradient = d->gradients + draw * d->dimension;
        if (of_other) {
            run_at(co->now->change, position);
            position = hn_output(co->now->change, 0), gradient = co->gradient;
            if (!isfinite(hn_run_density(&other->density, position, co->gradient))) return INFINITY;
        }
        for (size_t i = 0; i < d->dimension; i++)
            observe(&moments[2 * i], draw, position[i]), observe(&moments[2 * i + 1], draw, gradient[i]);
    }
    double totals[2] = {0}, counts[2] = {0};
    for (size_t i = 0; i < d->dimension; i++) {
        bool is_joint = centring_of(co)->is_joint[i];
        totals[is_joint] +=
            log(variance(&moments[2 * i], judged(d)) * variance(&moments[2 * i + 1], judged(d))),
            counts[is_joint]++;
    }
    return totals[0] / fmax(counts[0], 1) + totals[1] / counts[1];
}

static void refresh_gradients(Coordinator *co, const Draws *d) {
    for (size_t at = 0; d->gradients && at < d->count * d->dimension; at += d->dimension)
        hn_run_density(&co->now->density, d->positions + at, d->gradients + at);
}

static bool choose_form(Coordinator *co, const Draws *d) {
    if (!(cost_of_form(co, d, true) + 2 * log(margin) < cost_of_form(co, d, false))) return false;
    for (size_t at = 0; at < d->count * d->dimension; at += d->dimension) {
        run_at(co->now->change, d->positions + at);
        memcpy(d->positions + at, hn_output(co->now->change, 0), d->dimension * sizeof(double));
    }
    co->state[centring_of(co)->setting_count] = co->now == co->machines;
    hn_load_coordinates(co, co->state);
    refresh_gradients(co, d);
    return true;
}

bool hn_adapt_coordinates(Coordinator *co, size_t count, double *positions, double *gradients) {
    const Centring *centring = centring_of(co);
    Draws d = {count, co->forms->posterior->dimension, (count + MOST_DRAWS - 1) / MOST_DRAWS, positions,
               gradients};
    if (count < 8) return false;
    size_t bytes = (centring->setting_count + 1) * sizeof(double);
    memcpy(co->chosen, co->state, bytes);
    bool changed = centring->elements.count && choose_centring(co, &d);
    if (!changed) memcpy(co->chosen, co->state, bytes);
    for (size_t draw = 0; changed && draw < count; draw++) remap_elements(co, positions + draw * d.dimension);
    for (const Stretch *s = centring->spheres.items; s < centring->spheres.items + centring->spheres.count;
         s++)
        for (size_t vector = 0; vector < s->count; vector++) changed |= choose_width(co, &d, s, vector);
    if (changed) {
        hn_load_coordinates(co, co->chosen);
        refresh_gradients(co, &d);
    }
    return (centring->is_joint && gradients && choose_form(co, &d)) || changed;
}
