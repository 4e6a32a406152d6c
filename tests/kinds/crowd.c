/* crowd.c: hosts in zones that take locks over and over, each on a thread of its own. */

#include "crowd.h"

#include "base/list.h"

const struct network networks[2] = {{"no delay", 0}, {"zones", 10}};

redlock_client *host_in(int zone, int network, const char *settings)
{
    return testbed_client_via(links_start_in_zone(zone, networks[network].round_trip_ms), settings);
}

redlock_status take(redlock_client *client, const char *const *names, redlock_options options,
                    redlock_lock **lock)
{
    size_t count = 0;
    while (names[count] != NULL) {
        count++;
    }
    options.size = sizeof options;
    options.ttl_ms = options.ttl_ms != 0 ? options.ttl_ms : LONG_MS;
    return redlock_acquire_all(client, names, count, &options, lock);
}

redlock_lock *must_take(redlock_client *client, const char *const *names, redlock_options options)
{
    redlock_lock *lock = NULL;
    ck_assert_ok(take(client, names, options, &lock));
    return lock;
}

redlock_status try_take(redlock_client *client, const char *const *names, redlock_options options)
{
    redlock_lock *lock = NULL;
    const redlock_status status = take(client, names, options, &lock);
    ck_assert_ok(redlock_release(lock));
    return status;
}

static atomic_bool stops;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct name {
    int holders;
    int writers;
    int max_holders;
    uint64_t token;
} names[128];

static void count_holder(const struct member *member, const redlock_lock *lock, int change)
{
    const bool writes = (member->options.flags & REDLOCK_SHARED) == 0;
    const int allowed = member->options.slots > 0 ? (int)member->options.slots : 1;
    pthread_mutex_lock(&mutex);
    for (const char *const *text = member->names; *text != NULL; text++) {
        struct name *name = &names[(int)**text];
        name->holders += change;
        name->writers += writes ? change : 0;
        name->max_holders = name->holders > name->max_holders ? name->holders : name->max_holders;
        ck_assert_msg(name->writers == 0 || !writes || name->holders <= allowed,
                      "%s has %d holders", *text, name->holders);
        ck_assert_msg(writes || name->writers == 0, "%s is read while it is written", *text);
        if (change > 0 && redlock_fence(lock) != 0 && allowed == 1) {
            ck_assert_uint_gt(redlock_fence(lock), name->token);
            name->token = redlock_fence(lock);
        }
    }
    pthread_mutex_unlock(&mutex);
}

static redlock_status take_turns(struct call *call)
{
    struct member *member = CONTAINER_OF(call, struct member, call);
    redlock_options options = member->options;
    options.wait_ms = REDLOCK_FOREVER;
    while (!stops) {
        redlock_lock *lock = must_take(member->client, member->names, options);
        count_holder(member, lock, 1);
        sleep_ms(member->hold_ms);
        count_holder(member, lock, -1);
        redlock_release(lock); /* it may find a node restarted under a bare quorum */
        member->turns++;
    }
    return REDLOCK_OK;
}

void crowd_start(struct member *members, int count)
{
    for (int i = 0; i < count; i++) {
        call_start(&members[i].call, take_turns);
    }
}

void crowd_await_turns(struct member *members, int count, int turns)
{
    int goals[16];
    ck_assert_int_le(count, COUNT_OF(goals));
    for (int i = 0; i < count; i++) {
        goals[i] = members[i].turns + turns;
    }
    for (int i = 0; i < count; i++) {
        WAIT_UNTIL(members[i].turns >= goals[i]);
    }
}

void crowd_stop(struct member *members, int count)
{
    stops = true;
    for (int i = 0; i < count; i++) {
        ck_assert_ok(call_finish(&members[i].call));
    }
}

int crowd_max_holders(char name)
{
    pthread_mutex_lock(&mutex);
    const int holders = names[(int)name].max_holders;
    pthread_mutex_unlock(&mutex);
    return holders;
}
