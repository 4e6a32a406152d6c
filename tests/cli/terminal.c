/* terminal.c: `redlock run` typed into an interactive shell on a pseudo-terminal. */

#include <fcntl.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "cli.h"

#define CTRL_C "\003"
#define CTRL_Z "\032"
#define CTRL_BACKSLASH "\034"

#define READER WATCHED READY "read line; echo \"got $line\""

static int keyboard = -1;
static struct program login;
static char screen[16384];
static size_t screen_size;
static size_t seen;

static bool screen_shows(const char *text)
{
    const ssize_t size = read(keyboard, screen + screen_size, sizeof screen - 1 - screen_size);
    screen_size += size > 0 ? (size_t)size : 0;
    return strstr(screen + seen, text) != NULL;
}

static void expect(const char *text)
{
    for (const int64_t began_ms = now_ms(); !screen_shows(text); wait_pause(began_ms)) {
        ck_assert_msg(now_ms() - began_ms < PATIENCE_MS, "no \"%s\" in: %.2000s", text, screen);
    }
    seen = (size_t)(strstr(screen + seen, text) - screen) + strlen(text);
}

static void type(const char *keys)
{
    ck_assert_int_eq(write(keyboard, keys, strlen(keys)), (ssize_t)strlen(keys));
}

/* Starts a session on a new terminal, with the script `script` in the variable $script. */
static void log_in_to(const char *program, const char *script)
{
    cli_nodes(1);
    keyboard = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    ck_assert(keyboard >= 0 && grantpt(keyboard) == 0 && unlockpt(keyboard) == 0);
    setenv("script", script, 1);
    login = program_start(ARGV("setsid", "sh", "-c",
                               format("exec <>%s >&0 2>&0; exec %s", ptsname(keyboard), program)),
                          NULL);
}

static void log_in(const char *script)
{
    log_in_to("env TERM=dumb HISTFILE= PS1='[$?]> ' bash --norc --noediting -ib", script);
    expect("[0]> ");
}

static void assert_nothing_is_left(void)
{
    WAIT_UNTIL(!command_lives() && nodes_with_key("job") == 0);
}

START_TEST(the_command_has_the_terminal_and_then_the_script_has_it_back)
{
    log_in(READER);
    type("sh -c 'redlock run job -c \"$script\"; read more; echo \"then $more\"'\n");
    const pid_t command = command_await();
    ck_assert_int_eq(tcgetpgrp(keyboard), command);
    type("one\ntwo\n");
    expect("got one");
    expect("then two");
    expect("[0]> ");
}
END_TEST

START_TEST(ctrl_c_ends_the_calling_script_too)
{
    static const char *const redirections[] = {"", ">/dev/null"};
    log_in(WATCHED "mkfifo never; " READY "read line <never");
    type(format("bash -c 'redlock run --min-hold 1h job -c \"$script\" %s; touch went-on'\n",
                redirections[_i]));
    command_await();
    type(CTRL_C);
    expect("[130]> ");
    assert_nothing_is_left();
    ck_assert(!file_exists("went-on"));
}
END_TEST

START_TEST(ctrl_c_ends_a_script_that_is_waiting_for_the_lock)
{
    log_in("");
    nodes_do(0, 0, "SET job theirs");
    type("bash -c 'redlock run job true; touch went-on'\n");
    WAIT_UNTIL(node_calls(0, "set") > 1);
    type(CTRL_C);
    expect("[130]> ");
    ck_assert(!file_exists("went-on"));
}
END_TEST

START_TEST(ctrl_backslash_quits)
{
    log_in(READER);
    type("redlock run job -c \"$script\"\n");
    command_await();
    type(CTRL_BACKSLASH);
    expect("Quit");
    expect("[131]> ");
    assert_nothing_is_left();
}
END_TEST

START_TEST(a_kill_aimed_at_run_alone_does_not_end_the_script)
{
    log_in(WATCHED "echo ${REDLOCK_HELD_1#pid=} >run; " READY "read line");
    type("sh -c 'redlock run job -c \"$script\"; echo went on with $?'\n");
    command_await();
    kill((pid_t)strtol(file_text("run"), NULL, 10), SIGINT);
    expect("went on with 130");
}
END_TEST

/* Until it is about to run the program, the shell's child ignores Ctrl-Z. */
static void await_cat(void)
{
    WAIT_UNTIL(process_child(login.pid, "cat") != 0);
}

START_TEST(ctrl_z_stops_the_job_and_fg_continues_it)
{
    static const char *const lines[] = {
        "redlock run --ttl 1m job -c \"$script\"\n",
        "sh -c 'redlock run --ttl 1m job -c \"$script\"; exit'\n",
        "redlock run --ttl 1m job -c \"$script\" | cat\n",
    };
    log_in(READER);
    type(lines[_i]);
    const pid_t command = command_await();
    WAIT_UNTIL(tcgetpgrp(keyboard) == command && process_state(command) == 'S');
    if (strchr(lines[_i], '|') != NULL) {
        await_cat();
    }
    type(CTRL_Z);
    expect("Stopped");
    expect("]> ");
    ck_assert_int_eq(process_state(command), 'T');
    type("fg\n");
    WAIT_UNTIL(tcgetpgrp(keyboard) == command);
    type("one\n");
    expect("got one");
    expect("[0]> ");
    assert_nothing_is_left();
}
END_TEST

