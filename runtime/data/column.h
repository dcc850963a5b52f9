// The values that one file offers for one input, gathered row by row.
//
// A bad cell does not stop the reading. It spoils its column, which matters only if that column is chosen.
#ifndef HN_DATA_COLUMN_H
#define HN_DATA_COLUMN_H

#include "base/table.h"
#include "data/cell.h"
#include "data/data.h"

// From `row` on, rows are on consecutive lines. Most files need one.
typedef struct {
    size_t row, line;
} LineRun;

typedef struct Origin {
    const char *name;
    LIST(LineRun) runs;  // empty unless this is CSV
} Origin;

enum { COLUMN_AXES = HUNCH_MAX_RANK + 1 };

typedef struct Column {
    const Request *request;
    const Origin *origin;
    const char *header;  // as the file spells it
    bool exact;          // the header is the input's name, letter for letter
    bool from_table;     // the first axis is a table's rows; otherwise it is one row that wraps the value
    bool first_index_fastest;

    double *values;  // on the heap
    size_t count, capacity;
    // The lists that are open: at[d] counts the items so far in the one at depth d, and at[0] the rows.
    size_t depth, at[COLUMN_AXES];
    size_t deepest, shape[COLUMN_AXES];  // shape[d] is SIZE_MAX until a list at depth d has closed

    Table label_codes;  // from text to 1 + its index in `labels`
    LIST(const char *) labels;
    const Levels *levels;  // if not NULL, labels become 1..count of these, and no other label is allowed

    const char *fault;    // the first thing that was wrong, as a message
    struct Column *next;  // another offer for the same input
} Column;

// Each of these returns NULL, or what is wrong, for hn_column_spoil.
const char *hn_column_open(Column *column);
const char *hn_column_close(Context *c, Column *column);
// NaN is a missing value.
const char *hn_column_number(Context *c, Column *column, double value);
// `mark` receives the decimal mark of a number. If it is NULL, only a point will do.
const char *hn_column_text(Context *c, Column *column, Cell cell, char *mark);

// Adds a number when that takes no memory and nothing can be wrong with it. Otherwise returns false.
static inline bool hn_column_try(Column *column, double value) {
    if (column->count == column->capacity || column->depth != column->deepest) return false;
    if (column->request->as != READ_REAL &&
        (column->request->as == READ_LABELS || !(value > -0x1p53 && value < 0x1p53) ||
         value != (double)(int64_t)value))
        return false;
    column->at[column->depth]++;
    column->values[column->count++] = value;
    return true;
}

// Records a fault in the item last added. `cell` has NULL text if that was a list.
void hn_column_spoil(Context *c, Column *column, size_t line, Cell cell, const char *why);

// Moves the values into the arena, in the shape that the request asks for. Fails if they cannot have it.
Input hn_column_finish(Context *c, Column *column);

// Whether the rows, read as a size, are one whole number.
bool hn_column_is_constant(const Column *column);

// The level, from 1, that a label stands for when the levels are already settled; 0 if there is none.
// `codes` comes from hn_index_levels. Allocates nothing.
size_t hn_level_of(const Levels *levels, const Table *codes, Cell label);
void hn_index_levels(Context *c, const Levels *levels, Table *codes);
// "is not one of the levels low, mid, high"
const char *hn_not_a_level(Context *c, const Levels *levels);

// "y[3]" or "X[2,5]"
const char *hn_element_name(Context *c, const Input *input, size_t element);

#endif
