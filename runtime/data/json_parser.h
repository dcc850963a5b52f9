// yajl, with memory that cannot run out, line numbers, and the bare NaN and Infinity that Stan reads.
#ifndef HN_DATA_JSON_PARSER_H
#define HN_DATA_JSON_PARSER_H

#include <yajl/yajl_parse.h>

#include "data/cell.h"

enum { LONGEST_JSON_TOKEN = 4 << 20, DEEPEST_JSON = 1000 };

typedef struct {
    const char *file;
    bool progressed;  // every callback sets it, and cancels beyond DEEPEST_JSON

    yajl_handle handle;
    Arena arena;
    char *spare, *spare_end;
    size_t pending;  // at least the length of the unfinished token
    Cell piece;      // that yajl is working on
    size_t lines_before;
    bool in_string, after_backslash, saw_bare_word;
    char last_fed, word[16];
    size_t word_length;
} JsonParser;

// A callback that returns 0 has filled the context's error.
void hn_json_start(Context *c, JsonParser *parser, const char *file, const yajl_callbacks *callbacks,
                   void *user);
// Empty bytes end the file.
void hn_json_parse(Context *c, JsonParser *parser, Cell bytes);
size_t hn_json_line(const JsonParser *parser);
// In a callback for a bracket, the byte after it among those that were fed.
const char *hn_json_position(const JsonParser *parser);
// Safe on all zero.
void hn_json_release(JsonParser *parser);

#endif
