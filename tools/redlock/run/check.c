/* check.c: `run --check`: a shell command that is run now and then, to tell a hung command. */

#include "check.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../cli/output.h"

enum { FAILURES_MAX = 3 };

static int64_t one_interval_from_now_ns(const struct arguments *arguments)
{
    return platform_now_ns() + arguments->check_every_ms * NS_PER_MS;
}

void check_begin(struct check *check, const struct arguments *arguments,
                 const struct signals *signals)
{
    *check = (struct check){.arguments = arguments,
                            .signals = signals,
                            .due_ns = arguments->check != NULL ? one_interval_from_now_ns(arguments)
                                                               : NEVER};
}

bool check_has_failed(const struct check *check)
{
    return check->failures >= FAILURES_MAX;
}

static void count_failure(struct check *check, const char *what, const char *detail)
{
    say("--check %s %s (failure %d of %d)", what, detail, ++check->failures, FAILURES_MAX);
}

/* Returns 0 or an errno. The command's input and output are not the check's to use, and neither is
 * $SHELL, which for a service's user may be nologin. */
static int spawn(const struct check *check, pid_t *pid)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &check->signals->inherited_mask);

    /* posix_spawn changes no argument, but its prototype is older than const. */
    const union {
        const char *given[4];
        char *taken[4];
    } words = {{"/bin/sh", "-c", check->arguments->check, NULL}};
    int error = posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDWR, 0);
    if (error == 0) {
        error = posix_spawn_file_actions_adddup2(&files, STDIN_FILENO, STDOUT_FILENO);
    }
    if (error == 0) {
        error = posix_spawn(pid, words.given[0], &files, &attributes, words.taken, environ);
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

static void start(struct check *check)
{
    pid_t pid = 0;
    const int error = spawn(check, &pid);
    if (error != 0) {
        count_failure(check, "cannot be started:", strerror(error));
        return;
    }
    if (platform_kill_pipe(pid, check->kill_pipe)) { /* so that a hung check does not outlive us */
        check->pid = pid;
    } else {
        count_failure(check, "cannot be started:", strerror(errno));
        kill(-pid, SIGKILL);
    }
}

static void kill_group(struct check *check)
{
    platform_kill_by_pipe(check->kill_pipe);
    close(check->kill_pipe[0]);
    close(check->kill_pipe[1]);
    check->pid = 0;
}

int64_t check_advance(struct check *check)
{
    if (platform_now_ns() < check->due_ns) {
        return check->due_ns;
    }
    if (check->pid != 0) {
        kill_group(check);
        count_failure(check, "timed out after",
                      duration_text(check->arguments->check_every_ms).text);
    }
    if (!check_has_failed(check)) {
        start(check);
    }
    check->due_ns = one_interval_from_now_ns(check->arguments);
    return check->due_ns;
}

void check_exited(struct check *check, int wait_status)
{
    kill_group(check);
    if (WIFSIGNALED(wait_status)) {
        count_failure(check, "was ended by signal", phrase("%d", WTERMSIG(wait_status)).text);
    } else if (WEXITSTATUS(wait_status) != 0) {
        count_failure(check, "exited with status", phrase("%d", WEXITSTATUS(wait_status)).text);
    } else if (check->failures > 0) {
        check->failures = 0;
        say("--check passes again");
    }
}

void check_end(struct check *check)
{
    if (check->pid != 0) {
        kill_group(check);
    }
    check->due_ns = NEVER;
}
