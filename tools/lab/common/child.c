/* child.c: worker processes that never outlive the lab, and memory that it shares with them. */

#include "child.h"

#include <err.h>
#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

pid_t child_fork(void)
{
    fflush(NULL);
    const pid_t parent = getpid();
    const pid_t pid = fork();
    if (pid < 0) {
        err(EX_OSERR, "cannot start a process");
    }
    if (pid == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)) {
        _exit(EX_OSERR);
    }
    return pid;
}

int child_wait(pid_t pid)
{
    int status = 0;
    while (waitpid(pid, &status, 0) < 0) {
        if (errno != EINTR) {
            err(EX_OSERR, "cannot wait for process %d", (int)pid);
        }
    }
    return child_status(status);
}

int child_status(int status)
{
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void child_kill(pid_t pid)
{
    kill(pid, SIGKILL);
    child_wait(pid);
}

static void append_own_directory_to_path(void)
{
    char *self = realpath("/proc/self/exe", NULL);
    const char *path = getenv("PATH");
    char *longer = NULL;
    if (self != NULL && path != NULL && asprintf(&longer, "%s:%s", path, dirname(self)) >= 0) {
        child_setenv("PATH", longer);
        free(longer);
    }
    free(self);
}

void child_setenv(const char *name, const char *value)
{
    if (setenv(name, value, 1) < 0) {
        err(EX_OSERR, "cannot set %s", name);
    }
}

void child_exec(char *const *command)
{
    signal(SIGPIPE, SIG_DFL);
    append_own_directory_to_path();
    execvp(command[0], command);
    const int status = errno == ENOENT ? 127 : 126;
    warn("cannot run %s", command[0]);
    _exit(status);
}

void *child_share(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        err(EX_OSERR, "cannot share memory with the workers");
    }
    return memory;
}
