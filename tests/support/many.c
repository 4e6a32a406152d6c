/* many.c: many acquires at once, by many clients or of many names. */

#include "many.h"

#include <stdlib.h>

redlock_lock *contend(redlock_client *const *clients, int count, redlock_options options)
{
    struct call calls[CONTENDERS_MAX] = {0};
    ck_assert_int_le(count, CONTENDERS_MAX);
    for (int i = 0; i < count; i++) {
        calls[i].client = clients[i];
        calls[i].name = "job";
        calls[i].options = options;
        call_acquire(&calls[i]);
    }
    redlock_lock *winner = NULL;
    for (int i = 0; i < count; i++) {
        if (call_finish(&calls[i]) == REDLOCK_OK) {
            ck_assert_msg(winner == NULL, "two contenders won");
            winner = calls[i].lock;
        } else {
            ck_assert_msg(calls[i].status == REDLOCK_BUSY, "a loser heard: %s", calls[i].error);
        }
    }
    ck_assert_msg(winner != NULL, "no contender won");
    return winner;
}

static void collect(void *context, redlock_status status, redlock_lock *lock)
{
    struct batch *batch = context;
    ck_assert_msg(status == REDLOCK_OK || status == REDLOCK_CANCELLED, "%s", redlock_last_error());
    batch->finished++;
    if (status == REDLOCK_OK) {
        batch->locks[batch->granted++] = lock;
    }
}

void batch_start_wide(struct batch *batch, redlock_client *client, const char *prefix, int count,
                      size_t width, redlock_options options)
{
    *batch = (struct batch){.locks = calloc((size_t)count, sizeof(redlock_lock *))};
    ck_assert_ptr_nonnull(batch->locks);
    ck_assert_ok(redlock_dispatcher_new(client, &batch->dispatcher));
    options.size = sizeof options;
    for (; batch->submitted < count; batch->submitted++) {
        const char *names[64] = {format("%s%d", prefix, batch->submitted)};
        for (size_t i = 1; i < width; i++) {
            names[i] = format("%s.%zu", names[0], i);
        }
        ck_assert_ok(
            redlock_acquire_async(batch->dispatcher, names, width, &options, collect, batch));
    }
}

void batch_start(struct batch *batch, redlock_client *client, const char *prefix, int count,
                 redlock_options options)
{
    batch_start_wide(batch, client, prefix, count, 1, options);
}

void batch_await(struct batch *batch)
{
    while (batch->finished < batch->submitted) {
        ck_assert_uint_gt(redlock_dispatch(batch->dispatcher, PATIENCE_MS), 0);
    }
    ck_assert_int_eq(batch->granted, batch->submitted);
}

void batch_end(struct batch *batch)
{
    redlock_dispatcher_free(batch->dispatcher);
    for (int i = 0; i < batch->granted; i++) {
        ck_assert_ok(redlock_release_async(NULL, batch->locks[i], NULL, NULL));
    }
    free(batch->locks);
}
