/* descendants.c: signalling every process that descends from this one, and no other. */

#include "descendants.h"

#include "clock.h"
#include "text.h"

#include <dirent.h>
#include <err.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

enum { MAX_GENERATIONS = 1000 };

/* Returns 0 if the process is gone. */
static pid_t parent_of(pid_t pid)
{
    char text[512];
    text_read_proc(pid, "stat", text, sizeof text);
    const char *name_end = strrchr(text, ')'); /* then come the state and the parent */
    return name_end != NULL ? (pid_t)strtol(name_end + strlen(") S"), NULL, 10) : 0;
}

static bool is_descendant(pid_t pid)
{
    const pid_t self = getpid();
    for (int generation = 0; pid > 1 && generation < MAX_GENERATIONS; generation++) {
        pid = parent_of(pid);
        if (pid == self) {
            return true;
        }
    }
    return false;
}

/* Returns how many it signalled. One that is forked meanwhile may be missed. */
static int signal_all(int number)
{
    DIR *processes = opendir("/proc");
    if (processes == NULL) {
        err(EX_OSERR, "cannot read /proc");
    }
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(processes)) != NULL;) {
        const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        count += is_descendant(pid) && kill(pid, number) == 0;
    }
    closedir(processes);
    return count;
}

/* A stopped process forks no more, so the count soon stands still. */
void descendants_stop(void)
{
    for (int before = -1, count; (count = signal_all(SIGSTOP)) != before;) {
        before = count;
    }
}

void descendants_continue(void)
{
    signal_all(SIGCONT);
}

/* Reaps those that have ended, and says whether any child is left. */
static bool has_children(void)
{
    pid_t pid = 0;
    do {
        pid = waitpid(-1, NULL, WNOHANG);
    } while (pid > 0);
    return pid == 0;
}

void descendants_kill(void)
{
    /* Stopped first, so that none sees another die and cleans up, which no crash would allow. */
    if (has_children()) {
        descendants_stop();
    }
    while (has_children() && signal_all(SIGKILL) > 0) {
        clock_sleep_ms(1);
    }
}
