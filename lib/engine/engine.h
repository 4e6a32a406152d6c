/* engine.h: every decision of a client, as one state machine.
 *
 * An event and the time go in; effects come out. The engine has no mutex, clock, randomness or
 * I/O of its own, so the same code runs on real nodes (lib/runtime) and simulated ones
 * (tests/simulation). Whoever drives it must
 *   - step it from one thread at a time, with a time that never goes back;
 *   - carry out and clear its effects, and send each node its commands in the order given;
 *   - give each command that it was handed one verdict and one last outcome (node/entry.h);
 *   - step it again by `deadline_ns`. */

#ifndef REDLOCK_ENGINE_ENGINE_H
#define REDLOCK_ENGINE_ENGINE_H

#include "engine/event.h"

/* `plan` must give node i the index i. `wall_offset_ns` is the wall clock less the engine's.
 * Returns NULL when out of memory. */
struct engine *redlock__engine_new(const struct node_plan *plan, struct entropy *entropy,
                                   uint64_t seed, int64_t now_ns, int64_t wall_offset_ns);

/* After a close request has completed, every command has had its last outcome, and every handle
 * has been ended. Ignores NULL. */
void redlock__engine_free(struct engine *engine);

void redlock__engine_step(struct engine *engine, const struct event *event, int64_t now_ns);

/* Adds to the commands the reads that must follow them. One serves all those of several steps. */
void redlock__engine_seal(struct engine *engine);

/* What the steps so far have asked for. The driver clears each effect as it carries it out. */
struct effects *redlock__engine_effects(struct engine *engine);

/* Returns REDLOCK_OK; REDLOCK_BUSY while the list before the present one is in use and the plan
 * has other nodes than the present one; REDLOCK_CANCELLED; or REDLOCK_SYSTEM. A node that the plan
 * adds needs an index with no commands outstanding. */
redlock_status redlock__engine_can_take(struct engine *engine, const struct node_plan *plan);

/* The request that ends a client. It cancels what can be cancelled, releases every hold, waits for
 * the other requests, and retires the nodes. Handles live on, and may be ended later. */
void redlock__close_init(struct request *request);

uint64_t redlock__engine_count(const struct engine *engine, redlock_counter counter,
                               int64_t now_ns);
bool redlock__engine_is_closing(const struct engine *engine);

#endif
