/* contention.c: many threads and many processes on one name never overlap. */

#include <sys/mman.h>
#include <unistd.h>

#include "support/testbed.h"

/* What the lock protects, in memory that every worker shares. */
static struct ledger {
    atomic_int inside;
    atomic_int grants;
    _Atomic uint64_t last_token;
    atomic_bool closed;
} * ledger;

static void open_ledger(void)
{
    ledger = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(ledger, MAP_FAILED);
}

static void work_under(const redlock_lock *lock)
{
    ck_assert_msg(ledger->inside++ == 0, "two holders");
    const uint64_t token = redlock_fence(lock);
    ck_assert_msg(token == 0 || token > atomic_exchange(&ledger->last_token, token),
                  "a stale token");
    sleep_ms(1);
    ledger->grants++;
    ledger->inside--;
}

/* Takes turns until the ledger closes, and has at least one. */
static redlock_status take_turns(struct call *call)
{
    for (int turns = 0; turns == 0 || !ledger->closed;) {
        redlock_lock *lock = NULL;
        if (redlock_acquire(call->client, "job", LONG_MS, call->options.wait_ms,
                            call->options.flags, &lock) == REDLOCK_OK) {
            work_under(lock);
            redlock_release(lock);
            turns++;
        } else {
            sleep_ms(1 + now_ns() % 20);
        }
    }
    return REDLOCK_OK;
}

static void wait_for_grants(int count)
{
    const int before = ledger->grants;
    for (int i = 1; i <= count; i++) {
        WAIT_UNTIL(ledger->grants >= before + i);
    }
}

static void start_workers(struct call *calls, int count, redlock_client *client,
                          redlock_options options)
{
    for (int i = 0; i < count; i++) {
        calls[i] = (struct call){.client = client, .options = options};
        call_start(&calls[i], take_turns);
    }
}

static void stop_workers(struct call *calls, int count)
{
    ledger->closed = true;
    for (int i = 0; i < count; i++) {
        call_finish(&calls[i]);
    }
}

static const redlock_options manners[] = {
    {.wait_ms = REDLOCK_FOREVER},
    {.wait_ms = REDLOCK_FOREVER, .flags = REDLOCK_FENCE | REDLOCK_RENEW},
    {.wait_ms = 3, .flags = REDLOCK_FENCE},
    {.wait_ms = 0},
};

START_TEST(threads_of_two_clients_never_overlap)
{
    open_ledger();
    nodes_start(3);
    struct call calls[12];
    start_workers(calls, 6, testbed_client(""), manners[_i]);
    start_workers(calls + 6, 6, testbed_client(""), manners[_i]);
    wait_for_grants(50);
    stop_workers(calls, COUNT_OF(calls));
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

START_TEST(processes_never_overlap_while_two_of_five_nodes_die)
{
    open_ledger();
    nodes_start(5);
    pid_t children[6];
    for (int i = 0; i < COUNT_OF(children); i++) {
        children[i] = child_fork();
        if (children[i] == 0) {
            /* A young node that says "held" and then dies holds up that round for the timeout. */
            struct call call = {.client = client_open(cluster_nodes(cluster), "timeout=5s"),
                                .options = manners[i % COUNT_OF(manners)]};
            take_turns(&call);
            clients_close();
            _exit(0);
        }
    }
    for (int node = 0; node < 2; node++) {
        wait_for_grants(50);
        nodes_each(cluster_kill, node, node);
    }
    wait_for_grants(50);
    ledger->closed = true;
    for (int i = 0; i < COUNT_OF(children); i++) {
        ck_assert_int_eq(child_finish(children[i]), 0);
    }
    ck_assert_int_eq(nodes_with_key("job"), 0);
}
END_TEST

START_TEST(connections_that_keep_breaking_cause_no_overlap_and_no_orphan)
{
    open_ledger();
    nodes_start(3);
    const struct links *links = links_start();
    struct call calls[6];
    for (int i = 0; i < 3; i++) {
        start_workers(calls + (ptrdiff_t)2 * i, 2, testbed_client_via(links, ""), manners[i]);
    }
    for (int i = 0; i < 15; i++) {
        wait_for_grants(5);
        relay_reset(links->to[i % 3]);
    }
    stop_workers(calls, COUNT_OF(calls));
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

/* As other Redlock clients do it: no queue, only SET NX on every node. */
static bool take_as_another_client(void)
{
    int granted = 0;
    for (int node = 0; node < 3; node++) {
        granted += strcmp(node_says(node, "SET job theirs NX PX %d", LONG_MS), "OK") == 0;
    }
    if (granted >= 2) {
        ck_assert_msg(ledger->inside == 0, "two holders");
    }
    nodes_do(0, 2, "EVAL %s 1 job",
             "if redis.call('get', KEYS[1]) == 'theirs' then redis.call('del', KEYS[1]) end");
    return granted >= 2;
}

START_TEST(another_redlock_client_gets_turns_among_our_waiters)
{
    open_ledger();
    nodes_start(3);
    struct call calls[4];
    for (int i = 0; i < COUNT_OF(calls); i++) {
        start_workers(calls + i, 1, testbed_client(""), manners[0]);
    }
    for (int turn = 0; turn < 3; turn++) {
        wait_for_grants(10);
        WAIT_UNTIL(take_as_another_client());
    }
    stop_workers(calls, COUNT_OF(calls));
}
END_TEST

/* Holds the lock for hold_ms, and returns how long it then stays free. */
static int64_t gap_after_a_hold(struct call *holder, struct call *next, int64_t hold_ms)
{
    *next = (struct call){.client = next->client, .name = "job"};
    call_wait_for_lock(next);
    sleep_ms(hold_ms);
    ck_assert_ok(redlock_release(holder->lock));
    const int64_t released_ms = now_ms();
    ck_assert_ok(call_finish(next));
    return now_ms() - released_ms;
}

/* Clients that only poll would never find a lock free that is always handed straight on. */
START_TEST(a_succession_of_holds_has_pauses_in_it)
{
    enum { HOLD_MS = 100 };
    nodes_start(1);
    struct call calls[] = {{.client = testbed_client("")}, {.client = testbed_client("")}};
    calls[0].lock = must_acquire(calls[0].client, "job", LONG_MS, 0);
    int holder = 0;
    for (int turn = 0; gap_after_a_hold(&calls[holder], &calls[1 - holder], HOLD_MS) < HOLD_MS / 4;
         turn++) {
        ck_assert_int_lt(turn, 100);
        holder = 1 - holder;
    }
    ck_assert_ok(redlock_release(calls[1 - holder].lock));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("contention");
    suite_add_loop(suite, threads_of_two_clients_never_overlap, 0, COUNT_OF(manners));
    suite_add(suite, processes_never_overlap_while_two_of_five_nodes_die);
    suite_add(suite, connections_that_keep_breaking_cause_no_overlap_and_no_orphan);
    suite_add(suite, another_redlock_client_gets_turns_among_our_waiters);
    suite_add(suite, a_succession_of_holds_has_pauses_in_it);
    return suite;
}
