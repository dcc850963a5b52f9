// show_inputs [--time] DECLARATIONS FILE...: prints the inputs as JSON, or what reading and writing them
// cost.
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>

#include "declare.h"

static double cpu_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

static bool show(Trial *trial, const char *declarations, const hunch_data *data, bool timed) {
    double start = cpu_seconds();
    if (!try_reading(trial, declarations, data)) return false;
    double middle = cpu_seconds();
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    char *json = timed ? hn_inputs_json(trial->inputs, trial->count, &trial->error) : values_as_json(trial);
    if (!json) return false;
    if (timed)
        printf("{\"read_seconds\": %g, \"peak_bytes\": %ld, \"write_seconds\": %g}\n", middle - start,
               usage.ru_maxrss * 1024, cpu_seconds() - middle);
    else
        fputs(json, stdout);
    free(json);
    return true;
}

int main(int count, char **words) {
    bool timed = count > 1 && strcmp(words[1], "--time") == 0;
    if (count < 2 + timed) return 2;
    Trial trial = {0};
    hunch_data *data = hunch_data_new(&trial.error);
    bool done = data;
    for (int i = 2 + timed; done && i < count; i++) done = hunch_data_add_file(data, words[i], &trial.error);
    done = done && show(&trial, words[1 + timed], data, timed);
    if (!done) fprintf(stderr, "%s\n", trial.error.message);
    hunch_data_free(data);
    hn_arena_free(&trial.arena);
    return !done;
}
