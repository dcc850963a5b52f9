// What is refused, where the message points, and what it advises.
#include "base/text.h"
#include "tests/lang/parsing.h"

typedef struct {
    const char *text, *place, *words;
} Mistake;

static void assert_mistakes(Parsing *p, const Mistake *mistakes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        assert_refused(p, mistakes[i].text, mistakes[i].words);
        assert_says(p, hn_format(&p->context, "model.hunch:%s: error", mistakes[i].place));
    }
}

static void an_error_shows_its_line_and_a_caret(void **state) {
    Parsing *p = *state;
    assert_refused(p, "\xEF\xBB\xBF# σ\r\nσ = 1 then 2\r\n", "");
    assert_string_equal(p->error.message,
                        "model.hunch:2:7: error: expected the end of the statement, but found "
                        "'then'\n    2 | σ = 1 then 2\n      |       ^~~~");
}

static void habits_get_the_hunch_spelling(void **state) {
    static const Mistake mistakes[] = {
        {"a = 1\ntau <- 1 / s^2", "2:5", "write '=' for '<-'"},
        {"real mu;", "1:6", "defined by its prior"},
        {"real<lower=0> s;", "1:5", "defined by its prior"},
        {"vector[N] mu;", "1:11", "defined by its prior"},
        {"data {\n int N;\n}", "1:6", "no blocks"},
        {"transformed parameters {", "1:13", "no blocks"},
        {"data int<lower=0> N", "1:9", "in (0, inf)"},
        {"data vector[N] y", "1:6", "data real y[N]"},
        {"data y[N]", "1:6", "'y' is not a type"},
        {"for (i in 1:N) {\n}", "1:5", "for i in 1:N {"},
        {"for i in 1:N\n y[i] = 1", "1:13", "for i in 1:N {"},
        {"if a then x = 1", "1:6", "if c { ... }"},
        {"// a comment", "1:1", "starts with '#'"},
        {"x ~ normal(0, 1) // the prior", "1:5", "starts with '#'"},
        {"x = 1 // it's one", "1:12", "starts with '#'"},
        {"/* a comment */", "1:1", "starts with '#'"},
        {"x ~ normal(0, 1) T[0,]", "1:18", "in (0, inf)"},
        {"x ~ normal(0, 1) in [0, 1]", "1:21", "(low, high)"},
        {"x ~ normal(0, sd = 1)", "1:18", "by position"},
        {"x = a .* b", "1:7", "element by element"},
        {"x = A %*% b", "1:8", "'@'"},
        {"x = a ** 2", "1:8", "'^'"},
        {"x = a && b", "1:7", "'and'"},
        {"x = a ? b : c", "1:7", "if c then a else b"},
        {"x = A' @ b", "1:6", "transpose(x)"},
        {"sigma.y = 1", "1:6", "no dots"},
        {"x = X[i,]", "1:9", "X[i, :]"},
        {"x = y[2:]", "1:9", "both ends"},
        {"x = 2a", "1:6", "needs '*'"},
        {"x = 1,5", "1:6", "decimal point"},
        {"s += 1", "1:3", "only 'target'"},
        {"logit(p) = a", "1:1", "inv_logit"},
    };
    assert_mistakes(*state, mistakes, HN_COUNT(mistakes));
}

