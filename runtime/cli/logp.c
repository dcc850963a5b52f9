// hunch logp: the log density and its gradient at one point, and what the sampler's gradient costs.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "cli.h"

enum { POINTS = 8, BATCHES = 31, BATCH_NANOSECONDS = 2000000 };

typedef struct {
    hunch_workspace *work;
    size_t dimension, next;
    double *points, *gradient;
} Stopwatch;

static double now_in_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

// Points that differ from the first in every coordinate, and are all possible: a failure can be quicker.
static bool scatter_points(Stopwatch *watch) {
    unsigned short state[3] = {1, 2, 3};
    for (size_t p = 1; p < POINTS; p++) {
        double *point = watch->points + p * watch->dimension;
        for (int attempt = 0;; attempt++) {
            if (attempt == 40) return false;
            for (size_t i = 0; i < watch->dimension; i++)
                point[i] = watch->points[i] + ldexp(erand48(state) - 0.5, -6 - attempt);
            if (isfinite(hunch_log_density(watch->work, point, watch->gradient))) break;
        }
    }
    return true;
}

static double time_calls(Stopwatch *watch, size_t calls) {
    double start = now_in_nanoseconds();
    for (size_t i = 0; i < calls; i++)
        hunch_log_density(watch->work, watch->points + watch->next++ % POINTS * watch->dimension,
                          watch->gradient);
    return now_in_nanoseconds() - start;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_time(Stopwatch *watch) {
    size_t calls = 1;
    while (time_calls(watch, calls) < BATCH_NANOSECONDS) calls *= 2;
    double times[BATCHES];
    for (size_t i = 0; i < BATCHES; i++) times[i] = time_calls(watch, calls) / (double)calls;
    qsort(times, BATCHES, sizeof *times, compare_doubles);
    return times[BATCHES / 2];
}

static Status time_gradient(const hunch_model *model, const hunch_data *at, double *nanoseconds) {
    hunch_error error;
    Stopwatch watch = {.work = hunch_workspace_new(model, &error)};
    if (!watch.work) return report_error(&error);
    watch.dimension = hunch_workspace_layout(watch.work)->dimension;
    watch.points = calloc(POINTS * watch.dimension + 1, sizeof(double));
    watch.gradient = calloc(watch.dimension + 1, sizeof(double));
    Status status = STATUS_DONE;
    if (!watch.points || !watch.gradient)
        status = complain(STATUS_BAD_INPUT, "out of memory");
    else if (!hunch_unconstrain(watch.work, at, watch.points, &error))
        status = report_error(&error);
    else if (!scatter_points(&watch))
        status = complain(STATUS_BAD_INPUT, "--time needs a point around which the density is above zero");
    else
        *nanoseconds = median_time(&watch);
    free(watch.points);
    free(watch.gradient);
    hunch_workspace_free(watch.work);
    return status;
}

static Status print_member(const char *before, const hunch_array *array) {
    hunch_error error;
    printf("%s\"%s\": ", before, array->name);  // a name never needs escapes
    return print_text(hunch_array_text(array, true, &error), &error);
}

static Status print_logp(const Arguments *arguments, const hunch_model *model, const hunch_data *at) {
    hunch_error error;
    double log_density, nanoseconds = 0;
    hunch_values *gradient = hunch_model_logp(model, at, &log_density, &error);
    if (!gradient) return report_error(&error);
    Status status = arguments->time ? time_gradient(model, at, &nanoseconds) : STATUS_DONE;
    if (status == STATUS_DONE) {
        status = print_member("{", &(hunch_array){.name = "log_density", .values = &log_density});
        fputs(", \"gradient\": {", stdout);
        for (size_t i = 0; status == STATUS_DONE && hunch_values_at(gradient, i); i++)
            status = print_member(i ? ", " : "", hunch_values_at(gradient, i));
        putchar('}');
        if (arguments->time) printf(", \"ns_per_gradient\": %.1f", nanoseconds);
        puts("}");
    }
    hunch_values_free(gradient);
    return status;
}

static Status run_logp(const Arguments *arguments) {
    if (!arguments->at) return complain(STATUS_BAD_USAGE, "'hunch logp' needs --at POINT.json");
    hunch_model *model;
    Status status = load_model(arguments, &model);
    if (status != STATUS_DONE) return status;
    hunch_data *at;
    status = load_values(arguments->at, &at);
    if (status == STATUS_DONE) status = print_logp(arguments, model, at);
    if (at) hunch_data_free(at);
    hunch_model_free(model);
    return status;
}

const Command logp_command = {
    "logp", "MODEL", "Print the log density and its gradient at one point, as JSON.",
    "--data --column --set --link --prior --at --ad --time --disable-pass --json", run_logp};
