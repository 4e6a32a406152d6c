/* crowd.h: hosts in zones that take locks over and over, each on a thread of its own. */

#ifndef TESTS_KINDS_CROWD_H
#define TESTS_KINDS_CROWD_H

#include "support/testbed.h"

struct network {
    const char *name;
    int64_t round_trip_ms;
};

extern const struct network networks[2];

/* Opens a client that is beside the node `zone`. */
redlock_client *host_in(int zone, int network, const char *settings);

/* Makes one attempt on the names that NULL ends, for LONG_MS unless the options say otherwise. */
redlock_status take(redlock_client *client, const char *const *names, redlock_options options,
                    redlock_lock **lock);
redlock_lock *must_take(redlock_client *client, const char *const *names, redlock_options options);

/* As take, and releases what it gets. */
redlock_status try_take(redlock_client *client, const char *const *names, redlock_options options);

/* Set the first four fields. Names are single letters, so that the crowd can keep count of each
 * one's holders. It fails the test if there are ever more than the kinds allow. */
struct member {
    redlock_client *client;
    const char *const *names;
    redlock_options options;
    int hold_ms;

    atomic_int turns;
    struct call call;
};

void crowd_start(struct member *members, int count);

/* Waits until each member has had that many more turns. */
void crowd_await_turns(struct member *members, int count, int turns);
void crowd_stop(struct member *members, int count);

/* The most holders that the name has had at once. */
int crowd_max_holders(char name);

#endif