START_TEST(ctrl_z_reaches_a_command_that_does_not_have_the_terminal)
{
    log_in(WATCHED "mkfifo go; " READY "read line <go");
    type("redlock run --ttl 1m job -c \"$script\" | cat\n");
    const pid_t command = command_await();
    await_cat();
    ck_assert_int_ne(tcgetpgrp(keyboard), command);
    type(CTRL_Z);
    expect("Stopped");
    ck_assert_int_eq(process_state(command), 'T');
    type("bg; echo >go\n");
    expect("Done");
    assert_nothing_is_left();
}
END_TEST

START_TEST(a_job_left_stopped_loses_its_command_before_its_lock)
{
    log_in(WATCHED "trap '' TERM; mkfifo never; " READY "read line <never");
    type("redlock run " LAPSING " job -c \"$script\"\n");
    command_await();
    type(CTRL_Z);
    expect("Stopped");
    WAIT_UNTIL(nodes_with_key("job") == 0 || !command_lives());
    ck_assert(!command_lives());
    type("fg\n");
    expect("[76]> ");
}
END_TEST

START_TEST(a_pager_keeps_the_terminal_while_the_command_runs)
{
    log_in(WATCHED "mkfifo go; " READY "echo page; read line <go");
    type("redlock run job -c \"$script\" | "
         "(read text; stty -echo </dev/tty; read key </dev/tty; echo \"$text $key\"; echo >go)\n");
    command_await();
    type("q\n");
    expect("page q");
    expect("[0]> ");
    ck_assert_lacks(screen, "Stopped");
    assert_nothing_is_left();
}
END_TEST

START_TEST(a_prompt_and_then_a_pager_each_get_the_terminal)
{
    log_in("mkfifo go; " READER "; read line <go");
    type("redlock run job -c \"$script\" | "
         "(read text; read key </dev/tty; echo \"$text $key\"; echo >go)\n");
    command_await();
    type("secret\nq\n");
    expect("got secret q");
    expect("[0]> ");
    assert_nothing_is_left();
}
END_TEST

START_TEST(a_background_job_stops_for_input_and_does_not_take_the_terminal)
{
    log_in(READER);
    type("redlock run --ttl 1m job -c \"$script\" &\n");
    const pid_t command = command_await();
    expect("Stopped");
    ck_assert_int_eq(tcgetpgrp(keyboard), login.pid);
    type("fg\n");
    WAIT_UNTIL(tcgetpgrp(keyboard) == command);
    type("one\n");
    expect("got one");
    assert_nothing_is_left();
}
END_TEST

START_TEST(a_command_that_waits_for_a_terminal_that_nobody_can_give_is_ended)
{
    log_in(WATCHED "until [ -e go ]; do sleep 0.02; done; read line </dev/tty");
    type("(redlock run job -c \"$script\" &); touch go\n");
    expect("waits for a terminal");
    assert_nothing_is_left();
}
END_TEST

START_TEST(with_no_shell_to_stop_for_ctrl_z_does_nothing)
{
    log_in_to("redlock run job -c \"$script\"", READER);
    command_await();
    type(CTRL_Z "one\n");
    expect("got one");
    ck_assert_exit(program_finish(login), 0);
}
END_TEST

START_TEST(a_killed_command_does_not_leave_the_terminal_raw)
{
    log_in("stty raw -echo; kill -KILL $$");
    type("redlock run job -c \"$script\"\n");
    expect("[137]> ");
    struct termios modes;
    ck_assert_int_eq(tcgetattr(keyboard, &modes), 0);
    ck_assert_uint_eq(modes.c_lflag & (ECHO | ICANON), ECHO | ICANON);
}
END_TEST

START_TEST(closing_the_terminal_leaves_no_process_and_no_key)
{
    log_in(WATCHED READY "sleep 60");
    type("redlock run --ttl 1h job -c \"$script\"\n");
    command_await();
    close(keyboard);
    assert_nothing_is_left();
}
END_TEST

START_TEST(a_busy_lock_is_explained_on_a_terminal)
{
    log_in("");
    ck_assert_exit(REDLOCK("acquire", "--set", "owner=web1", "--ttl", "1h", "job"), 0);
    type("redlock run -n job true\n");
    expect("redlock: \"job\" is held by web1, with 59m ");
    expect(" left, since ");
    expect("; giving up");
    expect("[75]> ");
}
END_TEST

START_TEST(a_waiter_says_once_who_holds_the_lock)
{
    log_in("");
    const char *value = cli_acquire("job", "1h");
    type("redlock run job true\n");
    expect(format("redlock: \"job\" is held by %s, with 59m ", strchr(value, '@') + 1));
    expect(" left, since ");
    expect("; waiting");
    ASSERT_STAYS(!screen_shows("redlock: "), 1200);
    ck_assert_exit(REDLOCK("release", "job", value), 0);
    expect("[0]> ");
}
END_TEST

