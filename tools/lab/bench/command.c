/* command.c: the time that `redlock run` and flock(1) take to run true(1). */

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "workloads.h"

static bool succeeds(const char *const *words)
{
    union {
        const char *const *given;
        char *const *wanted; /* posix_spawnp changes none of them */
    } argv = {words};
    pid_t pid;
    int error = posix_spawnp(&pid, words[0], NULL, NULL, argv.wanted, environ);
    if (error != 0) {
        worker_fail("cannot run %s: %s", words[0], strerror(error));
    }
    int status;
    return waitpid(pid, &status, 0) == pid && status == 0;
}

static void repeat(const struct job *job, struct meter *meter, const char *const *words)
{
    if (!succeeds(words)) {
        worker_fail("%s failed", words[0]);
    }
    meter_start(meter, job);
    do {
        int64_t began_us = clock_now_us();
        if (succeeds(words)) {
            meter->cycles[0]++;
        } else {
            meter->failed++;
        }
        histogram_add(&meter->times, clock_now_us() - began_us, 1);
    } while (clock_now_us() < meter->end_us);
    meter_set(meter, FIGURE_FAILED, (double)meter->failed);
    meter_report(meter, 1);
}

static void repeat_flock(const struct job *job, struct meter *meter)
{
    /* A file without a name cannot be left behind. */
    FILE *file = tmpfile();
    if (file == NULL) {
        worker_fail("cannot make a file for flock: %s", strerror(errno));
    }
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", fileno(file));
    repeat(job, meter, (const char *const[]){"flock", "-n", path, "true", NULL});
    fclose(file);
}

/* It runs the redlock beside this program, which is of the same build. */
static void repeat_redlock(const struct job *job, struct meter *meter)
{
    char self[PATH_MAX];
    char redlock[PATH_MAX];
    if (realpath("/proc/self/exe", self) == NULL) {
        worker_fail("cannot find this program: %s", strerror(errno));
    }
    snprintf(redlock, sizeof redlock, "%s/redlock", dirname(self));
    char ttl[32];
    snprintf(ttl, sizeof ttl, "%" PRId64 "ms", job->ttl_ms);

    const char *words[2 * SETTINGS_MAX + 10] = {redlock, "run", "-n", "--ttl", ttl};
    size_t count = 5;
    if (job->plan->nodes != NULL) {
        words[count++] = "--set=history=off"; /* its runs would push out the user's own */
    }
    for (const char *const *setting = job->plan->settings; *setting != NULL; setting++) {
        words[count++] = "--set";
        words[count++] = *setting;
    }
    words[count++] = job->name;
    words[count++] = "--";
    words[count] = "true";

    setenv("REDLOCK_NODES", job->nodes, 1);
    unsetenv("REDLOCK_CONFIG");
    repeat(job, meter, words);
}

void command_work(const struct job *job, struct meter *meter)
{
    if (job->trial->workload == WORKLOAD_FLOCK) {
        repeat_flock(job, meter);
    } else {
        repeat_redlock(job, meter);
    }
}
