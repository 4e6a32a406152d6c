/* program.c: finding out that a user's program cannot be judged, and saying why. */

#include "program.h"

#include "common/text.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { STEP_MS = 2, FAILURES_PER_WORKER = 3, SHOWN_LINES = 10 };

void program_give_up(struct shared *shared, const char *format, ...)
{
    if (!atomic_exchange(&shared->unusable, true)) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(shared->problem, sizeof shared->problem, format, arguments);
        va_end(arguments);
    }
}

bool program_await_first_line(const struct run *run)
{
    struct shared *shared = run->shared;
    const int64_t limit_ms = run->plan->bound_ms;
    /* Counted in steps, so that time in which the machine stood still is not held against it. */
    for (int64_t waited_ms = 0; shared->writes == 0 && !run_must_stop(run); waited_ms += STEP_MS) {
        if (shared->failed_exits >= (unsigned)(FAILURES_PER_WORKER * run->plan->workers)) {
            const int status = shared->last_exit_status;
            program_give_up(shared,
                            "the program keeps ending with status %d%s%s, and has written no line "
                            "to $REDLOCK_LAB_EVENTS",
                            status, status > 128 ? ": " : "",
                            status > 128 ? strsignal(status - 128) : "");
        } else if (waited_ms > limit_ms) {
            program_give_up(shared,
                            "the program wrote no line to $REDLOCK_LAB_EVENTS in %gs, and %s. It "
                            "must append one, and flush it, whenever it works under the lock; if "
                            "it is slow to start, raise --bound; if it sets a prefix, "
                            "add --set prefix=...",
                            (double)limit_ms / 1000,
                            shared->last_exit_status < 0 ? "never ended" : "ended without one");
        }
        clock_sleep_ms(STEP_MS);
    }
    return !run_must_stop(run);
}

void program_explain(const struct shared *shared)
{
    warnx("%s", shared->problem);
    const char *end = shared->output + shared->output_size;
    const char *line = end;
    for (int lines = 0; line > shared->output && lines <= SHOWN_LINES; line--) {
        lines += line[-1] == '\n';
    }
    if (line < end) {
        fputs("The end of its output (--log FILE keeps it all):\n", stderr);
    }
    while (line < end) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        const size_t length = (size_t)((newline != NULL ? newline : end) - line);
        char shown[200];
        text_escape(shown, sizeof shown, line, length);
        if (length > 0) {
            fprintf(stderr, "  %s\n", shown);
        }
        line += length + (newline != NULL);
    }
}
