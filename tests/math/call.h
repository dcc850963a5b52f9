// Calls a row of the table of special functions by name.
#ifndef HN_TESTS_MATH_CALL_H
#define HN_TESTS_MATH_CALL_H

#include <string.h>

#include "math/special.h"
#include "tests/testing.h"

static inline const Special *special_named(const char *name) {
    for (size_t i = 0; i < hn_special_count; i++)
        if (strcmp(hn_specials[i].name, name) == 0) return &hn_specials[i];
    fail_msg("no special function is called %s", name);
    return hn_specials;
}

#define PARTIAL(part, name, ...) \
    special_named(name)->evaluate((double[HN_MAX_SPECIAL_ARITY]){__VA_ARGS__}, part)
#define CALL(name, ...) PARTIAL(0, name, __VA_ARGS__)

#endif
