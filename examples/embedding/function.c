// Lends a model a C function: here a measured calibration curve, which the model inverts.
#include <hunch.h>
#include <stdio.h>
#include <string.h>

static const double volts[] = {0.0, 1.0, 3.0, 4.0};  // at 0, 10, 20 and 30 degrees

// The sampler may try any temperature, so the ends of the curve carry on.
static int segment(double degrees) { return degrees >= 20 ? 2 : degrees >= 10; }

static double slope(double degrees) { return (volts[segment(degrees) + 1] - volts[segment(degrees)]) / 10; }

static double voltage(double degrees) {
    return volts[segment(degrees)] + slope(degrees) * (degrees - 10 * segment(degrees));
}

static const char text[] = "extern real slope(real t)\n"
                           "extern real voltage(real t) derivative [slope(t)]\n"
                           "data real reading = 2.2\n"
                           "degrees ~ uniform(0, 30)\n"
                           "reading ~ normal(voltage(degrees), 0.1)\n";

int main(void) {
    const hunch_link links[] = {{"voltage", (void (*)(void))voltage}, {"slope", (void (*)(void))slope}};
    hunch_model_options options = {.links = links, .link_count = 2};
    hunch_error error;
    hunch_model *model = hunch_model_compile("sensor", text, strlen(text), NULL, &options, &error);
    hunch_fit *fit = model ? hunch_sample(model, NULL, &error) : NULL;
    const char *trouble = fit ? hunch_fit_about(fit)->problem : error.message;
    if (trouble) {
        fprintf(stderr, "%s\n", trouble);
    } else {
        const hunch_summary *degrees = hunch_fit_summary(fit, hunch_fit_variable(fit, 0)->first_column);
        printf("%.2f degrees, give or take %.2f\n", degrees->mean, degrees->sd);
    }
    hunch_fit_free(fit);
    hunch_model_free(model);
    return trouble != NULL;
}
