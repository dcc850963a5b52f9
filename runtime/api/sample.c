// Sampling a compiled model, and saving and restoring the model with its fit.
#include <stdlib.h>

#include "report/recorder.h"
#include "report/sampling.h"

// Release the recipe's data with free().
static bool make_recipe(const hunch_model *model, bool with_data, Recipe *recipe, hunch_error *error) {
    *recipe = (Recipe){.options = *hn_model_options(model)};
    recipe->files = hn_model_files(model, &recipe->file_count);
    return !with_data || (recipe->data_json = hn_model_data_json(model, error));
}

static bool make_target(Subject *subject, const char *method, hunch_error *error) {
    return (subject->target = hn_target_new(subject->model, method, error));
}

hunch_fit *hn_run_model(const hunch_model *model, const Backend *backend, const Target *target,
                        const hunch_sample_options *options, hunch_error *error) {
    Subject subject = {.model = model,
                       .backend = backend,
                       .target = target,
                       .make_target = target ? NULL : make_target,
                       .warning = hunch_model_warning,
                       .no_gradient = hn_model_no_gradient(model)};
    if (!make_recipe(model, options->output, &subject.recipe, error)) return NULL;
    hunch_fit *fit = hn_sample_subject(&subject, options, error);
    if (subject.target != target) hn_target_free(subject.target);
    free((char *)subject.recipe.data_json);
    return fit;
}

hunch_fit *hunch_sample(const hunch_model *model, const hunch_sample_options *options, hunch_error *error) {
    return hn_run_model(model, NULL, NULL, options ? options : &(hunch_sample_options){0}, error);
}

bool hunch_fit_save(const hunch_fit *fit, const hunch_model *model, const char *folder, bool force,
                    hunch_error *error) {
    Recipe recipe = {0};
    bool done = (!model || make_recipe(model, true, &recipe, error)) &&
                hn_fit_save(fit, &recipe, folder, force, error);
    free((char *)recipe.data_json);
    return done;
}

typedef struct {
    Folder folder;
    Recipe recipe;
} SavedModel;

static void read_model(Context *c, void *argument) {
    SavedModel *saved = argument;
    Manifest manifest = hn_read_manifest(c, &saved->folder, NULL);
    saved->recipe = hn_read_recipe(c, &saved->folder, &manifest);
}

hunch_model *hunch_model_load(const char *folder, const hunch_model_options *host, hunch_error *error) {
    Arena arena = {0};
    SavedModel saved = {0};
    Recipe *recipe = &saved.recipe;
    hunch_model *model = NULL;
    if (hn_folder_open(&saved.folder, folder, error) &&
        hn_protect(&(Context){.arena = &arena, .error = error}, read_model, &saved)) {
        // NULL, and so the best that there is, where this CPU lacks the one that was used.
        recipe->options.instruction_set = hunch_instruction_set(recipe->options.instruction_set);
        if (host) recipe->options.links = host->links, recipe->options.link_count = host->link_count;
        model =
            hn_model_restore(recipe->files, recipe->file_count, recipe->data_json, &recipe->options, error);
    }
    hn_folder_close(&saved.folder);
    hn_arena_free(&arena);
    return model;
}
