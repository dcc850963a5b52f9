// The embedded standard library, and looking up functions and distributions.
#include <string.h>

#include "lang/syntax.h"

#define LIBRARY_FILE(name, text) {name, text, sizeof(text) - 1, true},
static const Source sources[] = {
#include "stdlib/embedded.inc"
};

const Module *hn_parse_library(Context *c) {
    Module *library = NEW(c, Module);
    library->source = &sources[0];
    for (size_t i = 0; i < HN_COUNT(sources); i++) {
        Parser p = {.c = c, .module = library, .source = &sources[i]};
        hn_run_parser(&p, 0, (uint32_t)sources[i].length);
    }
    return library;
}

const Function *hn_find_function(const Module *module, const char *name) {
    const Function *own = hn_lookup(&module->functions, name);
    return own || !module->library || name[0] == '_' ? own : hn_find_function(module->library, name);
}

const Distribution *hn_find_distribution(const Module *module, const char *name) {
    const Distribution *own = hn_lookup(&module->distributions, name);
    return own || !module->library || name[0] == '_' ? own : hn_find_distribution(module->library, name);
}

const Function *hn_find_member(const Distribution *distribution, const char *name) {
    for (size_t i = 0; i < distribution->members.count; i++)
        if (strcmp(distribution->members.items[i]->name, name) == 0) return distribution->members.items[i];
    return NULL;
}
