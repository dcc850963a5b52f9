// Small services of the library as a whole: its version, spelling suggestions, and arrays as text.
#include <inttypes.h>

#include "base/digits.h"

const char *hunch_version(void) { return PACKAGE_VERSION; }

const char *hunch_suggest(const char *name, const char *const *candidates) {
    Suggestion suggestion = {.wanted = name};
    for (; *candidates; candidates++) hn_suggest(&suggestion, *candidates);
    return suggestion.best;
}

static void add_axis(Text *text, const hunch_array *array, bool as_json, size_t axis, size_t offset,
                     size_t stride) {
    if (axis == array->rank) {
        if (array->integers)
            hn_text_add(text, "%" PRId64, array->integers[offset]);
        else
            hn_text_number(text, array->values[offset], as_json);
        return;
    }
    hn_text_append(text, "[", 1);
    for (size_t i = 0; i < array->shape[axis]; i++) {
        if (i) hn_text_append(text, ", ", 2);
        add_axis(text, array, as_json, axis + 1, offset + i * stride, stride * array->shape[axis]);
    }
    hn_text_append(text, "]", 1);
}

char *hunch_array_text(const hunch_array *array, bool as_json, hunch_error *error) {
    Text text = {0};
    add_axis(&text, array, as_json, 0, 0, 1);
    return hn_text_finish(&text, error);
}
