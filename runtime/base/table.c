// Open addressing with linear probing.
#include "base/table.h"

#include <string.h>

uint64_t hn_hash(const void *bytes, size_t length) {
    const char *next = bytes;
    uint64_t hash = hn_hash_mix(0, length), word;
    for (; length >= sizeof word; next += sizeof word, length -= sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = hn_hash_mix(hash, word);
    }
    for (word = 0; length; length--) word = word << 8 | (unsigned char)*next++;
    return hn_hash_mix(hash, word);
}

static TableEntry *probe(const Table *table, const void *key, size_t length, uint64_t hash) {
    for (size_t i = hash;; i++) {
        TableEntry *entry = &table->entries[i & (table->capacity - 1)];
        if (!entry->key) return entry;
        if (entry->hash == hash && entry->length == length && memcmp(entry->key, key, length) == 0)
            return entry;
    }
}

static void grow(Context *c, Table *table) {
    Table grown = {.count = table->count, .capacity = table->capacity ? 4 * table->capacity : 8};
    grown.entries = NEW_ARRAY(c, TableEntry, grown.capacity);
    for (size_t i = 0; i < table->capacity; i++) {
        const TableEntry *entry = &table->entries[i];
        if (entry->key) *probe(&grown, entry->key, entry->length, entry->hash) = *entry;
    }
    *table = grown;
}

void *hn_table_get(const Table *table, const void *key, size_t length) {
    return table->count ? probe(table, key, length, hn_hash(key, length))->value : NULL;
}

void **hn_table_slot(Context *c, Table *table, const void *key, size_t length) {
    if (4 * table->count >= 3 * table->capacity) grow(c, table);
    uint64_t hash = hn_hash(key, length);
    TableEntry *entry = probe(table, key, length, hash);
    if (!entry->key) {
        *entry = (TableEntry){memcpy(hn_alloc(c, length + 1, 1), key, length), length, hash, NULL};
        table->count++;
    }
    return &entry->value;
}

void *hn_lookup(const Table *table, const char *name) { return hn_table_get(table, name, strlen(name)); }

void hn_define(Context *c, Table *table, const char *name, void *value) {
    *hn_table_slot(c, table, name, strlen(name)) = value;
}
