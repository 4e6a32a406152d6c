/* step.c: how any thread drives the engine, and carries out its effects. */

#include "runtime/step.h"

#include "base/os.h"
#include "engine/request.h"
#include "runtime/connections.h"
#include "runtime/log.h"

#define CORKED_NS MILLISECOND

void redlock__client_lock(redlock_client *client)
{
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&client->mutex);
    client->cancel_state = cancel_state;
}

const struct engine *redlock__client_engine(const redlock_client *client)
{
    return client->engine;
}

static void run_completions(redlock_client *client)
{
    struct list *completed = &redlock__engine_effects(client->engine)->completed;
    for (struct list *link; (link = list_pop(completed)) != NULL;) {
        struct completion *completion = CONTAINER_OF(link, struct request, link)->completion;
        if (completion->complete != NULL) {
            completion->complete(client, completion);
        }
    }
}

void redlock__client_step(redlock_client *client, const struct event *event)
{
    /* Read under the mutex, as everywhere: no lease that was seen to end can then be extended. */
    client->now_ns = redlock__os_now();
    redlock__engine_step(client->engine, event, client->now_ns);
    run_completions(client);
}

/* ---- Sleepers ---- */

/* Threads that go to sleep together tend to be woken together, and so share a word. */
void redlock__sleeper_init(redlock_client *client, struct sleeper *sleeper)
{
    const unsigned number = client->next_bit++ % (FUTEX_WORDS * FUTEX_BITS);
    sleeper->word = &client->futex_words[number / FUTEX_BITS];
    sleeper->bit = number % FUTEX_BITS;
    atomic_store(&sleeper->woken, false);
}

void redlock__sleeper_wake(redlock_client *client, struct sleeper *sleeper)
{
    sleeper->next = client->woken;
    client->woken = sleeper;
}

void redlock__client_wake_fd(redlock_client *client, int wake_fd)
{
    if (client->woken_fd >= 0) {
        redlock__os_wake(client->woken_fd);
    }
    client->woken_fd = wake_fd;
}

static void wake_sleepers(struct sleeper *woken)
{
    while (woken != NULL) {
        atomic_uint *word = woken->word;
        uint32_t bits = 0;
        while (woken != NULL && woken->word == word) {
            struct sleeper *sleeper = woken;
            woken = sleeper->next;
            bits |= UINT32_C(1) << sleeper->bit;
            atomic_store(&sleeper->woken, true); /* it may be gone from here on */
        }
        redlock__os_futex_wake(word, bits);
    }
}

/* ---- Effects ---- */

void redlock__client_cork(redlock_client *client)
{
    client->corks++;
}

void redlock__client_uncork(redlock_client *client)
{
    client->corks--;
}

static void send_unless_corked(redlock_client *client, const struct effects *effects,
                               unsigned *kinds)
{
    const nodeset sending =
        effects->sending[COMMAND_CONNECTION] | effects->sending[PUBSUB_CONNECTION];
    const bool is_last_chance = (sending & (effects->retire | client->connections.stopping)) != 0;
    if (sending != 0 && client->corks > 0 && client->now_ns < client->uncork_ns &&
        !is_last_chance) {
        client->uncork_ns = min(client->uncork_ns, client->now_ns + CORKED_NS);
    } else {
        client->uncork_ns = NEVER;
        redlock__engine_seal(client->engine);
        redlock__connections_send(client, kinds);
    }
}

/* A node's thread takes the mutex for a write only if it sees the flag. So set that first, and then
 * look at what they have written. */
static void follow_writes(redlock_client *client, const struct effects *effects)
{
    if (effects->awaits_writes) {
        atomic_store(&client->awaits_writes, true);
        redlock__connections_report_writes(client);
    }
    if (!effects->awaits_writes &&
        atomic_load_explicit(&client->awaits_writes, memory_order_relaxed)) {
        atomic_store(&client->awaits_writes, false);
    }
}

/* Returns a bit for each kind of connection whose threads must be woken. */
static unsigned carry_out(redlock_client *client, const struct effects *effects)
{
    unsigned kinds = 0;
    uint64_t sequence = 0;
    do {
        follow_writes(client, effects);
        run_completions(client);
        sequence = effects->sequence;
        send_unless_corked(client, effects, &kinds);
    } while (sequence != effects->sequence || !list_is_empty(&effects->completed));
    redlock__connections_control(client, &kinds);

    /* Most timers are cleared before they fire. The alarm stays set, and saves a system call. */
    const int64_t deadline_ns = min(effects->deadline_ns, client->uncork_ns);
    if (deadline_ns < client->alarm_ns && client->has_timer_thread) {
        client->alarm_ns = deadline_ns;
        redlock__os_alarm_set(client->alarm, deadline_ns - redlock__os_now());
    }
    return kinds;
}

void redlock__client_unlock(redlock_client *client)
{
    struct effects *effects = redlock__engine_effects(client->engine);
    const unsigned kinds = carry_out(client, effects);
    const int cancel_state = client->cancel_state;
    struct sleeper *woken = client->woken;
    const int woken_fd = client->woken_fd;
    client->woken = NULL;
    client->woken_fd = -1;
    struct list log;
    list_init(&log);
    list_splice(&log, &effects->log);
    const bool logs = !list_is_empty(&log);
    if (logs) {
        pthread_rwlock_rdlock(&client->log_lock);
    }
    pthread_mutex_unlock(&client->mutex);

    for (unsigned kind = 0; kind < CONNECTION_KINDS; kind++) {
        if ((kinds >> kind & 1) != 0) {
            redlock__os_wake(client->connections.wake_fds[kind]);
        }
    }
    if (woken_fd >= 0) {
        redlock__os_wake(woken_fd);
    }
    wake_sleepers(woken);
    if (logs) {
        redlock__log_write(client->opened_with, &log);
        pthread_rwlock_unlock(&client->log_lock);
    }
    pthread_setcancelstate(cancel_state, NULL);
}
