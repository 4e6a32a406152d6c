/* clients.c: the test's clients, their log, and calls made on another thread. */

#include "support/clients.h"

#include <poll.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/support.h"

static redlock_client *open_clients[64];
static int opened;

static pthread_mutex_t log_mutex = PTHREAD_MUTEX_INITIALIZER;
static char log_lines[65536];

static void record(void *context, redlock_log_level level, const char *message)
{
    static const char *const levels[] = {"error", "warning", "info"};
    char *lines = context;
    pthread_mutex_lock(&log_mutex);
    const size_t used = strlen(lines);
    snprintf(lines + used, sizeof log_lines - used, "%s: %s\n", levels[level], message);
    pthread_mutex_unlock(&log_mutex);
}

const char *log_text(void)
{
    pthread_mutex_lock(&log_mutex);
    const char *copy = format("%s", log_lines);
    pthread_mutex_unlock(&log_mutex);
    return copy;
}

const char *log_line(const char *part)
{
    char *rest = format("%s", log_text());
    for (const char *line; (line = strsep(&rest, "\n")) != NULL;) {
        if (strstr(line, part) != NULL) {
            return line;
        }
    }
    return "";
}

redlock_config *config_with(const char *settings)
{
    redlock_config *config = NULL;
    ck_assert_ok(redlock_config_new(&config));
    char *rest = format("timeout=2m connect_timeout=2m %s", settings);
    for (char *value; (value = strtok_r(rest, " ", &rest)) != NULL;) {
        const char *key = strsep(&value, "=");
        ck_assert_ok(redlock_config_set(config, key, value));
    }
    return config;
}

redlock_client *client_open(const char *nodes, const char *settings)
{
    ck_assert_int_lt(opened, COUNT_OF(open_clients));
    redlock_config *config = config_with(settings);
    redlock_config_set_log(config, record, log_lines);
    ck_assert_ok(redlock_open(nodes, config, &open_clients[opened]));
    redlock_config_free(config);
    return open_clients[opened++];
}

redlock_client *client_connect(const char *nodes, const char *settings, int count)
{
    redlock_client *client = client_open(nodes, settings);
    client_wait_connected(client, count);
    return client;
}

void client_wait_connected(redlock_client *client, int count)
{
    const int64_t began_ms = now_ms();
    for (int connected;
         (connected = (int)redlock_count(client, REDLOCK_COUNT_CONNECTED_NOW)) != count;
         wait_pause(began_ms)) {
        ck_assert_msg(now_ms() - began_ms < PATIENCE_MS, "%d nodes are connected, not %d:\n%.2000s",
                      connected, count, log_text());
    }
}

void client_flush(redlock_client *client)
{
    redlock_view *view = NULL;
    ck_assert_ok(redlock_inspect(client, "job", &view));
    redlock_view_free(view);
}

void client_close(redlock_client *client)
{
    for (int i = 0; i < opened; i++) {
        if (open_clients[i] == client) {
            open_clients[i] = NULL;
        }
    }
    redlock_close(client);
}

void clients_close(void)
{
    while (opened > 0) {
        client_close(open_clients[opened - 1]);
        opened--;
    }
}

redlock_lock *must_acquire(redlock_client *client, const char *name, int64_t ttl_ms, unsigned flags)
{
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire(client, name, ttl_ms, 0, flags, &lock));
    return lock;
}

redlock_status try_acquire(redlock_client *client, const char *name, int64_t ttl_ms)
{
    redlock_lock *lock = NULL;
    const redlock_status status = redlock_acquire(client, name, ttl_ms, 0, 0, &lock);
    ck_assert((lock != NULL) == (status == REDLOCK_OK));
    ck_assert_ok(redlock_release(lock));
    return status;
}

bool loss_is_announced(redlock_lock *lock, int wait_ms)
{
    struct pollfd loss = {.events = POLLIN};
    ck_assert_ok(redlock_loss_fd(lock, &loss.fd));
    return poll(&loss, 1, wait_ms) == 1 && (loss.revents & POLLIN) != 0;
}

static void *run_call(void *argument)
{
    struct call *call = argument;
    call->thread_id = (pid_t)syscall(SYS_gettid);
    call->status = call->function(call);
    call->error = format("%s", redlock_last_error());
    call->done = true;
    return NULL;
}

void call_start(struct call *call, redlock_status (*function)(struct call *call))
{
    call->function = function;
    ck_assert_int_eq(pthread_create(&call->thread, NULL, run_call, call), 0);
}

static redlock_status acquire(struct call *call)
{
    call->options.size = sizeof call->options;
    return redlock_acquire_with(call->client, call->name, &call->options, &call->lock);
}

void call_acquire(struct call *call)
{
    call_start(call, acquire);
}

void call_wait_for_lock(struct call *call)
{
    call->options.ttl_ms = LONG_MS;
    call->options.wait_ms = REDLOCK_FOREVER;
    const uint64_t waiting = redlock_count(call->client, REDLOCK_COUNT_WAITING_NOW);
    call_acquire(call);
    WAIT_UNTIL(call->done || redlock_count(call->client, REDLOCK_COUNT_WAITING_NOW) > waiting);

    const char *state = format("/proc/self/task/%d/stat", (int)call->thread_id);
    for (int asleep = 0; asleep < 10 && !call->done; sleep_ms(2)) {
        asleep = strstr(file_text(state), ") S ") == NULL ? 0 : asleep + 1;
    }
}

static redlock_status extend(struct call *call)
{
    return redlock_extend(call->lock, call->options.ttl_ms);
}

void call_extend(struct call *call)
{
    call_start(call, extend);
}

redlock_status call_finish(struct call *call)
{
    WAIT_UNTIL(call->done);
    ck_assert_int_eq(pthread_join(call->thread, NULL), 0);
    return call->status;
}
