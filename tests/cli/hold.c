/* hold.c: `redlock hold`, as the program at the other end of its pipes sees it. */

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"

#define LOST "{\"event\":\"lost\"}\n"

static int input = -1;

static struct program start_hold(const char *rest)
{
    ck_assert_int_eq(mkfifo("input", 0600), 0);
    const struct program hold =
        program_start(ARGV("sh", "-c", format("exec redlock hold <input %s", rest)), NULL);
    input = open("input", O_WRONLY | O_CLOEXEC);
    return hold;
}

static void await_output(struct program hold, const char *part)
{
    WAIT_UNTIL(strstr(file_text(hold.out_path), part) != NULL);
}

static int64_t number_after(const char *text, const char *key)
{
    ck_assert_contains(text, key);
    return strtoll(strstr(text, key) + strlen(key), NULL, 10);
}

static int64_t unix_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

START_TEST(it_tells_of_the_grant_and_of_renewals_and_releases_at_the_end_of_its_input)
{
    cli_nodes(3);
    const struct program hold = start_hold("--ttl 3s --fence job");
    await_output(hold, "}\n");
    const char *acquired = file_text(hold.out_path);
    const int64_t until_ms = number_after(acquired, "\"valid_until\":");
    ck_assert_int_gt(until_ms, unix_ms());
    ck_assert_int_lt(until_ms, unix_ms() + 3000);
    WAIT_UNTIL(nodes_with_key("job") == 3);
    const char *value = node_says(0, "GET job");
    ck_assert_contains(
        acquired, format("{\"event\":\"acquired\",\"name\":\"job\",\"value\":\"%.*s\",\"fence\":",
                         (int)strcspn(value, "\n"), value));
    ck_assert_int_gt(number_after(acquired, "\"fence\":"), 0);

    ck_assert_int_eq(write(input, "ignored\n", 8), 8);
    WAIT_UNTIL(count_in(file_text(hold.out_path), "renewed") >= 2);
    close(input);
    const struct outcome outcome = program_finish(hold);
    ck_assert_exit(outcome, 0);
    ck_assert_int_gt(number_after(outcome.out, "{\"event\":\"renewed\",\"valid_until\":"),
                     until_ms + 100);
    ck_assert_lacks(outcome.out, "lost");
    ck_assert_str_eq(outcome.err, "");
    ck_assert_int_eq(nodes_with_key("job"), 0);
}
END_TEST

START_TEST(term_releases_the_lock)
{
    cli_nodes(3);
    const struct program hold = start_hold("--ttl 1h --slots 2 job");
    await_output(hold, ",\"slot\":");
    kill(hold.pid, SIGTERM);
    const struct outcome outcome = program_finish(hold);
    ck_assert_exit(outcome, 0);
    ck_assert_contains(outcome.out, "\"fence\":null,");
    ck_assert_exit(REDLOCK("status", "--slots", "2", "job"), 1);
}
END_TEST

START_TEST(a_signal_that_a_terminal_sends_to_the_parent_too_leaves_the_lock_to_the_parent)
{
    cli_nodes(3);
    const struct program hold = start_hold("--ttl 1h job");
    await_output(hold, "acquired");
    kill(hold.pid, SIGHUP);
    kill(hold.pid, SIGINT);
    ck_assert_exit(REDLOCK("acquire", "-w", "300ms", "job"), 75);
    close(input);
    ck_assert_exit(program_finish(hold), 0);
    ck_assert_exit(REDLOCK("status", "job"), 1);
}
END_TEST

START_TEST(a_lock_that_is_taken_away_is_lost)
{
    cli_nodes(3);
    const struct program hold = start_hold("--ttl 2s job");
    await_output(hold, "acquired");
    nodes_do(0, 2, "SET job theirs");
    const struct outcome outcome = program_finish(hold);
    ck_assert_exit(outcome, 76);
    ck_assert_contains(outcome.out, LOST);
    ck_assert_int_eq(nodes_with_value("job", "theirs"), 3);
}
END_TEST

