/* host.c: the library is a good guest: signals, descriptors, threads, fork, exec and close. */

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#include "support/testbed.h"

/* Returns a line for each entry of a directory. */
static char *list(const char *path)
{
    char *names = format("%s", "");
    DIR *directory = opendir(path);
    ck_assert_ptr_nonnull(directory);
    for (const struct dirent *entry; (entry = readdir(directory)) != NULL;) {
        if (entry->d_name[0] != '.') {
            names = format("%s%s\n", names, entry->d_name);
        }
    }
    closedir(directory);
    return names;
}

static int count_threads(void)
{
    return count_in(list("/proc/self/task"), "\n");
}

/* Leaves a client with every thread and descriptor that it can have. */
static redlock_lock *use_everything(redlock_client *client)
{
    nodes_do(0, cluster_size(cluster) - 1, "SET job theirs PX 200");
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire(client, "job", LONG_MS, REDLOCK_FOREVER,
                                 REDLOCK_RENEW | REDLOCK_FENCE, &lock));
    ck_assert(!loss_is_announced(lock, 0));
    return lock;
}

static redlock_status cycle_until_told(struct call *call)
{
    while (!file_exists(call->name)) {
        redlock_lock *lock = NULL;
        redlock_acquire(call->client, call->name, LONG_MS, 0, 0, &lock);
        redlock_release(lock);
    }
    return REDLOCK_OK;
}

START_TEST(a_node_that_dies_in_mid_write_raises_no_sigpipe)
{
    signal(SIGPIPE, SIG_DFL);
    nodes_start(3);
    redlock_client *client = testbed_client("");
    struct call calls[4];
    for (int i = 0; i < COUNT_OF(calls); i++) {
        calls[i] = (struct call){.client = client, .name = scratch_path(format("stop%d", i))};
        call_start(&calls[i], cycle_until_told);
    }
    for (int round = 0; round < 6; round++) {
        WAIT_UNTIL(node_calls(round % 3, "set") > 10);
        nodes_replace(round % 3, round % 3);
    }
    for (int i = 0; i < COUNT_OF(calls); i++) {
        scratch_file(format("stop%d", i), "");
        call_finish(&calls[i]);
    }
    client_wait_connected(client, 3);
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
}
END_TEST

/* Returns the signals that are blocked, ignored and caught, but for the C library's own. */
static const char *signal_state(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    const char *state = "";
    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction action;
        ck_assert_int_eq(sigaction(number, NULL, &action), 0);
        state = format("%s %d%d%d", state, sigismember(&blocked, number),
                       action.sa_handler == SIG_IGN, action.sa_handler == SIG_DFL);
    }
    return state;
}

START_TEST(the_library_takes_no_signal_and_changes_no_handler)
{
    nodes_start(3);
    const char *before = signal_state();
    redlock_lock *lock = use_everything(testbed_client(""));
    ck_assert_str_eq(signal_state(), before);

    /* Were one of the library's threads open to it, it would end the process. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    kill(getpid(), SIGUSR1);
    ck_assert_ok(redlock_release(lock));
    ck_assert_int_eq(sigwaitinfo(&signals, NULL), SIGUSR1);
}
END_TEST

static volatile sig_atomic_t interruptions;

static void count_interruption(int number)
{
    (void)number;
    interruptions++;
}

START_TEST(a_signal_does_not_cut_a_call_short)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    nodes_do(0, 2, "SET job theirs");
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_interruption}, NULL);
    const struct timeval period = {.tv_usec = 1000};
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);

    const int64_t began_ms = now_ms();
    redlock_lock *lock = NULL;
    ck_assert_status(redlock_acquire(client, "job", LONG_MS, 300, 0, &lock), REDLOCK_BUSY);
    ck_assert_int_ge(now_ms() - began_ms, 299);
    for (int i = 0; i < 100; i++) {
        ck_assert_ok(try_acquire(client, "free", LONG_MS));
    }
    client_close(client);
    setitimer(ITIMER_REAL, &(struct itimerval){{0}, {0}}, NULL);
    ck_assert_int_gt(interruptions, 0);
}
END_TEST

START_TEST(a_program_that_we_run_inherits_no_descriptor)
{
    nodes_start(3);
    const char *before = program_run(ARGV("ls", "/proc/self/fd")).out;
    redlock_lock *lock = use_everything(testbed_client(""));
    ck_assert_str_eq(program_run(ARGV("ls", "/proc/self/fd")).out, before);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(close_gives_back_every_thread_and_descriptor)
{
    nodes_start(3);
    /* A sanitizer starts a thread of its own with the first of ours. */
    struct call first = {.name = "job"};
    call_acquire(&first);
    call_finish(&first);
    const int threads = count_threads();
    const char *descriptors = list("/proc/self/fd");

    redlock_client *client = testbed_client("");
    ck_assert_ok(redlock_release(use_everything(client)));
    client_close(client);
    ck_assert_str_eq(list("/proc/self/fd"), descriptors);
    WAIT_UNTIL(count_threads() <= threads);
}
END_TEST

