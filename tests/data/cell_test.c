// The fast decimal reader gives the very double that strtod does.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/table.h"
#include "data/cell.h"
#include "tests/testing.h"

static size_t left_to_strtod;

static void assert_as_strtod(const char *text) {
    double got = NAN, want = strtod(text, NULL);
    if (!hn_read_number(hn_cell(text), &got) || got != want || signbit(got) != signbit(want))
        fail_msg("%s gave %a, want %a", text, got, want);
    char padded[64 + CELL_PADDING] = {0};
    Cell cell = {padded, (size_t)snprintf(padded, 64, "%s", text)};
    hn_read_padded(&cell, &(bool){true}, 1, '.', &got);
    left_to_strtod += isnan(got) != 0;
    if (!isnan(got) && (got != want || signbit(got) != signbit(want)))
        fail_msg("%s, padded, gave %a, want %a", text, got, want);
}

static uint64_t next(uint64_t *seed) { return hn_hash_mix(hn_hash_mix(0, ++*seed), 1); }

static void random_decimals_round_correctly(void **state) {
    (void)state;
    uint64_t seed = 0;
    for (int i = 0; i < 300000; i++) {
        char text[64], *at = text;
        size_t count = 1 + next(&seed) % 24, point = next(&seed) % (count + 2);
        if (next(&seed) % 2) *at++ = '-';
        for (size_t k = 0; k < count; k++) {
            if (k == point) *at++ = '.';
            *at++ = (char)('0' + next(&seed) % 10);
        }
        *at = '\0';
        if (next(&seed) % 2) sprintf(at, "e%d", (int)(next(&seed) % 600) - 300);
        assert_as_strtod(text);
    }
}

static void printed_doubles_seldom_need_strtod(void **state) {
    (void)state;
    uint64_t seed = 0;
    left_to_strtod = 0;
    for (int i = 0; i < 100000; i++) {
        char text[64];
        snprintf(text, sizeof text, "%.*g", 1 + i % 19, ldexp((double)next(&seed), i % 200 - 160));
        assert_as_strtod(text);
    }
    assert_true(left_to_strtod < 2000);
}

// The midpoint of two doubles, cut to 19 digits, is where rounding twice goes wrong.
static void near_ties_round_correctly(void **state) {
    (void)state;
    uint64_t seed = 0;
    for (int i = 0; i < 100000; i++) {
        double x = ldexp((double)(next(&seed) >> 11), (int)(next(&seed) % 1900) - 1000);
        char text[64];
        snprintf(text, sizeof text, "%.18Le", ((long double)x + nextafter(x, INFINITY)) / 2);
        assert_as_strtod(text);
    }
}

static void edges_are_read_or_refused(void **state) {
    (void)state;
    const char *numbers[] = {"-0",
                             "+.5",
                             "5.",
                             "9007199254740993",
                             "18446744073709551616",
                             "1E+22",
                             "1e23",
                             "9007199254740991.6",
                             "0.99999999999999999",
                             "5e-324",
                             "1e-400",
                             "1.7976931348623157e308",
                             "0.000000000000000000000012345",
                             "0e99999999999999999999"};
    for (size_t i = 0; i < HN_COUNT(numbers); i++) assert_as_strtod(numbers[i]);
    const char *others[] = {"",      "-",   ".",     "e5",  "1e",       "1e+",        "0x10",
                            "1.2.3", "1,5", "1 000", "--1", "\u2212-1", "1.0000000:", "1.00000000/"};
    double value;
    for (size_t i = 0; i < HN_COUNT(others); i++)
        if (hn_read_number(hn_cell(others[i]), &value)) fail_msg("'%s' was read as %g", others[i], value);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_decimals_round_correctly),
        cmocka_unit_test(printed_doubles_seldom_need_strtod),
        cmocka_unit_test(near_ties_round_correctly),
        cmocka_unit_test(edges_are_read_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
