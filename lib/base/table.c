/* table.c: a hash table, threaded through its members. */

#include "base/table.h"

#include <stdlib.h>

enum { CHAIN_LENGTH = 2, GROWTH = 4 };

static struct table_entry **bucket_of(struct table *table, uint64_t hash)
{
    return table->buckets != NULL ? &table->buckets[hash % table->bucket_count]
                                  : &table->only_bucket;
}

static void link_entry(struct table *table, struct table_entry *entry)
{
    struct table_entry **bucket = bucket_of(table, entry->hash);
    entry->next = *bucket;
    *bucket = entry;
}

static void link_chain(struct table *table, struct table_entry *chain)
{
    while (chain != NULL) {
        struct table_entry *entry = chain;
        chain = entry->next;
        link_entry(table, entry);
    }
}

/* Without memory the chains just get longer. */
static void grow(struct table *table)
{
    const struct table old = *table;
    const size_t bucket_count = GROWTH * old.count + 1;
    struct table_entry **buckets = calloc(bucket_count, sizeof(struct table_entry *));
    if (buckets == NULL) {
        return;
    }
    *table = (struct table){.count = old.count, .bucket_count = bucket_count, .buckets = buckets};
    link_chain(table, old.only_bucket);
    for (size_t i = 0; i < old.bucket_count; i++) {
        link_chain(table, old.buckets[i]);
    }
    free(old.buckets);
}

void redlock__table_add(struct table *table, struct table_entry *entry, uint64_t hash)
{
    if (++table->count > CHAIN_LENGTH * (table->bucket_count + 1)) {
        grow(table);
    }
    entry->hash = hash;
    link_entry(table, entry);
}

void redlock__table_remove(struct table *table, struct table_entry *entry)
{
    struct table_entry **link = bucket_of(table, entry->hash);
    while (*link != entry) {
        link = &(*link)->next;
    }
    *link = entry->next;
    if (--table->count == 0) {
        free(table->buckets);
        *table = (struct table){0};
    }
}

struct table_entry *redlock__table_find(struct table *table, uint64_t hash,
                                        const struct table_entry *after)
{
    struct table_entry *entry = after != NULL ? after->next : *bucket_of(table, hash);
    while (entry != NULL && entry->hash != hash) {
        entry = entry->next;
    }
    return entry;
}
