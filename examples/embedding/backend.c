// A backend of the host's own: elliptical slice sampling.
//
// A position's prior is often a standard normal, since the compiler standardises normal unknowns. The method
// is right for any density, though: what is not that normal counts as likelihood.
#include <hunch.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const double full_turn = 6.283185307179586;

static size_t state_size(void *user, size_t dimension) {
    (void)user;
    return 2 * dimension * sizeof(double);
}

static double half_square(const double *x, size_t dimension) {
    double total = 0;
    for (size_t i = 0; i < dimension; i++) total += x[i] * x[i] / 2;
    return total;
}

static void step(hunch_transition *t) {
    size_t n = t->dimension;
    double *axis = t->state, *proposal = axis + n;
    for (size_t i = 0; i < n; i++) axis[i] = hunch_normal(t->rng);
    double level = t->log_density + half_square(t->position, n) + log(hunch_uniform(t->rng));
    double angle = full_turn * hunch_uniform(t->rng), low = angle - full_turn, high = angle;
    for (t->stats[0] = 1;; t->stats[0]++) {
        for (size_t i = 0; i < n; i++) proposal[i] = t->position[i] * cos(angle) + axis[i] * sin(angle);
        t->log_density = hunch_log_density(t->work, proposal, NULL);
        if (t->log_density + half_square(proposal, n) >= level) break;
        *(angle < 0 ? &low : &high) = angle;
        angle = low + (high - low) * hunch_uniform(t->rng);
    }
    memcpy(t->position, proposal, n * sizeof *proposal);
}

static const hunch_backend elliptical = {.name = "elliptical",
                                         .stat_count = 1,
                                         .stat_names = (const char *const[]){"tries__"},
                                         .state_size = state_size,
                                         .step = step};

static const char text[] = "data real y[N] = [1.5, -0.5, 3]\n"
                           "f[1:N] ~ normal(0, 1)\n"
                           "y ~ normal(f, 1)\n";

int main(void) {
    hunch_error error;
    hunch_model *model = hunch_model_compile("signal", text, strlen(text), NULL, NULL, &error);
    hunch_fit *fit =
        model ? hunch_sample(model, &(hunch_sample_options){.backend = &elliptical}, &error) : NULL;
    char *table = fit ? hunch_fit_text(fit, false, &error) : NULL;
    const char *trouble = table ? hunch_fit_about(fit)->problem : error.message;
    if (table) fputs(table, stdout);
    if (trouble) fprintf(stderr, "%s\n", trouble);
    hunch_free(table);
    hunch_fit_free(fit);
    hunch_model_free(model);
    return trouble != NULL;
}
