/* inspect.c: the calls that look at one lock or break it, and that examine the nodes. */

#include <stdlib.h>

#include "api/arguments.h"
#include "api/wait.h"
#include "base/os.h"
#include "engine/inspect/break.h"
#include "engine/inspect/probe.h"
#include "engine/inspect/view.h"
#include "runtime/client.h"

redlock_status redlock_inspect(redlock_client *client, const char *name, redlock_view **out)
{
    if (out == NULL) {
        return FAIL(REDLOCK_INVALID, "out is NULL");
    }
    *out = NULL;
    char key[KEY_CAPACITY];
    struct target target;
    redlock_status status = redlock__read_name(client, name, NULL, key, &target);
    if (status == REDLOCK_OK) {
        struct inspect inspect;
        redlock__inspect_init(&inspect, &target);
        status = redlock__wait_for(client, &inspect.request);
        *out = inspect.view;
    }
    return status;
}

void redlock_view_free(redlock_view *view)
{
    free(view);
}

redlock_status redlock_break(redlock_client *client, const char *name, const char *value)
{
    char key[KEY_CAPACITY];
    struct target target;
    const redlock_status status = redlock__read_name(client, name, value, key, &target);
    if (status != REDLOCK_OK) {
        return status;
    }
    struct lock_break lock_break;
    redlock__break_init(&lock_break, &target);
    lock_break.has_history = redlock__client_config(client)->history != HISTORY_OFF;
    return redlock__wait_for(client, &lock_break.request);
}

redlock_status redlock_probe(redlock_client *client, const char *name, redlock_health **out)
{
    if (out == NULL) {
        return FAIL(REDLOCK_INVALID, "out is NULL");
    }
    *out = NULL;
    char key[KEY_CAPACITY];
    struct target target;
    redlock_status status =
        redlock__read_name(client, name != NULL ? name : "doctor", NULL, key, &target);
    if (status == REDLOCK_OK) {
        struct probe probe;
        redlock__probe_init(&probe, key, redlock__os_wall_clock() - redlock__os_now());
        status = redlock__wait_for(client, &probe.request);
        *out = probe.health;
    }
    return status;
}

void redlock_health_free(redlock_health *health)
{
    free(health);
}