START_TEST(more_locks_need_no_more_threads)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *locks[200] = {must_acquire(client, "first", LONG_MS, REDLOCK_RENEW)};
    const int threads = count_threads();
    for (int i = 1; i < COUNT_OF(locks); i++) {
        locks[i] = must_acquire(client, format("job%d", i), LONG_MS, REDLOCK_RENEW);
    }
    ck_assert_int_le(count_threads(), threads);
    for (int i = 0; i < COUNT_OF(locks); i++) {
        ck_assert_ok(redlock_release(locks[i]));
    }
}
END_TEST

START_TEST(the_library_prints_nothing)
{
    nodes_start(3);
    nodes_each(cluster_kill, 0, 0);
    const char *output = scratch_file("output", "");
    const pid_t child = child_fork();
    if (child == 0) {
        const int fd = open(output, O_WRONLY | O_CLOEXEC);
        dup2(fd, STDOUT_FILENO);
        dup2(fd, STDERR_FILENO);
        redlock_client *client = NULL;
        ck_assert_ok(redlock_open(cluster_nodes(cluster), NULL, &client));
        redlock_lock *lock = NULL;
        ck_assert_ok(redlock_acquire(client, "job", LONG_MS, REDLOCK_FOREVER, 0, &lock));
        nodes_do(1, 2, "DEL job");
        redlock_release(lock);
        redlock_close(client);
        fflush(NULL);
        _exit(0);
    }
    ck_assert_int_eq(child_finish(child), 0);
    ck_assert_str_eq(file_text(output), "");
}
END_TEST

START_TEST(a_forked_child_cannot_use_or_end_its_parents_locks)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = testbed_lock(client, "job", LONG_MS, REDLOCK_RENEW);
    ck_assert(!loss_is_announced(lock, 0));
    /* So that the fork may catch a mutex locked. */
    struct call busy = {.client = client, .name = scratch_path("stop")};
    call_start(&busy, cycle_until_told);

    for (int i = 0; i < 20; i++) {
        const pid_t child = child_fork();
        if (child == 0) {
            redlock_lock *other = NULL;
            const bool refused =
                redlock_acquire(client, "other", LONG_MS, 0, 0, &other) == REDLOCK_INVALID &&
                redlock_break(client, "job", NULL) == REDLOCK_INVALID &&
                redlock_extend(lock, LONG_MS) == REDLOCK_INVALID &&
                redlock_validity_ms(lock) == 0 && redlock_release(lock) == REDLOCK_INVALID &&
                strstr(redlock_last_error(), "fork") != NULL;
            redlock_close(client);
            _exit(refused ? 0 : 1);
        }
        ck_assert_int_eq(child_finish(child), 0);
    }
    scratch_file("stop", "");
    call_finish(&busy);

    ck_assert_int_eq(nodes_with_value("job", redlock_value(lock)), 3);
    ck_assert(!loss_is_announced(lock, 0));
    ck_assert_ok(redlock_release(lock));
    ck_assert_uint_eq(redlock_count(client, REDLOCK_COUNT_CONNECTS), 3);
}
END_TEST

/* Else what was written to it could still run, after what is written to the next. */
START_TEST(a_connection_is_ended_although_a_forked_child_has_it_open)
{
    nodes_start(1);
    redlock_client *client = testbed_client("timeout=100ms connect_timeout=500ms");
    const pid_t child = child_fork();
    if (child == 0) {
        pause();
        _exit(0);
    }
    nodes_each(cluster_freeze, 0, 0);
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    WAIT_UNTIL(strstr(log_text(), "accepts the connection") != NULL);

    nodes_each(cluster_thaw, 0, 0);
    client_wait_connected(client, 1);
    /* The client's new connection, and the one that asks. */
    WAIT_UNTIL(node_info(0, "connected_clients") == 2);
    kill(child, SIGKILL);
    child_finish(child);
}
END_TEST

START_TEST(close_releases_held_locks_and_their_handles_answer_lost)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *plain = must_acquire(client, "plain", LONG_MS, 0);
    redlock_lock *renewing = must_acquire(client, "renewing", LONG_MS, REDLOCK_RENEW);
    ck_assert(!loss_is_announced(renewing, 0));

    client_close(client);
    ck_assert_str_eq(nodes_keys(), "");
    ck_assert(loss_is_announced(renewing, 0));
    ck_assert(loss_is_announced(plain, 0));
    ck_assert_int_eq(redlock_validity_ms(plain), 0);
    ck_assert_contains(redlock_value(plain), "@");
    ck_assert_status(redlock_extend(plain, LONG_MS), REDLOCK_LOST);
    ck_assert_status(redlock_release(plain), REDLOCK_LOST);
    redlock_detach(renewing);
}
END_TEST

