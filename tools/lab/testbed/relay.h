/* relay.h: a loopback TCP link to one node, which can be cut, held, silenced, delayed and reset.
 *
 * It dials the node for each connection, so it follows a restart. One thread runs it, in the
 * process that started it; any thread of that process may steer it. A change has taken effect
 * when the call returns. */

#ifndef LAB_RELAY_H
#define LAB_RELAY_H

#include <stddef.h>
#include <stdint.h>

enum relay_direction { RELAY_REQUESTS = 1, RELAY_REPLIES = 2, RELAY_BOTH = 3 };

struct relay;

/* Starts a relay to 127.0.0.1:node_port, or says why not on standard error and returns NULL. */
struct relay *relay_start(int node_port);

/* Resets its connections and frees it, or ignores NULL. */
void relay_stop(struct relay *relay);

int relay_port(const struct relay *relay);
const char *relay_address(const struct relay *relay); /* "127.0.0.1:PORT" */

/* Resets every connection at both ends, and drops what was on its way. */
void relay_reset(struct relay *relay);

/* As relay_reset, and leads new connections to another node. */
void relay_redirect(struct relay *relay, int node_port);

/* As relay_reset, and refuses new connections until relay_heal. */
void relay_cut(struct relay *relay);

/* Goes silent until relay_heal: takes connections and bytes, and delivers nothing, not even a
 * close. What a client sent before it closed is still delivered afterwards. */
void relay_hold(struct relay *relay, enum relay_direction direction);

/* Acts as a firewall that has forgotten the open connections: whatever is on its way on them, or is
 * sent later, is dropped, and neither end is told. New connections work. */
void relay_silence(struct relay *relay);

/* Each ends one fault. The end of a silence resets the connections that were silenced. */
void relay_end_cut(struct relay *relay);
void relay_end_hold(struct relay *relay);
void relay_end_silence(struct relay *relay);

/* Ends all three. A delay stays. */
void relay_heal(struct relay *relay);

/* Delivers each byte that arrives from now on delay_us later, in order. With RELAY_BOTH a round
 * trip grows by twice that. */
void relay_delay(struct relay *relay, enum relay_direction direction, int64_t delay_us);

/* Returns how many bytes it has taken and not yet delivered. */
size_t relay_pending(struct relay *relay, enum relay_direction direction);

/* Returns how many connections it has accepted since it started. */
size_t relay_accepted(struct relay *relay);

#endif