START_TEST(ctrl_c_during_the_linger_ends_the_leftovers_and_the_script)
{
    log_in(WATCHED "sleep 60 & " READY);
    type("bash -c 'redlock run --linger 1h job -c \"$script\"; touch went-on'\n");
    const pid_t command = command_await();
    WAIT_UNTIL(tcgetpgrp(keyboard) != command);
    type(CTRL_C);
    expect("[130]> ");
    assert_nothing_is_left();
    ck_assert(!file_exists("went-on"));
}
END_TEST

START_TEST(a_reentrant_command_typed_into_a_locked_shell_has_the_terminal)
{
    log_in(READER);
    type("redlock run job env PS1='locked> ' bash --norc --noediting -i\n");
    expect("\nlocked> ");
    type("redlock run --reentrant job -c \"$script\"\n");
    command_await();
    type("one\n");
    expect("got one");
    expect("locked> ");
    type("exit\n");
    expect("[0]> ");
}
END_TEST

static const struct {
    const char *name;
    const char *line;
} prompts[] = {
    {"without echo", "x=$(redlock run job -c \"$script\"); echo \"<$x>\"\n"},
    {"a plain read", "x=$(redlock run job head -n1); echo \"<got $x>\"\n"},
};

START_TEST(a_command_substitution_can_prompt)
{
    log_in(WATCHED READY "stty -echo; read line; stty echo; echo \"got $line\"");
    type(prompts[_i].line);
    WAIT_UNTIL(nodes_with_key("job") == 1 && tcgetpgrp(keyboard) != login.pid);
    type("secret\n");
    expect("<got secret>");
    assert_nothing_is_left();
}
END_TEST

static const struct {
    const char *name;
    const char *line;
} callers[] = {
    {"typed", "redlock run --ttl 1h job -c \"$script\"\n"},
    {"in a script", "sh -c 'redlock run --ttl 1h job -c \"$script\"; exit'\n"},
};

START_TEST(a_command_that_is_stopped_and_continued_from_outside_keeps_its_lock)
{
    log_in(WATCHED "mkfifo go; " READY "read line <go");
    type(callers[_i].line);
    const pid_t command = command_await();
    kill(command, SIGSTOP);
    expect("Stopped");
    kill(command, SIGCONT);
    type("echo >go\n");
    expect("Done");
    assert_nothing_is_left();
}
END_TEST

START_TEST(a_command_that_suspends_itself_with_stop_waits_for_fg)
{
    log_in(WATCHED READY "kill -STOP 0; read line; echo \"got $line\"");
    type("redlock run --ttl 1h job -c \"$script\"\n");
    const pid_t command = command_await();
    expect("Stopped");
    ASSERT_STAYS(process_state(command) == 'T', 200);
    type("fg\n");
    WAIT_UNTIL(tcgetpgrp(keyboard) == command);
    type("one\n");
    expect("got one");
    expect("[0]> ");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = cli_suite("terminal");
    suite_add(suite, the_command_has_the_terminal_and_then_the_script_has_it_back);
    suite_add_loop(suite, ctrl_c_ends_the_calling_script_too, 0, 2);
    suite_add(suite, ctrl_c_ends_a_script_that_is_waiting_for_the_lock);
    suite_add(suite, ctrl_backslash_quits);
    suite_add(suite, a_kill_aimed_at_run_alone_does_not_end_the_script);
    suite_add_loop(suite, ctrl_z_stops_the_job_and_fg_continues_it, 0, 3);
    suite_add(suite, ctrl_z_reaches_a_command_that_does_not_have_the_terminal);
    suite_add(suite, a_job_left_stopped_loses_its_command_before_its_lock);
    suite_add(suite, a_pager_keeps_the_terminal_while_the_command_runs);
    suite_add(suite, a_prompt_and_then_a_pager_each_get_the_terminal);
    suite_add(suite, a_background_job_stops_for_input_and_does_not_take_the_terminal);
    suite_add(suite, a_command_that_waits_for_a_terminal_that_nobody_can_give_is_ended);
    suite_add(suite, with_no_shell_to_stop_for_ctrl_z_does_nothing);
    suite_add(suite, a_killed_command_does_not_leave_the_terminal_raw);
    suite_add(suite, closing_the_terminal_leaves_no_process_and_no_key);
    suite_add(suite, a_busy_lock_is_explained_on_a_terminal);
    suite_add(suite, a_waiter_says_once_who_holds_the_lock);
    suite_add(suite, ctrl_c_during_the_linger_ends_the_leftovers_and_the_script);
    suite_add(suite, a_reentrant_command_typed_into_a_locked_shell_has_the_terminal);
    suite_add_loop(suite, a_command_substitution_can_prompt, 0, COUNT_OF(prompts));
    suite_add_loop(suite, a_command_that_is_stopped_and_continued_from_outside_keeps_its_lock, 0,
                   COUNT_OF(callers));
    suite_add(suite, a_command_that_suspends_itself_with_stop_waits_for_fg);
    return suite;
}
