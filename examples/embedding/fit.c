// Fits a model to data in memory: cc fit.c $(pkg-config --cflags --libs hunch)
#include <hunch.h>
#include <stdio.h>
#include <string.h>

static const char text[] = "data int sold[DAYS]\n"
                           "rate ~ gamma(2, 0.5)\n"
                           "sold ~ poisson(rate)\n";

int main(void) {
    const double sold[] = {3, 5, 2, 6, 4};
    hunch_error error;
    hunch_model *model = NULL;
    hunch_data *data = hunch_data_new(&error);
    if (data && hunch_data_add_array(data, "sold", sold, 1, (size_t[]){5}, &error))
        model = hunch_model_compile("shop", text, strlen(text), data, NULL, &error);
    hunch_fit *fit = model ? hunch_sample(model, &(hunch_sample_options){.seed = 1}, &error) : NULL;
    const char *trouble = fit ? hunch_fit_about(fit)->problem : error.message;
    if (trouble) {
        fprintf(stderr, "%s\n", trouble);
    } else {
        const hunch_summary *rate = hunch_fit_summary(fit, hunch_fit_variable(fit, 0)->first_column);
        printf("rate %.3f, from %.3f to %.3f\n", rate->mean, rate->lower, rate->upper);
    }
    hunch_fit_free(fit);
    hunch_model_free(model);
    hunch_data_free(data);
    return trouble != NULL;
}
