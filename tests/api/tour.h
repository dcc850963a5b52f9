// Tours of the whole of hunch.h, which the tests of a good guest take under hostile conditions.
#ifndef HN_TESTS_API_TOUR_H
#define HN_TESTS_API_TOUR_H

#include <hunch.h>

// Every tour ends in text that depends on all that it did, or else in NULL and an error.
typedef struct {
    const char *name;
    char *(*take)(const void *plan, const char *folder, hunch_error *error);
    const void *plan;
} Tour;

// Ends with a null entry.
extern const Tour tours[];

#endif
