/* hold.c: `redlock hold`: a lock for the program at the other end of two pipes. */

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "../cli/json.h"
#include "../cli/output.h"
#include "../cli/subcommands.h"
#include "acquisition.h"

struct hold {
    const struct arguments *arguments;
    redlock_lock *lock;
    struct signals signals;
    int timer;
    int loss_fd;
    bool is_at_terminal;
    struct deadline deadline;
    int64_t told_ns; /* the end of the validity that the parent knows of is no later than this */
    struct caught_signal interruption;
};

/* The end of the validity, in Unix milliseconds. */
static json_int_t valid_until(struct hold *hold)
{
    const int64_t now_ms = times_now_ms();
    const int64_t validity_ms = redlock_validity_ms(hold->lock);
    hold->told_ns = platform_now_ns() + (validity_ms + 1) * NS_PER_MS;
    return now_ms + validity_ms;
}

static int print_acquired(struct hold *hold)
{
    const struct arguments *arguments = hold->arguments;
    const int64_t fence = arguments->fence ? (int64_t)redlock_fence(hold->lock) : REDLOCK_UNKNOWN;
    json_t *event =
        json_pack("{ss so so so sI}", "event", "acquired", "name", text_to_json(arguments->name),
                  "value", text_to_json(redlock_value(hold->lock)), "fence", number_to_json(fence),
                  "valid_until", valid_until(hold));
    if (arguments->kind.slots > 0) {
        event = merge_json(event, json_pack("{si}", "slot", (int)redlock_slot(hold->lock)));
    }
    const int status = write_compact_json(event);
    return status != 0 ? status : flush_output();
}

/* Drops the line if the parent is not reading. A short line goes whole into a pipe that has room.
 */
static void offer(const char *line)
{
    struct pollfd output = {STDOUT_FILENO, POLLOUT, 0};
    if (poll(&output, 1, 0) > 0 && output.revents == POLLOUT) {
        dprintf(STDOUT_FILENO, "%s\n", line);
    }
}

/* Ends the output now, as our exit may take a round. A node's socket must not get its number. */
static void end_output(const struct hold *hold)
{
    dup2(hold->timer, STDOUT_FILENO);
}

static bool input_has_ended(void)
{
    char ignored[4096];
    if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) <= 0) {
        return false;
    }
    const ssize_t size = read(STDIN_FILENO, ignored, sizeof ignored);
    return size == 0 || (size < 0 && errno != EAGAIN);
}

/* Whether `run` would send TERM now. */
static bool is_in_danger(struct hold *hold)
{
    return !acquisition_follow(hold->arguments, hold->lock, &hold->deadline) ||
           hold->deadline.term_ns <= platform_now_ns();
}

/* Returns true when the parent has done with the lock, and false when it is in danger. */
static bool follow(struct hold *hold)
{
    for (int64_t was_ns = hold->deadline.kill_ns; !is_in_danger(hold);
         was_ns = hold->deadline.kill_ns) {
        const int64_t now_ns = platform_now_ns();
        if (hold->deadline.kill_ns < was_ns ||
            now_ns + redlock_validity_ms(hold->lock) * NS_PER_MS > hold->told_ns) {
            char line[80];
            snprintf(line, sizeof line,
                     "{\"event\":\"renewed\",\"valid_until\":%" JSON_INTEGER_FORMAT "}",
                     valid_until(hold));
            offer(line);
        }
        /* Ctrl-C and a hangup reach the parent too, which may then take a while to stop. */
        const struct caught_signal caught = platform_signal_take(hold->signals.fd);
        if (caught.number == SIGTERM || hold->is_at_terminal) {
            hold->interruption = caught;
        }
        if (hold->interruption.number != 0 || input_has_ended()) {
            return true;
        }
        PLATFORM_WAIT(hold->timer,
                      acquisition_next_poll_ns(hold->arguments, hold->deadline.term_ns),
                      hold->signals.fd, hold->loss_fd, STDIN_FILENO);
    }
    return false;
}

/* The parent is only now stopping its work, so what is left of the lease is left to expire. */
static int give_up(const struct hold *hold)
{
    offer("{\"event\":\"lost\"}");
    end_output(hold);
    const struct escaped cause = acquisition_danger(hold->lock, &hold->deadline);
    if (cause.text[0] != '\0') {
        say("%s was not renewed in time: %s", quote(hold->arguments->name).text, cause.text);
        redlock_report(hold->lock, -1, cause.text);
    }
    redlock_check(hold->lock); /* waits for the cause of a loss, which the log tells */
    redlock_detach(hold->lock);
    return STATUS_LOST;
}

/* Ends the lock, and returns the exit status. */
static int announce_and_follow(struct hold *hold)
{
    hold->interruption = signals_await_output(&hold->signals);
    int status = report(redlock_loss_fd(hold->lock, &hold->loss_fd));
    if (status == 0 && is_in_danger(hold)) {
        say("%s has too little time left to be used; raise --ttl",
            quote(hold->arguments->name).text);
        status = STATUS_LOST;
    }
    if (status == 0 && hold->interruption.number == 0) {
        status = print_acquired(hold);
        if (status == 0 && !follow(hold)) {
            return give_up(hold);
        }
        /* TERM is a way to ask for the release, and so no failure. */
        if (hold->interruption.number == SIGTERM) {
            hold->interruption.number = 0;
        }
    }
    end_output(hold);
    const redlock_status released = redlock_release(hold->lock);
    report(released);
    return released == REDLOCK_LOST ? STATUS_LOST : status;
}

int subcommand_hold(const struct arguments *arguments)
{
    struct hold hold = {
        .arguments = arguments, .timer = platform_timer(), .is_at_terminal = isatty(STDIN_FILENO)};
    if (hold.timer < 0 || !signals_prepare(&hold.signals)) {
        return report_errno("cannot open a descriptor");
    }
    struct acquisition acquisition;
    int status = acquisition_open(&acquisition, arguments);
    if (status == 0) {
        acquisition.parent_fd = STDIN_FILENO;
        status = acquisition_take(&acquisition, REDLOCK_RENEW, &hold.signals);
    }
    hold.lock = acquisition.lock;
    hold.interruption = acquisition.interruption;
    if (hold.lock != NULL) {
        status = announce_and_follow(&hold);
    }
    acquisition_close(&acquisition);
    return hold.interruption.number != 0 ? signals_exit_status(hold.interruption) : status;
}
