// The names that a model asks for, and the columns that files have offered for each.
#ifndef HN_DATA_WANTS_H
#define HN_DATA_WANTS_H

#include "data/column.h"
#include "data/store.h"

typedef struct Want {
    const Request *request;
    const char *header;  // the input's name, or the headers that it is bound to
    bool bound;
    const char *folded;    // of `header`
    const char *setting;   // from hunch_data_set, or NULL
    const Levels *levels;  // see Column
    Column *offers;        // the latest first
    struct Want *alike;    // another whose folded header is the same
} Want;

typedef struct {
    Want *items;
    size_t count;
    Table by_name, by_folded;  // the second holds only those that files may supply
    Table bound_headers;       // folded, one by one
    LIST(const char *) seen;   // every header and key, to suggest from
} Wants;

// Fails if `data` sets or binds a name that nothing requests. `data` may be NULL.
void hn_wants_start(Context *c, Wants *wants, const Request *requests, size_t count, const hunch_data *data);
// Releases the columns' heap memory. Safe on all zero.
void hn_wants_release(Wants *wants);

typedef enum { NO_MATCH, LOOSE_MATCH, EXACT_MATCH } Match;

// How well a header names an input. It is never a loose match for one input and an exact one for another.
Match hn_match(const Wants *wants, const Want *want, Cell header, Cell folded);

// The next of a binding's comma-separated headers. NULL text after the last.
Cell hn_next_header(const char **rest);

Column *hn_offer(Context *c, Want *want, const Origin *origin, Cell header, bool exact);

// The offer to use, or NULL. Fails if two are equally good.
Column *hn_choose_offer(Context *c, const Want *want);

// Explains that no file has the input, and what they have instead.
_Noreturn void hn_fail_absent(Context *c, const Wants *wants, const Want *want, const char *files);

#endif
