// Special functions with their partial derivatives, in a table that the compiler reads by name.
#ifndef HN_MATH_SPECIAL_H
#define HN_MATH_SPECIAL_H

#include <stddef.h>

enum { HN_MAX_SPECIAL_ARITY = 5 };

// `evaluate` gives the value for part 0, and the partial derivative in argument i for part i. It never
// allocates, always ends, and gives NaN outside its domain. A name that starts with '_' serves stdlib/ alone.
typedef struct {
    const char *name, *doc;
    int arity;
    double (*evaluate)(const double *x, int part);
} Special;

extern const Special hn_specials[];
extern const size_t hn_special_count;

// The log of |gamma(x)| and its first two derivatives, for any real x. All are reentrant.
double hn_lgamma(double x);
double hn_digamma(double x);
double hn_trigamma(double x);

#endif
