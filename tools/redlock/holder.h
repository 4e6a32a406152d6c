/* holder.h: who holds a lock, read from a view of it and put into words. */

#ifndef REDLOCK_TOOL_HOLDER_H
#define REDLOCK_TOOL_HOLDER_H

#include "output.h"
#include "redlock.h"

enum { VALUE_MAX = 512 }; /* the most that a view has of a value, and more than ours need */

size_t count_answers(const redlock_view *view);

/* Whether the key exists, and so keeps others out. */
bool key_exists(const redlock_key *key);

/* Where the owner's label starts in a value of ours; 0 in another client's. */
size_t owner_offset(const redlock_key *key);

/* "9.5s left", or "no expiry". */
struct phrase time_left(const redlock_key *key);

/* What follows the lock's name in a sentence: "is held by web1:4710, with 9.5s left". */
struct escaped describe_verdict(const redlock_view *view);

#endif