START_TEST(when_the_nodes_go_silent_it_says_lost_while_the_lock_is_still_held)
{
    cli_nodes(3);
    const struct links *links = links_start();
    /* The drift leaves the test 2.7 s from the message to the keys' expiry. */
    const struct program hold =
        start_hold(format("--nodes %s --ttl 5s --set drift_factor=0.3 job", links->nodes));
    await_output(hold, "acquired");
    WAIT_UNTIL(nodes_with_key("job") == 3);
    links_hold(links, RELAY_BOTH, 0, 1);
    await_output(hold, LOST);
    ck_assert_exit(REDLOCK("acquire", "-n", "job"), 75);
    links_each(links, relay_cut, 0, 1);
    ck_assert_exit(program_finish(hold), 76);
    ck_assert_int_eq(node_says(2, "EXISTS job")[0], '1'); /* it is left to expire */
}
END_TEST

START_TEST(a_parent_that_does_not_read_keeps_its_lock_and_still_sees_the_output_end)
{
    cli_nodes(1);
    ck_assert_int_eq(mkfifo("output", 0600), 0);
    const int output = open("output", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    const struct program hold = start_hold("--ttl 3s job >output");
    char bytes[4096] = "";
    WAIT_UNTIL(read(output, bytes, sizeof bytes) > 0);
    const int filler = open("output", O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    while (write(filler, bytes, sizeof bytes) > 0 || write(filler, bytes, 1) > 0) {
    }
    close(filler);
    ASSERT_STAYS(nodes_with_key("job") == 1, 3100);
    nodes_do(0, 0, "SET job theirs");
    ck_assert_exit(program_finish(hold), 76);
    WAIT_UNTIL(read(output, bytes, sizeof bytes) == 0);
}
END_TEST

START_TEST(a_busy_lock_prints_nothing_and_the_end_of_the_input_ends_a_wait)
{
    cli_nodes(1);
    cli_acquire("job", "1h");
    const struct outcome refused = REDLOCK("hold", "-n", "job");
    ck_assert_exit(refused, 75);
    ck_assert_str_eq(refused.out, "");

    const struct program hold = start_hold("-v job");
    await_message(hold, "waiting");
    close(input);
    const struct outcome outcome = program_finish(hold);
    ck_assert_exit(outcome, 75);
    ck_assert_str_eq(outcome.out, "");
}
END_TEST

START_TEST(a_grant_that_cannot_be_printed_is_released)
{
    cli_nodes(1);
    ck_assert_exit(program_finish(start_hold("--ttl 1h job >/dev/full")), 74);
    ck_assert_int_eq(nodes_with_key("job"), 0);
}
END_TEST

/* The program behind `hold` only begins to stop at "lost", and nobody has broken its other name. */
START_TEST(force_on_one_name_of_a_hold_leaves_the_other_to_expire)
{
    cli_nodes(3);
    const struct program hold = start_hold("--ttl 1h --also other job");
    await_output(hold, "acquired");
    WAIT_UNTIL(nodes_with_key("other") == 3);
    ck_assert_exit(REDLOCK("release", "--force", "--set", "owner=admin", "job"), 0);
    nodes_do(0, 0, "SAVE");
    cluster_start_with_data(cluster, 0); /* so that it looks before its next renewal */
    const struct outcome outcome = program_finish(hold);
    ck_assert_exit(outcome, 76);
    ck_assert_contains(outcome.err, "admin broke it");
    ck_assert_exit(REDLOCK("acquire", "-n", "other"), 75);
    ck_assert_contains(REDLOCK("history", "other").out, "lost: admin broke it");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = cli_suite("hold");
    suite_add(suite, it_tells_of_the_grant_and_of_renewals_and_releases_at_the_end_of_its_input);
    suite_add(suite, term_releases_the_lock);
    suite_add(suite,
              a_signal_that_a_terminal_sends_to_the_parent_too_leaves_the_lock_to_the_parent);
    suite_add(suite, a_lock_that_is_taken_away_is_lost);
    suite_add(suite, when_the_nodes_go_silent_it_says_lost_while_the_lock_is_still_held);
    suite_add(suite, a_parent_that_does_not_read_keeps_its_lock_and_still_sees_the_output_end);
    suite_add(suite, a_busy_lock_prints_nothing_and_the_end_of_the_input_ends_a_wait);
    suite_add(suite, a_grant_that_cannot_be_printed_is_released);
    suite_add(suite, force_on_one_name_of_a_hold_leaves_the_other_to_expire);
    return suite;
}
