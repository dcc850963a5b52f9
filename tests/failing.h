// Makes the library's nth allocation fail. Link with $(failing_allocations).
#ifndef HN_TESTS_FAILING_H
#define HN_TESTS_FAILING_H

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "hunch.h"
#include "tests/testing.h"

static long allocations_left = -1;
static bool counts_arena_takes;
static hunch_error error;

static bool is_refused(void) {
    bool refused = allocations_left >= 0 && allocations_left-- == 0;
    if (refused) errno = ENOMEM;
    return refused;
}

// An arena that was handed its memory up front never asks the heap.
static bool is_reserve(const Arena *arena) { return arena->next && !arena->blocks; }

#define WRAP(type, name, counts, refusal, parameters, arguments) \
    type real_##name parameters __asm__("__real_" #name);        \
    type failing_##name parameters __asm__("__wrap_" #name);     \
    type failing_##name parameters { return (counts) && is_refused() ? (refusal) : real_##name arguments; }

WRAP(void *, calloc, true, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, reallocarray, true, NULL, (void *memory, size_t count, size_t size), (memory, count, size))
WRAP(int, posix_memalign, true, ENOMEM, (void **memory, size_t alignment, size_t size),
     (memory, alignment, size))
WRAP(void *, hn_arena_take, counts_arena_takes && !is_reserve(arena), NULL, (Arena * arena, size_t bytes),
     (arena, bytes))

// Each time, `job` must give the same text as ever, or else NULL with `error` saying that memory ran out.
static void fail_allocations(char *(*job)(void), long stride) {
    char *want = job();
    if (!want) fail_msg("%s", error.message);
    long refusals = 0;
    for (long n = 0; allocations_left < 0; n += stride) {
        allocations_left = n;
        error.status = HUNCH_OK;
        char *got = job();
        if (got ? !want || strcmp(got, want) != 0 : error.status != HUNCH_NO_MEMORY) {
            allocations_left = -1;
            fail_msg("allocation %ld: %s", n, got ? got : error.message);
        }
        refusals += !got;
        free(got);
    }
    allocations_left = -1;
    assert_true(refusals > 5);
    free(want);
}

#endif
