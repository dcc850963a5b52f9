// libcsv's callbacks, gathered into rows.
#include "data/splitter.h"

#include <string.h>

enum { FIRST_BYTES = 1024, FIRST_CELLS = 64, STRICT = CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL };

static void *reallocate(void *memory, size_t bytes) { return hn_reallocate(memory, bytes, 1); }

static bool make_room(Splitter *splitter, size_t length) {
    if (splitter->length + length >= splitter->byte_capacity) {
        size_t capacity = 2 * (splitter->length + length) + FIRST_BYTES;
        char *bytes = hn_reallocate(splitter->bytes, capacity, 1);
        if (!bytes) return hn_no_memory(splitter->guard.error);
        splitter->bytes = bytes;
        splitter->byte_capacity = capacity;
    }
    if (splitter->count == splitter->cell_capacity) {
        size_t capacity = 2 * splitter->count + FIRST_CELLS;
        Cell *cells = hn_reallocate(splitter->cells, capacity, sizeof *cells);
        if (!cells) return hn_no_memory(splitter->guard.error);
        splitter->cells = cells;
        splitter->cell_capacity = capacity;
    }
    return true;
}

static void end_cell(void *text, size_t length, void *argument) {
    Splitter *splitter = argument;
    if (splitter->failed || (splitter->failed = !make_room(splitter, length))) return;
    memcpy(splitter->bytes + splitter->length, text, length);
    splitter->length += length;
    splitter->cells[splitter->count++].length = length;
}

static void end_row(int ending, void *argument) {
    Splitter *splitter = argument;
    bool completes_crlf = ending == '\n' && splitter->after_return && !splitter->count;
    splitter->after_return = ending == '\r';
    if (splitter->failed || completes_crlf) return;
    const char *text = splitter->bytes;  // it has stopped moving now
    for (size_t i = 0; i < splitter->count; text += splitter->cells[i++].length)
        splitter->cells[i].text = text;
    splitter->failed = !hn_protect(&splitter->guard, splitter->on_row, splitter->user);
    splitter->line +=
        1 + (splitter->saw_quote ? hn_count_lines((Cell){splitter->bytes, splitter->length}) : 0);
    splitter->count = splitter->length = 0;
}

void hn_splitter_start(Context *c, Splitter *splitter, char separator, void (*on_row)(Context *, void *),
                       void *user) {
    hn_splitter_release(splitter);
    *splitter =
        (Splitter){.on_row = on_row, .user = user, .line = 1, .guard.arena = c->arena, .started = true};
    csv_init(&splitter->parser, STRICT);
    csv_set_delim(&splitter->parser, (unsigned char)separator);
    csv_set_realloc_func(&splitter->parser, reallocate);
}

// Strict parsing stops at any stray quote. One inside an unquoted cell (5" nail) is plainly text, so it is
// let through; one inside a quoted cell could swallow the rows after it.
static void parse(Splitter *splitter, Cell bytes) {
    struct csv_parser *parser = &splitter->parser;
    csv_set_blk_size(parser, csv_get_buffer_size(parser) + FIRST_BYTES);
    for (size_t done = 0;;) {
        done += csv_parse(parser, bytes.text + done, bytes.length - done, end_cell, end_row, splitter);
        if (done == bytes.length || csv_error(parser) != CSV_EPARSE || parser->quoted) return;
        parser->status = CSV_SUCCESS;
        csv_set_opts(parser, CSV_REPALL_NL);
        done += csv_parse(parser, bytes.text + done, 1, end_cell, end_row, splitter);
        csv_set_opts(parser, STRICT);
    }
}

SplitResult hn_split(Context *c, Splitter *splitter, Cell bytes) {
    struct csv_parser *parser = &splitter->parser;
    splitter->guard.error = c->error;
    splitter->saw_quote = splitter->saw_quote || (bytes.length && memchr(bytes.text, '"', bytes.length));
    if (bytes.length)
        parse(splitter, bytes);
    else
        csv_fini(parser, end_cell, end_row, splitter);
    if (!splitter->failed && csv_error(parser) > CSV_EPARSE) splitter->failed = !hn_no_memory(c->error);
    if (splitter->failed) hn_escape(c);
    if (csv_error(parser) == CSV_EPARSE) return bytes.length ? SPLIT_STRAY_QUOTE : SPLIT_OPEN_QUOTE;
    return splitter->length + splitter->count + parser->entry_pos > LONGEST_ROW ? SPLIT_TOO_LONG : SPLIT_OK;
}

void hn_splitter_release(Splitter *splitter) {
    if (!splitter->started) return;
    csv_free(&splitter->parser);
    free(splitter->bytes);
    free(splitter->cells);
    splitter->started = false;
}
