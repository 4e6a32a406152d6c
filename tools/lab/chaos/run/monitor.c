/* monitor.c: a process that watches a run while the lab is busy with faults. */

#include "monitor.h"

#include "chaos/workers/events_file.h"
#include "common/child.h"

#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

enum { STEP_MS = 20, LAG_US = 250000 };

static void keep_end_of_output(struct shared *shared, const char *bytes, size_t size)
{
    const size_t added = size < sizeof shared->output ? size : sizeof shared->output;
    const size_t room = sizeof shared->output - added;
    const size_t kept = shared->output_size < room ? shared->output_size : room;
    memmove(shared->output, shared->output + shared->output_size - kept, kept);
    memcpy(shared->output + kept, bytes + size - added, added);
    shared->output_size = kept + added;
}

/* One read empties the pipe, which holds no more than this. `log` may be NULL. */
static void take_output(const struct run *run, FILE *log)
{
    char bytes[65536];
    const ssize_t size = read(run->output[0], bytes, sizeof bytes);
    if (size <= 0) {
        return;
    }
    keep_end_of_output(run->shared, bytes, (size_t)size);
    if (log != NULL && !ferror(log) &&
        (fwrite(bytes, 1, (size_t)size, log) != (size_t)size || fflush(log) != 0)) {
        warn("cannot write %s", run->plan->log_path);
    }
}

/* `events` is NULL with the built-in workers. */
static _Noreturn void watch(const struct run *run, struct events_file *events)
{
    FILE *log = run->plan->log_path != NULL ? fopen(run->plan->log_path, "we") : NULL;
    int64_t before_us = shared_now_us(run->shared);
    for (bool last = false; !last;) {
        last = run->shared->monitor_stopping;
        struct pollfd polls[] = {
            {.fd = run->output[0], .events = POLLIN},
            {.fd = events != NULL ? events_file_fd(events) : -1, .events = POLLIN}};
        poll(polls, 2, last ? 0 : STEP_MS);
        const int64_t now_us = shared_now_us(run->shared);
        if (now_us - before_us > LAG_US) {
            history_append(
                &run->journal,
                &(struct event){.type = EVENT_LAG, .at_us = before_us, .until_us = now_us});
        }
        before_us = now_us;
        if (events != NULL) {
            take_output(run, log);
            events_file_read(events, last);
        }
    }
    _exit(EXIT_SUCCESS);
}

void monitor_start(struct run *run)
{
    if (pipe2(run->output, O_CLOEXEC) < 0 || fcntl(run->output[0], F_SETFL, O_NONBLOCK) < 0) {
        err(EX_OSERR, "cannot make a pipe");
    }
    struct events_file *events = run->plan->program != NULL ? events_file_create(run) : NULL;
    run->monitor = child_fork();
    if (run->monitor == 0) {
        watch(run, events);
    }
    events_file_free(events);
}

void monitor_stop(struct run *run)
{
    run->shared->monitor_stopping = true;
    const int status = child_wait(run->monitor);
    if (status != EXIT_SUCCESS) {
        errx(EX_OSERR, "the history is not whole: its monitor ended with status %d", status);
    }
    close(run->output[0]);
    close(run->output[1]);
}