static void the_rules_of_the_language_hold(void **state) {
    static const Mistake mistakes[] = {
        {"x = a < b < c", "1:11", "do not chain"},
        {"x = a\n  - b", "2:3", "end that line with the operator"},
        {"x + 1", "1:3", "a statement defines a variable"},
        {"x = 1 y = 2", "1:7", "the end of the statement"},
        {"in = 3", "1:1", "reserved"},
        {"log(y) ~ normal(0, 1)", "1:1", "never an expression"},
        {"y - 1 ~ normal(0, 1)", "1:3", "never an expression"},
        {"y ~ 2 * normal(0, 1)", "1:5", "one distribution"},
        {"y ~ normal(0, 1) in positive", "1:21", "an interval"},
        {"y ~ normal(0, 1) sorted", "1:18", "'ordered'"},
        {"output mean(x)", "1:8", "needs a name"},
        {"data real a, b = 1", "1:18", "a single name"},
        {"data real a = 1 in (0, 2)", "1:17", "before a default"},
        {"if a { data real x }", "1:8", "top level"},
        {"x = 9223372036854775808", "1:5", "too large"},
        {"x = 1e999", "1:5", "too large"},
        {"return 1", "1:1", "last statement of a function"},
        {"fn f(x) { y = x }", "1:4", "must end with 'return'"},
        {"fn f(x) { if x { return 1 }; return 2 }", "1:18", "last statement"},
        {"fn f(x) { u ~ normal(0, 1); return u }", "1:11", "pure"},
        {"fn f(x) { target += x; return x }", "1:11", "go in the model"},
        {"fn f(x, x) = x", "1:9", "two arguments"},
        {"fn f(x) = 1\nfn f(y) = 2", "2:4", "already defined at model.hunch:1"},
        {"dist d() { logpdf(x) = 0 }\ndist d() { logpdf(x) = 0 }", "2:6", "already defined at model.hunch:1"},
        {"dist d() { logpdf(x) = 0\n logpdf(x) = 1 }", "2:2", "already defined at model.hunch:1"},
        {"dist d() { logcdf(x) = 0 }", "1:6", "needs a density"},
        {"dist d() { logpdf(x, y) = 0 }", "1:12", "logpdf(x) ="},
        {"dist d() { density(x) = 0 }", "1:12", "no member 'density'"},
        {"dist d() in simplx { logpdf(x) = 0 }", "1:13", "did you mean 'simplex'"},
        {"extern real f(real a, real b) derivative [1]", "1:31", "2, not 1"},
        {"fn f(n) = if n then f(n - 1) else 0", "1:21", "'f' calls itself"},
        {"fn f(x) = g(x)\nfn g(x) = h(x)\nfn h(x) = f(x)", "3:11", "'f' calls itself through 'h'"},
        {"dist d() { logpdf(x) = logpdf(d(), x) }", "1:31", "calls itself"},
        {"dist d() { logpdf(x) = 0; draw { u ~ d(); return u } }", "1:38", "calls itself"},
    };
    assert_mistakes(*state, mistakes, HN_COUNT(mistakes));
}

static void an_unclosed_bracket_is_shown_where_it_opened(void **state) {
    static const Mistake mistakes[] = {
        {"a ~ normal(0, 1\nb ~ normal(0, 1)", "1:11", "not closed before 'b' at model.hunch:2"},
        {"a ~ normal(0,\nb ~ normal(0, 1)", "1:11", "not closed before '~' at model.hunch:2"},
        {"a = f(x[1)", "1:8", "'[' is not closed before ')'"},
        {"for i in 1:3 {\n x[i] = 1\n", "1:14", "'{' is never closed"},
        {"a = f(x))", "1:9", "closes nothing"},
        {"a = x[\"b]\n", "1:7", "no closing quote"},
    };
    assert_mistakes(*state, mistakes, HN_COUNT(mistakes));
}

static void odd_characters_are_named(void **state) {
    static const Mistake mistakes[] = {
        {"x =\u00A01", "1:4", "a no-break space (U+00A0)"},
        {"x = a\u2013b", "1:6", "an en dash (U+2013)"},
        {"x = \u22121", "1:5", "a minus sign"},
        {"σ\u200B = 1", "1:2", "zero-width"},
        {"x \u223C f()", "1:3", "replace it with '~'"},
        {"x = y[\u201Ca\u201D]", "1:7", "curly quote"},
        {"caf\xE9 = 1", "1:4", "not UTF-8"},
        {"x = \"\xED\xA0\x80\"", "1:6", "not UTF-8"},
        {"x = \x1B", "1:5", "control character 0x1B"},
    };
    Parsing *p = *state;
    assert_mistakes(p, mistakes, HN_COUNT(mistakes));
    assert_refused(p, "\xFF\xFEx", "model.hunch is UTF-16");
    assert_false(parses(p, "x = 1\0y = 2", 11));
}

static void call_job(Context *c, void *parsing) {
    static const char *const builtins[] = {"sqrt", "_hidden", NULL};
    const Module *module = ((Parsing *)parsing)->module;
    const Stmt *statement = module->body.items[0];
    hn_fail_unknown_call(c, module, statement->value, statement->kind == STMT_SAMPLE, builtins);
}

