// Finds a CSV file's separator and header row, and which columns each input takes.
#ifndef HN_DATA_HEADER_H
#define HN_DATA_HEADER_H

#include "data/splitter.h"
#include "data/wants.h"

typedef struct {
    char separator;
    char usual_mark;  // the decimal mark that goes with the separator
    size_t line;      // of the header; 0 if the file has no text
} Layout;

// The row and separator under which the most wanted names appear. `splitter` is scratch for the caller to
// release.
Layout hn_find_layout(Context *c, const Wants *wants, const DataFile *file, size_t start, Splitter *splitter);

// The cells of each row that go to one column.
typedef struct {
    Column *column;
    LIST(size_t) cells;
    bool is_matrix;
} Feed;

typedef LIST(Feed) Feeds;

// Makes an offer for each input that the header names.
Feeds hn_bind_header(Context *c, Wants *wants, const Origin *origin, const Cell *cells, size_t count,
                     size_t line);

#endif
