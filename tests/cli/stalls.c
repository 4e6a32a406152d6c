/* stalls.c: a stream that nobody reads, or a file that nobody writes, hangs nothing. */

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../tools/redlock/cli/messages.h"
#include "cli.h"

static int full = -1;

/* Makes the FIFO "full", with no room for another byte. */
static void fill(void)
{
    ck_assert_int_eq(mkfifo("full", 0600), 0);
    full = open("full", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    static const char page[4096];
    while (write(full, page, sizeof page) > 0 || write(full, page, 1) > 0) {
    }
}

static struct program start_stalled(const char *line)
{
    fill();
    return program_start(ARGV("sh", "-c", format("exec redlock %s", line)), NULL);
}

static struct outcome finish(struct program program)
{
    WAIT_UNTIL(!child_is_running(program.pid));
    return program_finish(program);
}

#define SLEEPER "'" WATCHED READY "exec sleep 60'"

START_TEST(a_full_stderr_hinders_neither_renewal_nor_the_watchdogs_replacement_nor_term)
{
    cli_nodes(3);
    const struct program run = start_stalled(
        "run -v --ttl 3s --grace 100ms --set timeout=500ms job -c " SLEEPER " 2>full");
    const pid_t command = command_await();
    const char *flags = strstr(file_text(format("/proc/%d/fdinfo/2", command)), "flags:");
    ck_assert_ptr_nonnull(flags);
    ck_assert_int_eq(strtol(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK, 0);
    for (int node = 0; node < 3; node++) {
        WAIT_UNTIL(nodes_with_key("job") == 3);
        cluster_start_empty(cluster, node);
    }
    const pid_t watchdog = watchdog_await(run);
    kill(watchdog, SIGKILL);
    WAIT_UNTIL(process_state(watchdog) == 0);
    watchdog_await(run);
    ASSERT_STAYS(command_lives(), 3000);
    kill(run.pid, SIGTERM);
    ck_assert_exit(finish(run), 143);
    ck_assert_int_eq(nodes_with_key("job"), 0);
}
END_TEST

START_TEST(a_full_stderr_does_not_keep_the_lock_past_max_hold)
{
    cli_nodes(1);
    ck_assert_exit(finish(start_stalled("run --max-hold 200ms job sleep 60 2>full")), 76);
    ck_assert_int_eq(nodes_with_key("job"), 0);
}
END_TEST

START_TEST(a_full_stderr_does_not_hinder_acquire)
{
    cli_nodes(1);
    ck_assert_exit(finish(start_stalled("acquire -v --ttl 1h job 2>full")), 0);
    ck_assert_int_eq(nodes_with_key("job"), 1);
}
END_TEST

static bool reading_finds(const char *part)
{
    static char bytes[1024 * 1024]; /* all that a pipe holds, so no message is cut */
    ssize_t size = 0;
    while ((size = read(full, bytes, sizeof bytes)) > 0) {
        if (memmem(bytes, (size_t)size, part, strlen(part)) != NULL) {
            return true;
        }
    }
    return false;
}

START_TEST(a_reader_that_comes_late_gets_what_was_said)
{
    cli_nodes(1);
    const struct program run = start_stalled("run -v job -c " SLEEPER " 2>full");
    command_await();
    WAIT_UNTIL(reading_finds("redlock: acquired \"job\""));
    kill(run.pid, SIGTERM);
    ck_assert_exit(finish(run), 143);
}
END_TEST

static const struct {
    const char *name;
    int flags;
} streams[] = {
    {"blocking", 0},
    {"non-blocking", O_NONBLOCK},
};

START_TEST(messages_beyond_the_queue_are_dropped_and_counted)
{
    fill();
    const int before = dup(STDERR_FILENO);
    dup2(open("full", O_WRONLY | O_CLOEXEC | streams[_i].flags), STDERR_FILENO);
    for (int i = 0; i < 100; i++) {
        say("%1013d", i); /* takes 1 KiB of the 64 */
    }
    WAIT_UNTIL(reading_finds("messages dropped: 36\n"));
    messages_flush();
    dup2(before, STDERR_FILENO);
}
END_TEST

START_TEST(term_ends_an_acquire_that_cannot_print_and_leaves_no_key)
{
    cli_nodes(1);
    const struct program acquire = start_stalled("acquire -v --ttl 1h job >full");
    WAIT_UNTIL(strstr(file_text(acquire.err_path), "acquired") != NULL);
    ASSERT_STAYS(nodes_with_key("job") == 1, 100);
    kill(acquire.pid, SIGTERM);
    ck_assert_exit(finish(acquire), 143);
    ck_assert_int_eq(nodes_with_key("job"), 0);
}
END_TEST

static const struct {
    const char *name;
    const char *line;
    int signal;
} readers[] = {
    {"run, TERM", "run job touch ran", SIGTERM},
    {"run, INT", "run job touch ran", SIGINT},
    {"acquire, TERM", "acquire job", SIGTERM},
    {"acquire, INT", "acquire job", SIGINT},
};

START_TEST(a_signal_ends_the_wait_for_a_settings_file)
{
    const int signal = readers[_i].signal;
    ck_assert_int_eq(mkfifo("settings", 0600), 0);
    const struct program reader = program_start(
        ARGV("sh", "-c", format(WATCHED "exec redlock --config settings %s", readers[_i].line)),
        NULL);
    WAIT_UNTIL(open("settings", O_WRONLY | O_NONBLOCK | O_CLOEXEC) >= 0);
    kill(reader.pid, signal);
    ck_assert_exit(finish(reader), 128 + signal);
    WAIT_UNTIL(!command_lives());
    ck_assert(!file_exists("ran"));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = cli_suite("stalls");
    suite_add(suite, a_full_stderr_hinders_neither_renewal_nor_the_watchdogs_replacement_nor_term);
    suite_add(suite, a_full_stderr_does_not_keep_the_lock_past_max_hold);
    suite_add(suite, a_full_stderr_does_not_hinder_acquire);
    suite_add(suite, a_reader_that_comes_late_gets_what_was_said);
    suite_add_loop(suite, messages_beyond_the_queue_are_dropped_and_counted, 0, COUNT_OF(streams));
    suite_add(suite, term_ends_an_acquire_that_cannot_print_and_leaves_no_key);
    suite_add_loop(suite, a_signal_ends_the_wait_for_a_settings_file, 0, COUNT_OF(readers));
    return suite;
}
