/* ready.c: `redlock ready`: may the next node be restarted? */

#include <poll.h>
#include <string.h>

#include "../cli/arguments.h"
#include "../cli/output.h"
#include "../cli/platform.h"
#include "../cli/subcommands.h"

enum { PAUSE_MS = 200 };

/* The last error without its numbers, which count down. */
static struct escaped obstacle(void)
{
    struct escaped out = {""};
    size_t size = 0;
    for (const char *at = redlock_last_error(); *at != '\0' && size + 1 < sizeof out.text; at++) {
        if (strchr("0123456789", *at) == NULL) {
            out.text[size++] = *at;
        }
    }
    return out;
}

int subcommand_ready(redlock_client *client, const struct arguments *arguments)
{
    const int64_t wait_ms = arguments->wait_ms != REDLOCK_FOREVER ? arguments->wait_ms : 0;
    const int64_t until_ns = platform_now_ns() + wait_ms * NS_PER_MS;
    struct escaped told = {""};
    for (;;) {
        const int64_t began_ns = platform_now_ns();
        const redlock_status status = redlock_ready(client);
        const int64_t now_ns = platform_now_ns();
        if (status != REDLOCK_BUSY && status != REDLOCK_NO_QUORUM) {
            return report(status);
        }
        if (now_ns >= until_ns) {
            say("not ready: %s", redlock_last_error());
            return status == REDLOCK_BUSY ? STATUS_BUSY : STATUS_NO_QUORUM;
        }
        if (strcmp(told.text, obstacle().text) != 0) {
            told = obstacle();
            say("waiting: %s", redlock_last_error());
        }
        /* The nodes are scanned for half of the time at most. */
        const int64_t pause_ns = max_ns(PAUSE_MS * NS_PER_MS, now_ns - began_ns);
        poll(NULL, 0, (int)(min_ns(pause_ns, until_ns - now_ns) / NS_PER_MS) + 1);
    }
}
