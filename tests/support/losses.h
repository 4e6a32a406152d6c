/* losses.h: the ways in which a node loses data, for the tests of the restart guard. */

#ifndef REDLOCK_TESTS_LOSSES_H
#define REDLOCK_TESTS_LOSSES_H

#include "support/testbed.h"

struct data_loss {
    const char *name;
    const char *reported_as;
    void (*prepare)(int node); /* before the grant; may be NULL */
    void (*strike)(int node);
    bool needs_full_check; /* neither the connection nor the record shows it */
};

enum { DATA_LOSSES = 9 };
extern const struct data_loss data_losses[DATA_LOSSES];

/* Starts nodes that are an hour old and have their records, and prepares each for the loss. */
void loss_prepare(const struct data_loss *loss, int count);
void loss_strike(const struct data_loss *loss, int first, int last);

/* Takes "job" in a client that then ends, as `redlock acquire` does. Returns the value. */
const char *leave_lock(int64_t ttl_ms);

/* Asks for "job" until the client has reconnected and says that a node is young for this reason.
 * Every attempt must end as REDLOCK_NO_QUORUM. */
void assert_too_young(redlock_client *client, const char *reported_as);

#endif
