/* exhaustion.c: a failed allocation, thread or descriptor is SYSTEM or a lost vote, and no worse.
 */

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "node/reader.h"
#include "scarcity.h"
#include "support/many.h"

/* What an operation starts from, and what it leaves to be freed. */
static redlock_client *client;
static redlock_lock *held;
static redlock_lock *gained;
static const char *named_nodes;
static const char *settings_file;

static redlock_status open_by_name_and_acquire(void)
{
    redlock_config *config = NULL;
    redlock_status status = redlock_config_new(&config);
    if (status == REDLOCK_OK) {
        status = redlock_config_load(config, settings_file);
    }
    if (status == REDLOCK_OK) {
        status = redlock_open(named_nodes, config, &client);
    }
    redlock_config_free(config);
    return status == REDLOCK_OK ? redlock_acquire(client, "free", LONG_MS, 0, 0, &gained) : status;
}

static redlock_status acquire_fenced_and_renewing(void)
{
    redlock_options options = {
        .size = sizeof options, .ttl_ms = LONG_MS, .flags = REDLOCK_FENCE | REDLOCK_RENEW};
    redlock_status status = redlock_canceller_new(&options.canceller);
    if (status == REDLOCK_OK) {
        status = redlock_acquire_with(client, "free", &options, &gained);
    }
    redlock_canceller_free(options.canceller);
    return status;
}

static redlock_status wait_in_vain(void)
{
    return redlock_acquire(client, "theirs", LONG_MS, 20, 0, &gained);
}

static redlock_status extend_and_refill(void)
{
    return redlock_extend(held, LONG_MS);
}

static redlock_status watch_for_loss(void)
{
    int fd = -1;
    return redlock_loss_fd(held, &fd);
}

static redlock_status adopt_and_renew(void)
{
    const redlock_options options = {
        .size = sizeof options, .ttl_ms = LONG_MS, .flags = REDLOCK_RENEW};
    return redlock_adopt(client, "theirs", "value", &options, &gained);
}

static redlock_status inspect(void)
{
    redlock_view *view = NULL;
    const redlock_status status = redlock_inspect(client, "theirs", &view);
    redlock_view_free(view);
    return status;
}

static redlock_status probe(void)
{
    redlock_health *health = NULL;
    const redlock_status status = redlock_probe(client, "theirs", &health);
    redlock_health_free(health);
    return status;
}

static redlock_status break_theirs(void)
{
    return redlock_break(client, "theirs", NULL);
}

static redlock_status release(void)
{
    redlock_lock *lock = held;
    held = NULL;
    return redlock_release(lock);
}

static redlock_status close_while_holding(void)
{
    redlock_close(client);
    client = NULL;
    return REDLOCK_OK;
}

static redlock_status acquire_a_slot(void)
{
    const redlock_options options = {.size = sizeof options, .ttl_ms = LONG_MS, .slots = 2};
    return redlock_acquire_with(client, "theirs", &options, &gained);
}

static redlock_status acquire_two_names_with_a_cooldown(void)
{
    const redlock_options options = {.size = sizeof options, .ttl_ms = LONG_MS, .cooldown_ms = 1};
    return redlock_acquire_all(client, ARGV("free", "also"), 2, &options, &gained);
}

static int skip_lock(void *context, const char *name, const redlock_view *view)
{
    (void)context, (void)name, (void)view;
    return 0;
}

static redlock_status list(void)
{
    return redlock_list(client, NULL, skip_lock, NULL);
}

static redlock_status remove_a_node(void)
{
    return redlock_reconfigure(client, cluster_address(cluster, 0), NULL);
}

/* ---- Without blocking ---- */

static int calls_owed;

static void keep_result(void *context, redlock_status status, redlock_lock *lock)
{
    *(redlock_status *)context = status;
    gained = lock != held ? lock : NULL;
    calls_owed--;
}

static void keep_view(void *context, redlock_status status, const redlock_view *view)
{
    (void)context, (void)view;
    calls_owed -= status == REDLOCK_CANCELLED;
}

static redlock_status run_callbacks(redlock_status (*submit)(redlock_dispatcher *,
                                                             redlock_status *))
{
    redlock_dispatcher *dispatcher = NULL;
    redlock_status result = REDLOCK_INVALID;
    redlock_status status = redlock_dispatcher_new(client, &dispatcher);
    if (status == REDLOCK_OK && (status = submit(dispatcher, &result)) == REDLOCK_OK) {
        calls_owed++;
        redlock_dispatch(dispatcher, PATIENCE_MS);
        status = result;
    }
    redlock_dispatcher_free(dispatcher);
    return status;
}

