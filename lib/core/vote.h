/* vote.h: what the nodes' answers to a round decide.
 *
 * This is the whole interface of the algorithm. An event goes in (the start, a result, the
 * time), and a command for some nodes comes out, still without its target. The driver must
 *   - send each node its commands in the order given, across all the rounds of a lease;
 *   - give each command one result at most, ANSWER_FAILED if it cannot be sent or its
 *     connection ends, and go on doing so after the decision;
 *   - pass on a YES or a NO only once the rules' ages have a reading that was taken after it;
 *   - call redlock__tally_tick at `wake_ns` until the round is decided. */

#ifndef REDLOCK_CORE_VOTE_H
#define REDLOCK_CORE_VOTE_H

#include "core/tally.h"

/* `ttl_ns` is for an acquire or an extension; an extension by 0 only puts keys back. `rules` and
 * `lease` must outlive the round. */
struct command redlock__tally_start(struct tally *tally, enum round_kind kind,
                                    const struct rules *rules, struct lease *lease, int64_t ttl_ns,
                                    int64_t now_ns);
struct command redlock__tally_reply(struct tally *tally, unsigned node, const struct result *result,
                                    int64_t now_ns);
struct command redlock__tally_tick(struct tally *tally, int64_t now_ns);

/* Ends a round that is not yet decided, with `status`. */
struct command redlock__tally_abort(struct tally *tally, redlock_status status);

/* There was no memory to send the command, so no reply will come. An undecided round ends with
 * REDLOCK_SYSTEM. */
struct command redlock__tally_unsent(struct tally *tally, const struct command *command);

#endif
