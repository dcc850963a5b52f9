// A hash table in an arena, from byte strings to pointers. Nothing is ever removed.
#ifndef HN_BASE_TABLE_H
#define HN_BASE_TABLE_H

#include "base/context.h"

typedef struct {
    const void *key;  // NULL in an empty entry; a copy, with a NUL after it
    size_t length;
    uint64_t hash;
    void *value;
} TableEntry;

// All zero is an empty table.
typedef struct Table {
    TableEntry *entries;
    size_t count, capacity;
} Table;

uint64_t hn_hash(const void *bytes, size_t length);

// NULL if the key is absent.
void *hn_table_get(const Table *table, const void *key, size_t length);
// Where the key's value is kept, NULL at first. The address holds until the next insertion.
void **hn_table_slot(Context *c, Table *table, const void *key, size_t length);

// The same, keyed by a C string.
void *hn_lookup(const Table *table, const char *name);
void hn_define(Context *c, Table *table, const char *name, void *value);

// One step of a hash over words.
static inline uint64_t hn_hash_mix(uint64_t hash, uint64_t word) {
    __uint128_t product = (__uint128_t)(hash ^ word ^ 0x2545F4914F6CDD1D) * 0x9E3779B97F4A7C15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

#endif
