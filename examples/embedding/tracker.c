// A live tracker: reads noisy positions from stdin, and after each prints where the target is thought to be.
#include <hunch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char text[] = "data real seen[T]\n"
                           "position[1] ~ normal(0, 1)\n"
                           "for t in 2:T { position[t] ~ normal(position[t-1], 1) }\n"
                           "seen ~ normal(position, 1)\n";

static bool track(hunch_stream *stream, hunch_error *error) {
    for (char line[100], *end; fgets(line, sizeof line, stdin);) {
        double seen = strtod(line, &end);
        if (end == line) seen = strtod("nan", NULL);  // no sighting this time
        const hunch_fit *now = hunch_stream_step(stream, &seen, error);
        if (!now) return false;
        const hunch_summary *position = hunch_fit_summary(now, hunch_fit_variable(now, 0)->first_column);
        printf("%.3f +- %.3f%s\n", position->mean, position->sd,
               hunch_fit_about(now)->problem ? " (doubtful)" : "");
        fflush(stdout);
    }
    return true;
}

int main(void) {
    hunch_error error;
    hunch_filter_options options = {.save = "position"};
    hunch_stream *stream = hunch_stream_new("tracker", text, strlen(text), NULL, NULL, &options, &error);
    bool done = stream && track(stream, &error);
    if (!done) fprintf(stderr, "%s\n", error.message);
    hunch_stream_free(stream);
    return !done;
}
