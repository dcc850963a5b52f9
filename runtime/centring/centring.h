// Coordinates that adapt during warm-up. Draws are always reported as the model states them.
//
// An element of x ~ normal(m, s), or of another location-scale family, is held as u, where
// x = m + (s / s0)^(1 - c) (u - c m): c is 0 where the prior dominates it and 1 where the data do.
// Chains and multivariate normals are either all centred or all not, which makes two forms of the model.
// A unit vector's length gets a spread like that of its direction.
#ifndef HN_CENTRING_CENTRING_H
#define HN_CENTRING_CENTRING_H

#include "model/posterior.h"

typedef enum { FORM_STANDARDISED, FORM_CENTRED, FORM_COUNT } Form;

typedef struct {
    size_t offset, length;  // in the position
    size_t count;           // of unit vectors, or of distinct scales
    const Map *scale_of;    // by element
    size_t setting;         // where its c and then its log(s0) start, or its log widths
} Stretch;

// One form's coordinates. Its settings are one input, INPUT_CENTRING, which starts as all zeros.
struct Centring {
    LIST(Stretch) elements, spheres;
    Nodes parts;  // for each stretch of elements: m, log(s) and x - m
    size_t setting_count, element_count;
    bool *is_joint;  // by coordinate; NULL if there is only one form
};

// ---- coordinates.c ----

// Restates the unknowns that could gain by it in adaptive coordinates.
void hn_centre(Posterior *p, Form form);
// The standard deviation of a unit vector's log length, when its setting is 0.
double hn_widest_shell(size_t dimension);

// ---- adapt.c ----

typedef struct {
    Posterior *posterior;
    Density density;
    const Program *draw;
    const Program *parts;   // see Centring.parts
    const Program *change;  // a position in the other form
} CompiledForm;

void hn_compile_adaptation(CompiledForm *form, Posterior *other);

typedef struct {
    DensityMachine density;
    Machine *draw, *parts, *change;
} FormMachines;

// A workspace's coordinates.
typedef struct {
    const CompiledForm *forms;
    FormMachines machines[FORM_COUNT], *now;
    double *state;  // the settings, and then the form
    Arena scratch;
    double *chosen, *gradient;
    void *moments;
} Coordinator;

// Close it even if this fails.
bool hn_open_coordinator(Coordinator *co, const CompiledForm *forms, hunch_error *error);
void hn_close_coordinator(Coordinator *co);
void hn_load_coordinates(Coordinator *co, const double *state);
// See Target.reparameterise.
bool hn_adapt_coordinates(Coordinator *co, size_t count, double *positions, double *gradients);
// Gives each unit vector of a start the length 1.
void hn_normalise_start(const Centring *centring, double *position);

#endif
