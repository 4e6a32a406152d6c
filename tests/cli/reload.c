/* reload.c: `run --reload` follows its settings file, and the job goes on. */

#include <stdio.h>
#include <stdlib.h>

#include "cli.h"

/* A settings file for the nodes whose numbers are in `digits`. */
static const char *settings_for(const char *digits)
{
    const char *text = "timeout = 10s\nconnect_timeout = 10s\n";
    for (const char *digit = digits; *digit != '\0'; digit++) {
        text = format("%s%s\n", text, cluster_address(cluster, *digit - '0'));
    }
    return text;
}

static void replace_file(const char *text)
{
    ck_assert_int_eq(rename(scratch_file("new.conf", text), "locks.conf"), 0);
}

static struct program start_job(void)
{
    const struct program run = START_REDLOCK("--config", "locks.conf", "run", "--reload", "--ttl",
                                             "10m", "job", "-c", (WATCHED READY UNTIL_GO));
    command_await();
    return run;
}

static void finish_job(struct program run)
{
    scratch_file("go", "");
    ck_assert_exit(program_finish(run), 0);
}

START_TEST(a_node_is_replaced_under_a_job_and_its_standby)
{
    nodes_start(4);
    replace_file(settings_for("012"));
    const struct program run = start_job();
    const struct program standby =
        START_REDLOCK("--config", "locks.conf", "run", "--reload", "job", "touch", "ran");
    WAIT_UNTIL(nodes_channels() > 0);

    static const char *const lists[] = {"0123", "123"};
    for (int i = 0; i < COUNT_OF(lists); i++) {
        replace_file(settings_for(lists[i]));
        WAIT_UNTIL(count_in(file_text(run.err_path), "reloaded \"") == i + 1);
        WAIT_UNTIL(count_in(file_text(standby.err_path), "reloaded \"") == i + 1);
    }
    WAIT_UNTIL(node_info(0, "connected_clients") == 1);
    cluster_kill(cluster, 0);
    ck_assert(!file_exists("ran"));
    finish_job(run);
    ck_assert_exit(program_finish(standby), 0);
}
END_TEST

enum damage { MISTAKE, CUT_IN_A_LINE, CUT_AFTER_A_LINE, EMPTY, GONE, TWO_NODES_AT_ONCE };

static const char *const complaints[] = {
    [MISTAKE] = "colour",    [CUT_IN_A_LINE] = "may be cut short",
    [EMPTY] = "it is empty", [CUT_AFTER_A_LINE] = "lacks its last lines",
    [GONE] = "No such file", [TWO_NODES_AT_ONCE] = "one at a time",
};

static void damage_file(enum damage damage)
{
    const char *whole = settings_for("012");
    switch (damage) {
    case MISTAKE:
        replace_file(format("%scolour = red\n", whole));
        break;
    case CUT_IN_A_LINE:
        scratch_bytes("locks.conf", whole, strlen(whole) - 2);
        break;
    case CUT_AFTER_A_LINE:
        scratch_file("locks.conf", settings_for("01"));
        break;
    case EMPTY:
        scratch_file("locks.conf", "");
        break;
    case GONE:
        ck_assert_int_eq(remove("locks.conf"), 0);
        break;
    case TWO_NODES_AT_ONCE:
        replace_file(settings_for("013"));
    }
}

START_TEST(a_broken_or_half_written_file_changes_nothing_and_is_reported)
{
    nodes_start(4);
    replace_file(settings_for("012"));
    const struct program run = start_job();
    damage_file((enum damage)_i);
    await_message(run, "the settings stay as they were");
    ck_assert_contains(file_text(run.err_path), complaints[_i]);
    ck_assert_int_eq(node_info(2, "connected_clients"), 2);
    ck_assert_int_eq(node_info(3, "connected_clients"), 1);

    replace_file(settings_for("0123"));
    WAIT_UNTIL(nodes_with_key("job") == 4);
    finish_job(run);
}
END_TEST

START_TEST(a_password_is_rotated_under_a_job)
{
    nodes_start(3);
    nodes_do(0, 2, "ACL SETUSER locks on >old ~* &* +@all");
    replace_file(format("%susername = locks\npassword = old\n", settings_for("012")));
    const struct program run = start_job();

    nodes_do(0, 2, "ACL SETUSER locks >new");
    replace_file(format("%susername = locks\npassword = new\n", settings_for("012")));
    await_message(run, "reloaded \"");
    for (int node = 0; node < 3; node++) {
        nodes_do(node, node, "ACL SETUSER locks <old");
        nodes_do(node, node, "DEL job");
        nodes_do(node, node, "CLIENT KILL USER locks");
        WAIT_UNTIL(nodes_with_key("job") == 3);
    }
    finish_job(run);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = cli_suite("reload");
    suite_add(suite, a_node_is_replaced_under_a_job_and_its_standby);
    suite_add_loop(suite, a_broken_or_half_written_file_changes_nothing_and_is_reported, 0,
                   COUNT_OF(complaints));
    suite_add(suite, a_password_is_rotated_under_a_job);
    return suite;
}
