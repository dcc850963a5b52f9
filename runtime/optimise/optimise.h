// The optimiser that sees the data. It rewrites sums so that work on constants is done once.
#ifndef HN_OPTIMISE_OPTIMISE_H
#define HN_OPTIMISE_OPTIMISE_H

#include "ir/ir.h"

typedef struct {
    bool sums;        // pulls unknowns out of sums, which leaves sufficient statistics
    bool rows;        // evaluates equal rows once
    bool squares;     // shortens a sum of squares of affine terms by QR, with `sums`
    bool predictors;  // adds up the terms of a linear predictor by group, or as a matrix product
    bool inverses;    // cancels a square root in a recurrence, and a division by exp
    // Told of each rewrite that shortens an array. May be NULL.
    void (*report)(void *user, const char *what, size_t rows_before, size_t rows_after);
    void *user;
} Passes;

// Values stay the same up to rounding, except that an overflow may give NaN. The first root is a scalar.
void hn_optimise(Builder *b, Node **roots, size_t count, const Passes *passes);

// The dot product of each row of some data with one vector, as a matrix product. Other nodes stay as they
// are.
Node *hn_as_matrix_product(Builder *b, Node *x);

// Does costly work once for elements that must be equal. With `gathers_roots`, cheap work too: a root whose
// elements repeat comes back as a gather from its distinct ones.
void hn_share_equal_work(Builder *b, Node **roots, size_t count, bool gathers_roots);

#endif
