/* checks.h: each check of a history. checker.c says which apply to which workers.
 *
 * A process can be held up between any deed and its record, so each compares only what is certain
 * however long that took. Noise can hide a violation, but cannot make one up. */

#ifndef CHAOS_CHECKS_H
#define CHAOS_CHECKS_H

#include "findings.h"

/* Exclusion, tokens and the store, from what the built-in workers were told. Fills in the leases.
 */
void check_leases(struct findings *findings, const struct history *history);

/* Exclusion and tokens, from the order of a program's lines. Fills in the leases. */
void check_lines(struct findings *findings, const struct plan *plan, const struct history *history);

void check_progress(struct findings *findings, const struct plan *plan,
                    const struct history *history);

/* Counts the built-in workers' refusals and losses that nothing explains. It needs the leases. */
void count_needless(struct findings *findings, const struct plan *plan,
                    const struct history *history);

#endif
