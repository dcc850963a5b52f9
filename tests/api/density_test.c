// What a host computes with directly: the density, formulas, and its own C functions.
#include "host.h"

static hunch_error error;

static void the_density_and_its_slopes_follow_the_model(void **state) {
    (void)state;
    hunch_model *model = compile(known_model, NULL);
    hunch_workspace *work = hunch_workspace_new(model, &error);
    assert_int_equal(hunch_workspace_layout(work)->dimension, 2);
    double x[] = {0.3, -0.2}, direction[] = {2, -3}, gradient[2], value, s = exp(x[1]);
    double want = -2 * (x[0] - 1.5) * (x[0] - 1.5) - log(0.5 * sqrt(2 * M_PI)) + log(4) + 3 * x[1] - 2 * s;
    assert_close(hunch_log_density(work, x, gradient), want, 1e-13);
    assert_close(gradient[0], 4.8, 1e-13);
    assert_close(hunch_directional_derivative(work, x, direction, &value), 9.6 - 3 * (3 - 2 * s), 1e-13);
    assert_close(value, want, 1e-13);
    assert_true(isnan(hunch_directional_derivative(work, (double[]){0, 1e6}, direction, NULL)));
    hunch_workspace_free(work);
    hunch_model_free(model);
}

static void constraining_undoes_unconstraining(void **state) {
    (void)state;
    hunch_model *model = compile("s ~ exponential(1)\nx ~ normal(1, s)\np ~ dirichlet([1, 2, 3])\n"
                                 "target += -x^2 + log(p[1] + s)",
                                 NULL);
    hunch_workspace *work = hunch_workspace_new(model, &error);
    const hunch_layout *layout = hunch_workspace_layout(work);
    hunch_rng *rng = hunch_rng_new(1, 0, &error);
    assert_int_equal(layout->dimension, 4);
    assert_int_equal(layout->columns, 5);
    for (int trial = 0; trial < 20; trial++) {
        double x[4], back[4], row[5];
        for (size_t i = 0; i < 4; i++) x[i] = hunch_normal(rng);
        hunch_constrain(work, x, rng, row);
        const double *p = row + column_of(layout, "p");
        assert_close(p[0] + p[1] + p[2], 1, 1e-14);
        hunch_data *at = hunch_data_new(&error);
        for (const hunch_variable *v = layout->variables; v < layout->variables + layout->variable_count; v++)
            assert_true(hunch_data_add_array(at, v->name, row + v->first_column, v->rank, v->shape, &error));
        assert_true(hunch_unconstrain(work, at, back, &error));
        for (size_t i = 0; i < 4; i++) assert_close(back[i], x[i], 1e-10);
        hunch_data_free(at);
    }
    hunch_rng_free(rng);
    hunch_workspace_free(work);
    hunch_model_free(model);
}

static double run(hunch_formula *formula, double a, double b, hunch_rng *rng) {
    return hunch_formula_run(formula, (const double *[]){&a, &b}, rng)->values[0];
}

static void a_formula_evaluates_and_draws_with_changing_arguments(void **state) {
    (void)state;
    const hunch_array inputs[] = {{.name = "a"}, {.name = "b"}};
    hunch_formula *density = hunch_formula_new(NULL, "logpdf(exponential(a), b)", inputs, 2, &error);
    hunch_formula *draw = hunch_formula_new(NULL, "draw(gamma(a, b))", inputs, 2, &error);
    hunch_rng *rng = hunch_rng_new(2, 0, &error);
    for (int a = 1; a <= 3; a++) {
        assert_close(run(density, a, 0.5, NULL), log(a) - 0.5 * a, 1e-14);
        double total = 0;
        for (int i = 0; i < 10000; i++) total += run(draw, a, 4, rng);
        assert_true(fabs(total / 10000 - a / 4.0) < 5 * sqrt(a / 16.0 / 10000));
    }
    assert_close(run(density, -1, 1, NULL), -INFINITY, 0);
    assert_close(run(density, 1, -1, NULL), -INFINITY, 0);
    assert_true(isnan(run(draw, -1, 1, rng)));
    assert_true(isnan(run(draw, 1, -1, rng)));
    hunch_rng_free(rng);
    hunch_formula_free(draw);
    hunch_formula_free(density);
    assert_null(hunch_formula_new(NULL, "draw(gama(a, b))", inputs, 2, &error));
    assert_says(error, "gamma");
}

static double triple(double x) { return 3 * x; }

static void a_formula_borrows_a_models_functions_and_the_hosts(void **state) {
    (void)state;
    hunch_link link = {"triple", (void (*)(void))triple};
    hunch_model *model = compile("extern real triple(real x)\nfn f(x) = triple(x) + 1\nx ~ normal(0, 1)",
                                 &(hunch_model_options){.links = &link, .link_count = 1});
    hunch_array input = {.name = "m", .rank = 2, .shape = {2, 3}};
    hunch_formula *formula = hunch_formula_new(model, "f(m[2])", &input, 1, &error);
    const hunch_array *got =
        hunch_formula_run(formula, (const double *[]){(double[]){1, 2, 3, 4, 5, 6}}, NULL);
    assert_true(got->rank == 1 && got->shape[0] == 3);
    assert_memory_equal(got->values, ((double[]){7, 13, 19}), 3 * sizeof(double));
    hunch_formula_free(formula);
    hunch_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_density_and_its_slopes_follow_the_model),
        cmocka_unit_test(constraining_undoes_unconstraining),
        cmocka_unit_test(a_formula_evaluates_and_draws_with_changing_arguments),
        cmocka_unit_test(a_formula_borrows_a_models_functions_and_the_hosts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
