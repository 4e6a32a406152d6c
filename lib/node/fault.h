/* fault.h: why a node does not vote, in words for an operator. */

#ifndef REDLOCK_NODE_FAULT_H
#define REDLOCK_NODE_FAULT_H

#include "core/command.h"

extern const struct fault redlock__fault_no_memory;
extern const struct fault redlock__fault_not_redis;

__attribute__((format(printf, 3, 4))) void
redlock__fault_set(struct fault *fault, redlock_node_state state, const char *format, ...);

void redlock__fault_from_errno(struct fault *fault, int error);

/* From a server's error reply. Returns false if the error is none that we know, and the
 * fault quotes it. */
bool redlock__fault_from_reply(struct fault *fault, const char *error);

/* Could a new connection cure this error reply? */
bool redlock__error_needs_reconnect(const char *error);

/* Does it refuse keys that are in different slots of a sharded server? */
bool redlock__error_is_about_slots(const char *error);

/* Does the error reply begin with this word? */
bool redlock__error_is(const char *error, const char *word);

#endif
