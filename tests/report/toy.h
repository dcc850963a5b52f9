// A hand-written target with a variable of each kind, and folders to save its fits in.
#ifndef TESTS_REPORT_TOY_H
#define TESTS_REPORT_TOY_H

#include "tests/testing.h"

#include <stdio.h>

#include "report/sampling.h"

// The columns: level ~ normal(1e6, 0.01); effect[3] ~ normal(i, 1), labelled; an angle near pi; a unit
// vector near (0, 1); the int output `above`; and two imputed elements of y[5].
enum { TOY_STATS = 7, TOY_LEVEL = TOY_STATS, TOY_EFFECT, TOY_COLUMNS = TOY_STATS + 10 };

// A large `cost` makes the sampler take short rounds and many checkpoints. NULL on failure.
hunch_fit *sample_toy(hunch_sample_options options, size_t cost, hunch_error *error);
extern const Recipe toy_recipe;

// For cmocka: the test runs in a fresh, empty folder.
int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);
#define test_in_folder(test) cmocka_unit_test_setup_teardown(test, enter_scratch_folder, leave_scratch_folder)

void assert_same_draws(const hunch_fit *a, const hunch_fit *b);
#define assert_holds(text, part)                                                                      \
    do {                                                                                              \
        const char *text_ = (text);                                                                   \
        if (!text_ || !strstr(text_, part)) fail_msg("no '%s' in: %s", part, text_ ? text_ : "NULL"); \
    } while (0)

#endif
