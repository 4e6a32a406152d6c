/* cli.c: running `redlock` as a user would, and watching the command that it runs. */

#include "cli.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static int alive = -1;

static void enter(void)
{
    setenv("PATH", format("%s:%s", built_path("."), getenv("PATH")), 1);
    setenv("SHELL", "/bin/sh", 1);
    unsetenv("REDLOCK_NODES");
    unsetenv("REDLOCK_CONFIG");
    unsetenv("REDLOCK_HELD_1");
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    ck_assert_int_eq(chdir(scratch_path(".")), 0);
    ck_assert_int_eq(mkfifo("alive", 0600), 0);
    alive = open("alive", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static void leave(void)
{
    nodes_stop();
    clients_close();
}

Suite *cli_suite(const char *name)
{
    suite_use_fixture(enter, leave);
    return suite_create(name);
}

void cli_nodes(int count)
{
    nodes_start(count);
    cli_use_nodes();
}

void cli_use_nodes(void)
{
    setenv("REDLOCK_NODES", cluster_nodes(cluster), 1);
    setenv("REDLOCK_CONFIG",
           scratch_file("timeouts.conf", "timeout = 10s\nconnect_timeout = 10s\n"), 1);
}

struct outcome shell(const char *script)
{
    return program_run(ARGV("sh", "-c", script));
}

const char *cli_acquire(const char *name, const char *ttl)
{
    const struct outcome outcome = REDLOCK("acquire", "-n", "--ttl", ttl, "--", name);
    ck_assert_exit(outcome, 0);
    return format("%.*s", (int)strcspn(outcome.out, "\n"), outcome.out);
}

pid_t command_await(void)
{
    WAIT_UNTIL(strchr(file_text("pid"), '\n') != NULL);
    ck_assert(command_lives());
    return (pid_t)strtol(file_text("pid"), NULL, 10);
}

bool command_lives(void)
{
    char byte = 0;
    return read(alive, &byte, 1) != 0;
}

/* The keys are watched rather than contended for: another client could win the moment that they go.
 */
void assert_dead_before_the_lock_is_free(const char *name)
{
    WAIT_UNTIL(nodes_with_key(name) < 2 || !command_lives());
    ck_assert_msg(!command_lives(), "the lock is free and the command lives");
}

pid_t watchdog_await(struct program run)
{
    pid_t watchdog = 0;
    WAIT_UNTIL((watchdog = process_child(run.pid, "lock-watchdog")) != 0);
    return watchdog;
}

void await_message(struct program program, const char *part)
{
    WAIT_UNTIL(strstr(file_text(program.err_path), part) != NULL);
}

struct process {
    char name[32];
    char state;
    pid_t parent;
};

static struct process look_up(long pid)
{
    char text[256] = "";
    snprintf(text, sizeof text, "/proc/%ld/stat", pid);
    const int fd = open(text, O_RDONLY | O_CLOEXEC);
    const ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof text - 1);
    if (fd >= 0) {
        close(fd);
    }
    struct process process = {0};
    if (size > 0) {
        const char *name = strchr(text, '(') + 1;
        const char *end = strrchr(text, ')');
        snprintf(process.name, sizeof process.name, "%.*s", (int)(end - name), name);
        process.state = end[2];
        process.parent = (pid_t)strtol(end + 3, NULL, 10);
    }
    return process;
}

char process_state(pid_t pid)
{
    return look_up(pid).state;
}

pid_t process_child(pid_t parent, const char *name)
{
    DIR *all = opendir("/proc");
    ck_assert_ptr_nonnull(all);
    pid_t found = 0;
    for (const struct dirent *entry = readdir(all); entry != NULL; entry = readdir(all)) {
        const long pid = strtol(entry->d_name, NULL, 10);
        const struct process process = look_up(pid);
        if (process.parent == parent && process.state != 'Z' &&
            (name == NULL || strcmp(process.name, name) == 0)) {
            found = (pid_t)pid;
        }
    }
    closedir(all);
    return found;
}
