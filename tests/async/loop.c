/* loop.c: an event loop for a test, and callbacks that record how they were called. */

#include "loop.h"

#include <poll.h>

redlock_client *loop_client;
redlock_dispatcher *loop;

void loop_start(redlock_client *client)
{
    loop_client = client;
    ck_assert_ok(redlock_dispatcher_new(client, &loop));
}

void loop_free(void)
{
    redlock_dispatcher_free(loop);
    loop = NULL;
}

static void end_test(void)
{
    loop_free();
    nodes_stop();
    clients_close();
}

Suite *loop_suite(const char *name)
{
    suite_use_fixture(NULL, end_test);
    return suite_create(name);
}

void record(void *context, redlock_status status, redlock_lock *lock)
{
    struct result *result = context;
    ck_assert_int_eq(++result->calls, 1);
    result->status = status;
    result->lock = lock;
    result->error = status != REDLOCK_OK ? format("%s", redlock_last_error()) : "";
    if (result->then != NULL) {
        result->then(result);
    }
}

redlock_status submit(const char *name, redlock_options options, struct result *result)
{
    options.size = sizeof options;
    options.ttl_ms = options.ttl_ms != 0 ? options.ttl_ms : LONG_MS;
    return redlock_acquire_async(loop, &name, 1, &options, record, result);
}

redlock_status await(const struct result *result)
{
    while (result->calls == 0) {
        ck_assert_uint_gt(redlock_dispatch(loop, PATIENCE_MS), 0);
    }
    return result->status;
}

bool is_due(int wait_ms)
{
    return poll(&(struct pollfd){.fd = redlock_dispatcher_fd(loop), .events = POLLIN}, 1,
                wait_ms) == 1;
}
