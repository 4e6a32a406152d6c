/* split.h: tells a lock that is held from a vote that was split between contenders.
 *
 * Hosts that ask at one instant each win the node beside them, and all lose. Were each to call
 * that "busy", nobody would get a free lock. So a loser that was granted anything looks at what its
 * undo found in place of its own value, and tries again unless that is a holder. */

#ifndef REDLOCK_CORE_SPLIT_H
#define REDLOCK_CORE_SPLIT_H

#include "core/vote.h"

/* No round of an attempt begins later than this many time-outs after its first. */
enum { SPLIT_TIMEOUTS = 4 };

/* What an attempt remembers from one lost round to the next. It starts zeroed. */
struct split {
    unsigned losses;
    int64_t found[NODES_MAX]; /* by the last undo: the hash of a value, or 0 */
};

/* Do the replies so far to a round that ended in REDLOCK_BUSY show that trying again is in vain? */
bool redlock__split_is_held(const struct split *split, const struct tally *tally);

/* Was the round lost only because the restart guard did not let the others outvote a minority's
 * key? */
bool redlock__split_is_guarded(const struct tally *tally);

/* Has every node that said no also answered the undo? */
bool redlock__split_has_heard_all(const struct tally *tally);

/* How long after the loss the next round may begin. */
int64_t redlock__split_pause_ns(const struct split *split, const struct tally *tally,
                                uint64_t random);

/* Takes note of a round that will be followed by another. */
void redlock__split_remember(struct split *split, const struct tally *tally);

#endif
