// Times a fit and a gradient through the C API, for embedding.py. Prints median microseconds.
#include <hunch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { REPEATS = 101, CALLS = 1000 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *times) {
    qsort(times, REPEATS, sizeof *times, compare);
    return times[REPEATS / 2];
}

static hunch_error error;

static void *need(void *result) {
    if (result) return result;
    fprintf(stderr, "%s\n", error.message);
    exit(1);
}

static hunch_model *compile(const char *text, const char *json) {
    hunch_data *data = need(hunch_data_new(&error));
    need(hunch_data_add_text(data, "data", json, strlen(json), &error) ? data : NULL);
    hunch_model *model = need(hunch_model_compile("model", text, strlen(text), data, NULL, &error));
    hunch_data_free(data);
    return model;
}

static double time_fit(const char *text, const char *json, hunch_sample_options options) {
    double times[REPEATS];
    for (options.seed = 0; options.seed < REPEATS; options.seed++) {
        double start = now();
        hunch_model *model = compile(text, json);
        hunch_fit_free(need(hunch_sample(model, &options, &error)));
        hunch_model_free(model);
        times[options.seed] = now() - start;
    }
    return median(times);
}

static double time_gradient(const hunch_model *model) {
    hunch_workspace *work = need(hunch_workspace_new(model, &error));
    size_t dimension = hunch_workspace_layout(work)->dimension;
    double times[REPEATS], *position = need(calloc(2 * dimension + 1, sizeof *position));
    for (size_t i = 0; i < REPEATS; i++) {
        double start = now();
        for (int call = 0; call < CALLS; call++) {
            position[0] = call * 1e-4;
            hunch_log_density(work, position, position + dimension);
        }
        times[i] = (now() - start) / CALLS;
    }
    free(position);
    hunch_workspace_free(work);
    return median(times);
}

int main(int count, char **words) {
    if (count != 6) return fputs("usage: embedding MODEL_TEXT DATA_JSON METHOD CHAINS DRAWS\n", stderr), 2;
    hunch_sample_options options = {
        .method = words[3], .chains = strtoul(words[4], NULL, 10), .draws = strtoul(words[5], NULL, 10)};
    hunch_model *model = compile(words[1], words[2]);
    printf("%.1f %.4f\n", time_fit(words[1], words[2], options), time_gradient(model));
    hunch_model_free(model);
    return 0;
}
