/* entries.c: a small set of numbers that each expire. */

#include <assert.h>

#include "simulation/store.h"

struct expiring *entries_find(struct entries *entries, unsigned value, int64_t now_ms)
{
    for (struct expiring *entry = entries->items; entry < entries->items + entries->count;
         entry++) {
        if (entry->value == value && entry->expires_ms >= now_ms) {
            return entry;
        }
    }
    return NULL;
}

void entries_keep(struct entries *entries, unsigned value, int64_t expires_ms, int64_t now_ms)
{
    struct expiring *entry = entries_find(entries, value, now_ms);
    if (entry != NULL) {
        entry->expires_ms = max(entry->expires_ms, expires_ms);
        return;
    }
    for (unsigned i = entries->count; i-- > 0;) {
        if (entries->items[i].expires_ms < now_ms) {
            entries->items[i] = entries->items[--entries->count];
        }
    }
    assert(entries->count < ENTRIES_MAX);
    entries->items[entries->count++] = (struct expiring){value, expires_ms};
}

bool entries_remove(struct entries *entries, unsigned value, int64_t now_ms)
{
    struct expiring *entry = entries_find(entries, value, now_ms);
    if (entry != NULL) {
        *entry = entries->items[--entries->count];
    }
    return entry != NULL;
}

int64_t entries_left_ms(const struct entries *entries, int64_t now_ms)
{
    int64_t left_ms = -1;
    for (unsigned i = 0; i < entries->count; i++) {
        left_ms = max(left_ms, entries->items[i].expires_ms - now_ms);
    }
    return left_ms >= 0 ? left_ms : KEY_ABSENT;
}
