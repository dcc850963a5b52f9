// Cuts CSV bytes into rows of cells with libcsv, and counts lines.
#ifndef HN_DATA_SPLITTER_H
#define HN_DATA_SPLITTER_H

#include <csv.h>

#include "data/cell.h"

enum { LONGEST_ROW = 16 << 20 };

typedef struct {
    // Called for each row, and with no cells for a blank line. It may fail through its context.
    void (*on_row)(Context *c, void *user);
    void *user;
    Cell *cells;  // trimmed of the spaces outside quotes
    size_t count, line;
    bool saw_quote;

    struct csv_parser parser;
    Context guard;  // catches a failure before it can cross libcsv's frames
    char *bytes;
    size_t length, byte_capacity, cell_capacity;
    bool started, failed, after_return;
} Splitter;

typedef enum { SPLIT_OK, SPLIT_STRAY_QUOTE, SPLIT_OPEN_QUOTE, SPLIT_TOO_LONG } SplitResult;

void hn_splitter_start(Context *c, Splitter *splitter, char separator, void (*on_row)(Context *, void *),
                       void *user);
// Empty bytes end the file. A failure in on_row is passed on through `c`.
SplitResult hn_split(Context *c, Splitter *splitter, Cell bytes);
// Safe on all zero.
void hn_splitter_release(Splitter *splitter);

#endif
