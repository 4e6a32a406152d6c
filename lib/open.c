/* open.c: starts a client's threads, and winds them down. */

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os.h"
#include "base/text.h"
#include "call.h"
#include "line.h"
#include "lock.h"

/* Returns 0 or an errno. */
static int start_threads(redlock_client *client)
{
    if (!redlock__os_random((unsigned char *)&client->random, sizeof client->random)) {
        return errno;
    }
    client->voter_bell = redlock__os_bell_new();
    if (client->voter_bell < 0) {
        return errno;
    }
    client->listener_bell = redlock__os_bell_new();
    if (client->listener_bell < 0) {
        return errno;
    }
    redlock__client_lock(client);
    int error = redlock__timers_start(client);
    for (unsigned i = 0; i < client->rules.node_count && error == 0; i++) {
        error = redlock__member_start(client, i);
    }
    redlock__client_unlock(client);
    return error;
}

redlock_status redlock_open(const char *nodes, const redlock_config *config, redlock_client **out)
{
    if (out == NULL) {
        return FAIL(REDLOCK_INVALID, "out is NULL");
    }
    *out = NULL;
    redlock_config *settled = NULL;
    redlock_status status = redlock__config_settle(config, nodes, &settled);
    if (status != REDLOCK_OK) {
        return status;
    }
    redlock_client *client =
        calloc(1, sizeof *client + settled->nodes.count * sizeof *client->members);
    if (client == NULL) {
        redlock_config_free(settled);
        return FAIL_NO_MEMORY();
    }
    client->config = settled;
    client->rules = redlock__rules_from(settled);
    client->pid = getpid();
    client->voter_bell = -1;
    client->listener_bell = -1;
    atomic_init(&client->references, 1);
    redlock__os_mutex_init(&client->mutex);
    list_init(&client->calls);
    list_init(&client->locks);

    status = redlock__endpoints_new(settled, client->endpoints);
    client->opened_ns = redlock__os_now();
    const int error = status == REDLOCK_OK ? start_threads(client) : 0;
    if (error != 0) {
        char reason[128];
        status = FAIL(REDLOCK_SYSTEM, "cannot start the client: %s",
                      redlock__text_errno(reason, sizeof reason, error));
    }
    if (status != REDLOCK_OK) {
        redlock_close(client);
        return status;
    }
    *out = client;
    return REDLOCK_OK;
}

void redlock_close(redlock_client *client)
{
    struct call call;
    if (client == NULL || !redlock__client_is_ours(client) ||
        redlock__call_begin(&call, client, NULL) != REDLOCK_OK) {
        return;
    }
    client->closing = true;
    /* First, so that no call on a handle has anything more to wait for. */
    redlock__locks_close(client);
    redlock__call_outlast_others(&call);
    redlock__lines_close(client);
    redlock__members_stop(client);

    /* The node threads need the mutex to hand back their last requests. */
    redlock__client_unlock(client);
    redlock__members_free(client);
    redlock__timers_stop(client);
    redlock__client_lock(client);

    redlock__client_unreference(client);
    redlock__call_end(&call);
}