static void an_unknown_call_gets_a_suggestion(void **state) {
    static const char *const cases[][2] = {
        {"x ~ exponental(1)", "did you mean 'exponential'?"},
        {"x ~ Normal(0, 1)", "did you mean 'normal'?"},
        {"x ~ dnorm(0, 1)", "'dnorm'; write normal(mu, sd), which takes a standard deviation"},
        {"x ~ dgamma(1, 1)", "write gamma(...)"},
        {"x ~ sqrt(2)", "is a function, not a distribution"},
        {"x = normal(0, 1)", "is a distribution, not a function"},
        {"x = normal_lpdf(y, 0, 1)", "logpdf(normal(...), x)"},
        {"x = sqtr(2)", "did you mean 'sqrt'?"},
        {"x = tiwce(2); fn twice(x) = 2 * x", "did you mean 'twice'?"},
        {"x = hidden(2)", "there is no function 'hidden'\n"},
    };
    Parsing *p = *state;
    for (size_t i = 0; i < HN_COUNT(cases); i++) {
        parse(p, cases[i][0]);
        assert_false(hn_protect(&p->context, call_job, p));
        assert_says(p, cases[i][1]);
    }
}

static const char *repeated(Parsing *p, const char *const parts[4], size_t count) {
    Text text = {0};
    hn_text_add(&text, "%s", parts[0]);
    for (size_t i = 0; i < count; i++) hn_text_append(&text, parts[1], strlen(parts[1]));
    hn_text_add(&text, "%s", parts[2]);
    for (size_t i = 0; i < count; i++) hn_text_append(&text, parts[3], strlen(parts[3]));
    const char *copy = hn_copy(&p->context, text.bytes, text.length + 1, 1);
    free(text.bytes);
    return copy;
}

static void nesting_is_limited(void **state) {
    static const char *const shapes[][4] = {
        {"x = ", "(", "1", ")"},         {"x = ", "[", "1", "]"},
        {"x = ", "f(", "1", ")"},        {"x = ", "-", "1", ""},
        {"x = ", "2^", "1", ""},         {"x = ", "2*", "1", ""},
        {"x = ", "", "y", "[1]"},        {"x = ", "if a then 1 else ", "2", ""},
        {"", "for i in a {", "", "}"},   {"", "if a {} else ", "{}", ""},
        {"data real x[", "-", "1]", ""}, {"dist d(a in (", "-", "1, 2)) { logpdf(x) = 0 }", ""},
    };
    Parsing *p = *state;
    for (size_t i = 0; i < HN_COUNT(shapes); i++) {
        parse(p, repeated(p, shapes[i], NESTING_LIMIT - 1));
        assert_refused(p, repeated(p, shapes[i], NESTING_LIMIT + 1), "nested more than 200 deep");
        assert_refused(p, repeated(p, shapes[i], 100000), "nested more than 200 deep");
    }
}

static void calls_and_size_are_limited(void **state) {
    Parsing *p = *state;
    for (int step = -1; step <= 1; step += 2) {
        Text text = {0};
        for (int i = 1; i <= 10000; i++) {
            hn_text_add(&text, "fn f%d(x) = f%d(x) + f%d(x)\n", i, i + step, i + step);
            if (i == CALL_DEPTH_LIMIT) parse(p, text.bytes);
        }
        assert_refused(p, text.bytes, "more than 100 deep");
        free(text.bytes);
    }
    assert_refused(p, repeated(p, (const char *[]){"#", "12345678", "", ""}, SOURCE_MEGABYTES << 17), "4 MB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PARSING_TEST(an_error_shows_its_line_and_a_caret),
        PARSING_TEST(habits_get_the_hunch_spelling),
        PARSING_TEST(the_rules_of_the_language_hold),
        PARSING_TEST(an_unclosed_bracket_is_shown_where_it_opened),
        PARSING_TEST(odd_characters_are_named),
        PARSING_TEST(an_unknown_call_gets_a_suggestion),
        PARSING_TEST(nesting_is_limited),
        PARSING_TEST(calls_and_size_are_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
