/* watch.c: `redlock watch`: a line whenever a lock changes hands. */

#include "watch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "../cli/kind.h"
#include "../cli/subcommands.h"
#include "base/text.h"
#include "view.h"

/* With --slots each slot speaks for itself, so a change in their number is no news of slot 0. */
static void pass_on(void *context, redlock_status status, const redlock_view *view)
{
    struct key_watch *key = context;
    if (status != REDLOCK_OK) {
        return;
    }
    redlock_view own = *view;
    own.slots_held = key->all->arguments->kind.slots > 0 ? 0 : view->slots_held;
    const uint64_t seen = redlock__text_hash(view->verdict->value, view->verdict->value_size) +
                          view->verdict->state + (view->readers << 8) + (own.slots_held << 20);
    if (seen != key->seen) {
        key->seen = seen;
        key->all->changed(key->all, (size_t)(key - key->all->each), &own);
    }
}

int watch_start(struct watch *watch, redlock_client *client)
{
    redlock_status status = redlock_dispatcher_new(client, &watch->dispatcher);
    for (size_t i = 0; status == REDLOCK_OK && i < key_count(watch->arguments); i++) {
        watch->each[i].all = watch;
        status = redlock_watch(watch->dispatcher, key_name(watch->arguments, i).text, NULL, pass_on,
                               &watch->each[i]);
    }
    return report(status);
}

struct printer {
    struct watch watch; /* first, so that print_change finds the rest */
    bool has_ended;
    int status;
};

/* "2026-03-01T09:30:00.250Z" */
static struct phrase time_of_day(void)
{
    struct timespec now;
    struct tm parts;
    char seconds[24];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(seconds, sizeof seconds, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &parts));
    return phrase("%s.%03dZ", seconds, (int)(now.tv_nsec / 1000000));
}

static void print_change(struct watch *watch, size_t index, const redlock_view *view)
{
    struct printer *printer = (struct printer *)watch;
    const struct arguments *arguments = watch->arguments;
    if (printer->has_ended) {
        return;
    }
    if (arguments->json) {
        printer->status =
            write_json(merge_json(json_pack("{ss}", "time", time_of_day().text),
                                  view_to_json(key_lock_name(arguments, index), view)));
    } else {
        printf("%s %s %s\n", time_of_day().text, key_subject(arguments, index).text,
               describe_view(view).text);
    }
    const bool reader_has_left = (fflush(stdout) != 0 || ferror(stdout)) && errno == EPIPE;
    if (printer->status == 0 && !reader_has_left) {
        printer->status = flush_output();
    }
    printer->has_ended = printer->status != 0 || reader_has_left;
}

int subcommand_watch(redlock_client *client, const struct arguments *arguments)
{
    signal(SIGPIPE, SIG_IGN);
    struct printer printer = {.watch = {.arguments = arguments, .changed = print_change}};
    printer.status = watch_start(&printer.watch, client);
    printer.has_ended = printer.status != 0;
    redlock_dispatcher *dispatcher = printer.watch.dispatcher;
    while (!printer.has_ended) {
        /* Unasked, poll reports a pipe whose reader has left. */
        struct pollfd fds[] = {{STDOUT_FILENO, 0, 0},
                               {redlock_dispatcher_fd(dispatcher), POLLIN, 0}};
        poll(fds, 2, -1);
        printer.has_ended = fds[0].revents != 0;
        redlock_dispatch(dispatcher, 0);
    }
    redlock_dispatcher_free(dispatcher);
    return printer.status;
}
