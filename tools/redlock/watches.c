/* watches.c: a watch on each key of a lock. */

#include "watches.h"

#include "kind.h"

static void pass_on(void *context, redlock_status status, const redlock_view *view)
{
    const struct watch *watch = context;
    if (status == REDLOCK_OK) {
        watch->all->changed(watch->all, (size_t)(watch - watch->all->each), view);
    }
}

int watches_start(struct watches *watches, redlock_client *client)
{
    redlock_status status = redlock_dispatcher_new(client, &watches->dispatcher);
    for (size_t i = 0; status == REDLOCK_OK && i < key_count(watches->arguments); i++) {
        watches->each[i].all = watches;
        status = redlock_watch(watches->dispatcher, key_name(watches->arguments, i).text, NULL,
                               pass_on, &watches->each[i]);
    }
    return report(status);
}
