/* holder.c: who holds a lock, read from a view of it and put into words. */

#include "holder.h"

#include <stdio.h>
#include <string.h>

enum { RANDOM_DIGITS = 40 };

size_t count_answers(const redlock_view *view)
{
    size_t count = 0;
    for (size_t i = 0; i < view->node_count; i++) {
        count += view->nodes[i]->state != REDLOCK_KEY_UNKNOWN;
    }
    return count;
}

size_t owner_offset(const redlock_key *key)
{
    const bool is_ours =
        strspn(key->value, "0123456789abcdef") == RANDOM_DIGITS && key->value[RANDOM_DIGITS] == '@';
    return is_ours ? RANDOM_DIGITS + 1 : 0;
}

struct phrase time_left(const redlock_key *key)
{
    return key->ttl_ms < 0 ? phrase("no expiry")
                           : phrase("%s left", duration_text(key->ttl_ms).text);
}

bool key_exists(const redlock_key *key)
{
    return key->state == REDLOCK_KEY_HELD || key->state == REDLOCK_KEY_OTHER_TYPE;
}

struct escaped describe_verdict(const redlock_view *view)
{
    const redlock_key *key = view->verdict;
    const size_t owner = owner_offset(key);
    struct escaped out;
    if (key->state == REDLOCK_KEY_HELD) {
        snprintf(out.text, sizeof out.text, "is held by %.*s, with %s", 4 * VALUE_MAX,
                 owner == 0 ? "another kind of client"
                            : escape(key->value + owner, key->value_size - owner).text,
                 time_left(key).text);
    } else if (key->state == REDLOCK_KEY_OTHER_TYPE) {
        snprintf(out.text, sizeof out.text, "is blocked by a key that is not a string, with %s",
                 time_left(key).text);
    } else if (key->state == REDLOCK_KEY_FREE) {
        snprintf(out.text, sizeof out.text, "is free");
    } else if (count_answers(view) < view->quorum) {
        snprintf(out.text, sizeof out.text,
                 "is in an unknown state: %zu of %zu nodes answered, %zu must", count_answers(view),
                 view->node_count, view->quorum);
    } else {
        snprintf(out.text, sizeof out.text, "is undecided: no %zu of the %zu nodes agree",
                 view->quorum, view->node_count);
    }
    return out;
}