static redlock_status submit_acquire(redlock_dispatcher *dispatcher, redlock_status *result)
{
    const redlock_options options = {.size = sizeof options, .ttl_ms = LONG_MS};
    return redlock_acquire_async(dispatcher, ARGV("free"), 1, &options, keep_result, result);
}

static redlock_status submit_extend(redlock_dispatcher *dispatcher, redlock_status *result)
{
    return redlock_extend_async(dispatcher, held, LONG_MS, keep_result, result);
}

static redlock_status submit_release(redlock_dispatcher *dispatcher, redlock_status *result)
{
    redlock_lock *lock = held;
    held = NULL;
    return redlock_release_async(dispatcher, lock, keep_result, result) == REDLOCK_OK
               ? REDLOCK_OK
               : REDLOCK_INVALID; /* it must not fail for lack of memory */
}

static redlock_status acquire_async(void)
{
    return run_callbacks(submit_acquire);
}

static redlock_status extend_async(void)
{
    return run_callbacks(submit_extend);
}

static redlock_status release_async(void)
{
    return run_callbacks(submit_release);
}

/* A watch without memory keeps trying, so it may have nothing to say. */
static redlock_status watch(void)
{
    redlock_dispatcher *dispatcher = NULL;
    redlock_status status = redlock_dispatcher_new(client, &dispatcher);
    if (status == REDLOCK_OK) {
        status = redlock_watch(dispatcher, "held", NULL, keep_view, NULL);
    }
    calls_owed += status == REDLOCK_OK;
    redlock_dispatch(dispatcher, status == REDLOCK_OK ? 20 : 0);
    redlock_dispatcher_free(dispatcher);
    return status;
}

static const struct operation {
    redlock_status (*run)(void);
    redlock_status in_plenty;
    int nodes;
} operations[] = {
    {open_by_name_and_acquire, REDLOCK_OK, 2},
    {acquire_fenced_and_renewing, REDLOCK_OK, 3},
    {wait_in_vain, REDLOCK_BUSY, 1},
    {extend_and_refill, REDLOCK_OK, 3},
    {watch_for_loss, REDLOCK_OK, 1},
    {adopt_and_renew, REDLOCK_OK, 3},
    {inspect, REDLOCK_OK, 2},
    {probe, REDLOCK_OK, 1},
    {break_theirs, REDLOCK_OK, 2},
    {release, REDLOCK_OK, 3},
    {close_while_holding, REDLOCK_OK, 3},
    {acquire_a_slot, REDLOCK_OK, 1},
    {acquire_two_names_with_a_cooldown, REDLOCK_OK, 1},
    {list, REDLOCK_OK, 1},
    {remove_a_node, REDLOCK_OK, 2},
    {acquire_async, REDLOCK_OK, 1},
    {extend_async, REDLOCK_OK, 1},
    {release_async, REDLOCK_OK, 1},
    {watch, REDLOCK_OK, 1},
};

static int open_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < 256; fd++) {
        count += fcntl(fd, F_GETFD) >= 0;
    }
    return count;
}

static void prepare(const struct operation *operation)
{
    nodes_do(0, operation->nodes - 1, "EVAL %s 0",
             "for _, key in ipairs(redis.call('keys', '[^:]*')) do redis.call('del', key) end");
    nodes_do(0, operation->nodes - 1, "SET theirs value PX %d", LONG_MS);
    if (operation->run == open_by_name_and_acquire) {
        return;
    }
    redlock_config *config = NULL;
    ck_assert_ok(redlock_config_new(&config));
    ck_assert_ok(redlock_config_load(config, settings_file));
    ck_assert_ok(redlock_open(cluster_nodes(cluster), config, &client));
    redlock_config_free(config);
    ck_assert_ok(redlock_acquire(client, "held", LONG_MS, 0, 0, &held));
    if (operation->run == extend_and_refill) {
        nodes_do(0, 0, "DEL held");
    }
}

