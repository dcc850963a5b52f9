// Hunch: compile a probabilistic model against its data, and draw from its posterior.
//
// A call that can fail takes a hunch_error, which the caller owns, and returns NULL or false.
// Arrays are stored first index fastest, as in R and Fortran, unless a function says otherwise.
// The library never prints, exits or starts a thread unless asked to.
#ifndef HUNCH_H
#define HUNCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HUNCH_API __attribute__((visibility("default")))
#define HUNCH_MAX_RANK 8

// ---- Errors ----

typedef enum {
    HUNCH_OK,
    HUNCH_BAD_INPUT,   // the model, the data or a file
    HUNCH_BAD_OPTION,  // an argument of the call
    HUNCH_NO_MEMORY,
} hunch_status;

typedef struct {
    hunch_status status;
    char file[256];      // empty when the error has no place
    int line, column;    // from 1; 0 when unknown
    char message[2048];  // ready to show: the place, the cause, the source line and a caret
} hunch_error;

// ---- The library ----

HUNCH_API const char *hunch_version(void);

// The kernels that `wanted` selects: "baseline", "avx2" or "avx512". NULL asks for the best that this
// CPU runs. Returns NULL for an unknown name, or one that the CPU lacks.
HUNCH_API const char *hunch_instruction_set(const char *wanted);

// Releases a string that the library returned as the caller's.
HUNCH_API void hunch_free(void *text);

// The candidate that a misspelt `name` was probably meant to be, or NULL. `candidates` ends with NULL.
HUNCH_API const char *hunch_suggest(const char *name, const char *const *candidates);

// ---- Data: named values, read once a model says what it needs from them ----

typedef struct hunch_data hunch_data;

HUNCH_API hunch_data *hunch_data_new(hunch_error *error);
HUNCH_API void hunch_data_free(hunch_data *data);

// Adds a JSON or CSV file, which is opened now.
HUNCH_API bool hunch_data_add_file(hunch_data *data, const char *path, hunch_error *error);
// Adds a copy of JSON or CSV text. Messages call it `name`.
HUNCH_API bool hunch_data_add_text(hunch_data *data, const char *name, const char *text, size_t length,
                                   hunch_error *error);
// Adds a copy of an array. NaN is a missing value.
HUNCH_API bool hunch_data_add_array(hunch_data *data, const char *name, const double *values, size_t rank,
                                    const size_t *shape, hunch_error *error);
// Gives an input, overriding any file, or fixes an unknown. `value` is a number, a label or a JSON array.
HUNCH_API bool hunch_data_set(hunch_data *data, const char *name, const char *value, hunch_error *error);
// Reads an input from the CSV columns with these comma-separated headers.
HUNCH_API bool hunch_data_bind_columns(hunch_data *data, const char *name, const char *headers,
                                       hunch_error *error);

// ---- Models: immutable once compiled, so any number of threads may share one ----

typedef struct hunch_model hunch_model;

// All zero is the default.
typedef struct {
    const char *instruction_set;  // see hunch_instruction_set
    const char *disabled_passes;  // comma-separated optimiser passes, or "all"
    bool forward_mode;            // one pass for each unknown, in place of the transposed program
    bool prior_only;              // drop the observations
    bool allow_imports;           // let `import` read files, relative to the importing file's name
} hunch_model_options;

// Compiles `text`, which messages call `name`. `data` and `options` may be NULL, and are not kept.
HUNCH_API hunch_model *hunch_model_compile(const char *name, const char *text, size_t length,
                                           const hunch_data *data, const hunch_model_options *options,
                                           hunch_error *error);
HUNCH_API void hunch_model_free(hunch_model *model);

// What the compiler has to say about a model that it accepted; NULL past the last. The model owns it.
HUNCH_API const char *hunch_model_warning(const hunch_model *model, size_t index);

// What is unknown, what was rewritten and how it will be sampled. `with_program` adds the gradient's IR.
// Release with hunch_free.
HUNCH_API char *hunch_model_explain(const hunch_model *model, bool with_program, hunch_error *error);

// ---- Values: named arrays that the library hands back ----

typedef struct {
    const char *name;
    size_t rank, shape[HUNCH_MAX_RANK];
    const double *values;
    const int64_t *integers;  // the exact values of an int array, otherwise NULL
} hunch_array;

typedef struct hunch_values hunch_values;

// NULL past the last. `values` owns the array.
HUNCH_API const hunch_array *hunch_values_at(const hunch_values *values, size_t index);
HUNCH_API void hunch_values_free(hunch_values *values);

// The array as a number or as nested lists, row by row, in digits that read back exactly. As JSON,
// non-finite numbers are the strings "inf", "-inf" and "nan". Release with hunch_free.
HUNCH_API char *hunch_array_text(const hunch_array *array, bool as_json, hunch_error *error);

// The log joint density as the model states it, at the constrained point `at`, with no Jacobians.
// Returns its gradient, one array for each continuous unknown.
HUNCH_API hunch_values *hunch_model_logp(const hunch_model *model, const hunch_data *at, double *log_density,
                                         hunch_error *error);

// The value of one expression, as a single array. `seed` serves draw().
HUNCH_API hunch_values *hunch_eval(const char *expression, uint64_t seed, hunch_error *error);

// ---- The density that samplers see: unconstrained, with Jacobians ----

// Scratch memory for one thread. Making it allocates; evaluating never does. The model must outlive it.
typedef struct hunch_workspace hunch_workspace;

HUNCH_API size_t hunch_model_dimension(const hunch_model *model);
HUNCH_API hunch_workspace *hunch_workspace_new(const hunch_model *model, hunch_error *error);
HUNCH_API void hunch_workspace_free(hunch_workspace *work);

// An impossible position gives -inf, and is not an error. `gradient` may be NULL.
HUNCH_API double hunch_log_density(hunch_workspace *work, const double *position, double *gradient);

// The position that stands for the constrained point `at`.
HUNCH_API bool hunch_unconstrain(hunch_workspace *work, const hunch_data *at, double *position,
                                 hunch_error *error);

#ifdef __cplusplus
}
#endif
#endif
