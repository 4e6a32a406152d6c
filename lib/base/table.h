/* table.h: a hash table, threaded through its members, so adding cannot fail. */

#ifndef REDLOCK_BASE_TABLE_H
#define REDLOCK_BASE_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct table_entry {
    struct table_entry *next;
    uint64_t hash;
};

/* It starts zeroed, and holds no memory while it is empty. */
struct table {
    size_t count;
    size_t bucket_count;
    struct table_entry **buckets;
    struct table_entry *only_bucket; /* serves while `buckets` is NULL */
};

void redlock__table_add(struct table *table, struct table_entry *entry, uint64_t hash);
void redlock__table_remove(struct table *table, struct table_entry *entry);

/* Returns the next entry with this hash after `after`, the first if that is NULL, or NULL. */
struct table_entry *redlock__table_find(struct table *table, uint64_t hash,
                                        const struct table_entry *after);

#endif