/* Returns whether the operation got as far as its nth request. */
static bool survives(const struct operation *operation, int nth, bool lasting)
{
    const int blocks = scarcity_blocks();
    const int descriptors = open_descriptors();
    prepare(operation);

    scarcity_begin(nth, lasting);
    const redlock_status status = operation->run();
    const bool failed = scarcity_end();
    ck_assert_msg(status == operation->in_plenty ||
                      (failed && (status == REDLOCK_SYSTEM || status == REDLOCK_NO_QUORUM)),
                  "request %d: status %d: %s", nth, (int)status, redlock_last_error());
    ck_assert(status == REDLOCK_OK || gained == NULL);
    ck_assert_int_eq(calls_owed, 0);

    if (client != NULL) {
        redlock_lock *lock = NULL;
        ck_assert_ok(redlock_acquire(client, "afterwards", LONG_MS, PATIENCE_MS, 0, &lock));
        redlock_detach(lock);
    }
    redlock_close(client);
    redlock_release(held);
    redlock_release(gained);
    client = NULL;
    held = NULL;
    gained = NULL;

    /* A lookup's thread may outlive its client by a moment. */
    for (const int64_t began_ms = now_ms();
         scarcity_blocks() != blocks || open_descriptors() != descriptors; wait_pause(began_ms)) {
        ck_assert_msg(now_ms() - began_ms < PATIENCE_MS,
                      "request %d: %d blocks and %d descriptors leak", nth,
                      scarcity_blocks() - blocks, open_descriptors() - descriptors);
    }
    return failed;
}

static void fail_every_request(const struct operation *operation, bool lasting)
{
    nodes_start(operation->nodes);
    named_nodes = format("node.test:%d,%s", cluster_port(cluster, 0),
                         cluster_socket(cluster, operation->nodes - 1));
    settings_file = scratch_file("settings", "timeout = 2m\nconnect_timeout = 2m\n"
                                             "retry_delay = 5ms\nowner = us\n");
    int nth = 1;
    while (survives(operation, nth, lasting)) {
        nth++;
    }
    ck_assert_int_gt(nth, 1);
}

START_TEST(the_nth_request_fails)
{
    fail_every_request(&operations[_i], false);
}
END_TEST

START_TEST(every_request_from_the_nth_on_fails)
{
    fail_every_request(&operations[_i], true);
}
END_TEST

START_TEST(held_locks_are_renewed_with_no_memory_at_all_and_the_client_then_recovers)
{
    enum { LOCKS = 100 };
    nodes_start(3);
    redlock_client *renewer = testbed_client("");
    struct batch batch;
    batch_start(&batch, renewer, "job", LOCKS,
                (redlock_options){.ttl_ms = 4500, .flags = REDLOCK_RENEW});
    batch_await(&batch);
    ck_assert_ok(redlock_extend(batch.locks[0], 4500));
    scarcity_begin(1, true);
    while (redlock_count(renewer, REDLOCK_COUNT_EXTENDED) < (uint64_t)3 * LOCKS &&
           redlock_count(renewer, REDLOCK_COUNT_LOST) == 0) {
        sleep_ms(10);
    }
    ck_assert(scarcity_end());
    ck_assert_uint_eq(redlock_count(renewer, REDLOCK_COUNT_LOST), 0);
    ck_assert_ok(try_acquire(renewer, "other", LONG_MS));
    batch_end(&batch);
}
END_TEST

/* hiredis has a malloc of its own, which only a real limit can fail. A sanitizer cannot run under
 * one. */
START_TEST(a_connection_reads_the_most_that_it_can_with_no_memory_at_all)
{
    static struct reader reader;
    static char bytes[READ_SIZE];
    struct fault fault;
    struct rlimit limit;
    ck_assert(redlock__reader_open(&reader));
    ck_assert_int_eq(getrlimit(RLIMIT_AS, &limit), 0);
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &(struct rlimit){0, limit.rlim_max}), 0);
    static void *volatile taken;
    do {
        taken = malloc(READ_SIZE / 2);
    } while (taken != NULL);
    const bool is_fed = redlock__reader_feed(&reader, bytes, sizeof bytes, &fault);
    setrlimit(RLIMIT_AS, &limit);
    ck_assert(is_fed);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("exhaustion");
    suite_add_loop(suite, the_nth_request_fails, 0, COUNT_OF(operations));
    suite_add_loop(suite, every_request_from_the_nth_on_fails, 0, COUNT_OF(operations));
    suite_add(suite, held_locks_are_renewed_with_no_memory_at_all_and_the_client_then_recovers);
    if (dlsym(RTLD_DEFAULT, "__sanitizer_print_stack_trace") == NULL) {
        suite_add(suite, a_connection_reads_the_most_that_it_can_with_no_memory_at_all);
    }
    return suite;
}