START_TEST(close_cancels_waiters)
{
    nodes_start(3);
    nodes_do(0, 2, "SET job0 theirs");
    nodes_do(0, 2, "SET job1 theirs");
    redlock_client *client = testbed_client("retry_delay=1h");
    struct call waiters[6];
    for (int i = 0; i < COUNT_OF(waiters); i++) {
        waiters[i] = (struct call){.client = client, .name = format("job%d", i % 2)};
        call_wait_for_lock(&waiters[i]);
    }
    client_close(client);
    for (int i = 0; i < COUNT_OF(waiters); i++) {
        ck_assert_status(call_finish(&waiters[i]), REDLOCK_CANCELLED);
        ck_assert_ptr_null(waiters[i].lock);
    }
    WAIT_UNTIL(count_in(nodes_keys(), "\n") == 6);
}
END_TEST

START_TEST(close_ends_an_attempt_in_progress_and_leaves_no_key)
{
    nodes_start(3);
    const struct links *links = links_start();
    struct call call = {.client = testbed_client_via(links, "timeout=2s"),
                        .name = "job",
                        .options.ttl_ms = LONG_MS};
    links_hold(links, RELAY_REPLIES, 0, 2);
    call_acquire(&call);
    WAIT_UNTIL(nodes_with_key("job") == 3);

    client_close(call.client);
    ck_assert_status(call_finish(&call), REDLOCK_CANCELLED);
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

START_TEST(close_is_bounded_with_every_node_frozen)
{
    nodes_start(3);
    redlock_client *client = testbed_client("timeout=500ms");
    redlock_lock *locks[100];
    for (int i = 0; i < COUNT_OF(locks); i++) {
        WAIT_UNTIL(redlock_acquire(client, format("job%d", i), LONG_MS, 0, 0, &locks[i]) ==
                   REDLOCK_OK);
    }
    nodes_each(cluster_freeze, 0, 2);

    /* One time-out for each lock would be too long. */
    const int64_t began_ms = now_ms();
    client_close(client);
    ck_assert_int_lt(now_ms() - began_ms, PATIENCE_MS);
    for (int i = 0; i < COUNT_OF(locks); i++) {
        ck_assert_status(redlock_release(locks[i]), REDLOCK_LOST);
    }
}
END_TEST

START_TEST(close_does_not_wait_for_a_handshake)
{
    nodes_start(3);
    nodes_each(cluster_freeze, 0, 0);
    redlock_client *client = client_connect(cluster_nodes(cluster), "", 2);
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
    const int64_t began_ms = now_ms();
    client_close(client);
    ck_assert_int_lt(now_ms() - began_ms, PATIENCE_MS);
}
END_TEST

static redlock_status release(struct call *call)
{
    return redlock_release(call->lock);
}

START_TEST(a_handle_may_be_released_while_its_client_closes)
{
    nodes_start(1);
    for (int i = 0; i < 50; i++) {
        redlock_client *client = testbed_client("");
        struct call call = {.lock = must_acquire(client, "job", LONG_MS, REDLOCK_RENEW)};
        call_start(&call, release);
        client_close(client);
        call_finish(&call);
        ck_assert_int_eq(nodes_with_key("job"), 0);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("host");
    suite_add(suite, a_node_that_dies_in_mid_write_raises_no_sigpipe);
    suite_add(suite, the_library_takes_no_signal_and_changes_no_handler);
    suite_add(suite, a_signal_does_not_cut_a_call_short);
    suite_add(suite, a_program_that_we_run_inherits_no_descriptor);
    suite_add(suite, close_gives_back_every_thread_and_descriptor);
    suite_add(suite, more_locks_need_no_more_threads);
    suite_add(suite, the_library_prints_nothing);
    suite_add(suite, a_forked_child_cannot_use_or_end_its_parents_locks);
    suite_add(suite, a_connection_is_ended_although_a_forked_child_has_it_open);
    suite_add(suite, close_releases_held_locks_and_their_handles_answer_lost);
    suite_add(suite, close_cancels_waiters);
    suite_add(suite, close_ends_an_attempt_in_progress_and_leaves_no_key);
    suite_add(suite, close_is_bounded_with_every_node_frozen);
    suite_add(suite, close_does_not_wait_for_a_handshake);
    suite_add(suite, a_handle_may_be_released_while_its_client_closes);
    return suite;
}
