// Whichever allocation fails, a call on a fit gives the right answer or says that memory ran out.
#include "fixture.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "report/recorder.h"

static long allocations_left = -1;
static hunch_error error;

static bool is_refused(void) {
    bool refused = allocations_left >= 0 && allocations_left-- == 0;
    if (refused) errno = ENOMEM;
    return refused;
}

#define WRAP(type, name, refusal, parameters, arguments)     \
    type real_##name parameters __asm__("__real_" #name);    \
    type failing_##name parameters __asm__("__wrap_" #name); \
    type failing_##name parameters { return is_refused() ? (refusal) : real_##name arguments; }

WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, reallocarray, NULL, (void *memory, size_t count, size_t size), (memory, count, size))
WRAP(int, posix_memalign, ENOMEM, (void **memory, size_t alignment, size_t size), (memory, alignment, size))

static char *text_of(hunch_fit *fit, bool as_json) {
    char *text = fit ? hunch_fit_text(fit, as_json, &error) : NULL;
    hunch_fit_free(fit);
    return text;
}

static bool stop_early(void *user, const hunch_fit *fit, size_t chain, size_t draw, const double *row) {
    (void)user, (void)fit, (void)chain, (void)row;
    return draw < 10;
}

static char *sample_stop_and_resume(void) {
    hunch_sample_options options = {
        .chains = 2, .draws = 30, .warmup = 20, .output = "fit", .force = true, .on_draw = stop_early};
    hunch_fit *part = sample_toy(options, 100000000, &error);
    if (!part) return NULL;
    hunch_fit_free(part);
    return text_of(sample_toy((hunch_sample_options){.output = "fit", .resume = true}, 100000000, &error),
                   false);
}

static char *load_and_save(void) {
    hunch_fit *fit = hunch_fit_load((const char *[]){"fit"}, 1, &error);
    if (fit && hunch_fit_summarise(fit, 0, 0, &error) && hn_fit_save(fit, &toy_recipe, "copy", true, &error))
        return text_of(fit, true);
    hunch_fit_free(fit);
    return NULL;
}

static void fail_each_allocation(char *(*job)(void)) {
    char *want = job();
    assert_non_null(want);
    long refusals = 0;
    for (long n = 0; allocations_left < 0; n++) {
        allocations_left = n;
        error.status = HUNCH_OK;
        char *got = job();
        if (got ? strcmp(got, want) != 0 : error.status != HUNCH_NO_MEMORY)
            fail_msg("allocation %ld: %s", n, got ? got : error.message);
        refusals += !got;
        free(got);
    }
    allocations_left = -1;
    assert_true(refusals > 10);
    free(want);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    fail_each_allocation(sample_stop_and_resume);
    fail_each_allocation(load_and_save);
}

int main(void) {
    const struct CMUnitTest tests[] = {test_in_folder(any_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
