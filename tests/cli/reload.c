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

static const struct {
    const char *name;
    const char *nodes; /* in the new file; NULL if there is none */
    const char *more;
    const char *says;
} damages[] = {
    {"a mistake", "012", "colour = red\n", "colour"},
    {"two nodes at once", "013", "", "one at a time"},
    {"emptied", NULL, "", "it is empty"},
    {"removed", NULL, NULL, "No such file"},
};

START_TEST(a_broken_file_changes_nothing_and_is_reported)
{
    nodes_start(4);
    replace_file(settings_for("012"));
    const struct program run = start_job();
    if (damages[_i].more == NULL) {
        ck_assert_int_eq(remove("locks.conf"), 0);
    } else {
        const char *nodes = damages[_i].nodes;
        replace_file(format("%s%s", nodes != NULL ? settings_for(nodes) : "", damages[_i].more));
    }
    await_message(run, "the settings stay as they were");
    ck_assert_contains(file_text(run.err_path), damages[_i].says);
    ck_assert_int_eq(node_info(2, "connected_clients"), 2);
    ck_assert_int_eq(node_info(3, "connected_clients"), 1);

    replace_file(settings_for("0123"));
    WAIT_UNTIL(nodes_with_key("job") == 4);
    finish_job(run);
}
END_TEST

START_TEST(a_file_is_loaded_once_it_has_stopped_changing_and_needs_no_final_newline)
{
    nodes_start(4);
    replace_file(settings_for("012"));
    const struct program run = start_job();
    const char *whole = settings_for("0123");
    for (size_t size = 0; size < strlen(whole); size++) {
        scratch_bytes("locks.conf", whole, size);
        ASSERT_STAYS(file_text(run.err_path)[0] == '\0', 20);
    }
    WAIT_UNTIL(nodes_with_key("job") == 4);
    await_message(run, "reloaded");
    ck_assert_str_eq(file_text(run.err_path), "redlock: reloaded \"locks.conf\"\n");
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
        nodes_do(node, node, "FLUSHALL");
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
    suite_add_loop(suite, a_broken_file_changes_nothing_and_is_reported, 0, COUNT_OF(damages));
    suite_add(suite, a_file_is_loaded_once_it_has_stopped_changing_and_needs_no_final_newline);
    suite_add(suite, a_password_is_rotated_under_a_job);
    return suite;
}
