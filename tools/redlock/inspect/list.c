/* list.c: `redlock list`: every lock that is held and every cooldown, printed as it is found. */

#include <inttypes.h>
#include <stdio.h>

#include "../cli/arguments.h"
#include "../cli/subcommands.h"
#include "view.h"

/* The widths are fixed, since no row is kept. */
#define ROW "%-30s  %-12s  %-8s  %-7s  %-20s  %-19s  %s\n"

struct listing {
    bool json;
    bool is_of_cooldowns;
    size_t count;
    int status;
};

static struct phrase kind_cell(const redlock_view *view)
{
    if (view->verdict->state == REDLOCK_KEY_SHARED) {
        return phrase("shared by %zu", view->readers);
    }
    if (!key_is_held(view->verdict)) {
        return phrase("undecided");
    }
    return view->slot > 0 ? phrase("slot %u", view->slot) : phrase("exclusive");
}

static void print_row(const char *name, const redlock_view *view)
{
    const redlock_key *key = view->verdict;
    const bool is_held = key_is_held(key);
    printf(ROW, escape_text(name).text, kind_cell(view).text,
           is_held && key->ttl_ms >= 0 ? duration_text(key->ttl_ms).text : "-",
           phrase("%zu", view->waiters).text, is_held ? owner_text(key).text : "-",
           times_text(key_since_ms(key)).text,
           key->fence != 0 ? phrase("%" PRIu64, key->fence).text : "-");
}

static int print_lock(void *context, const char *name, const redlock_view *view)
{
    struct listing *listing = context;
    if (!listing->json && listing->count++ == 0) {
        printf(ROW, "NAME", "KIND", "LEFT", "WAITERS", "OWNER", "SINCE", "TOKEN");
    }
    if (!listing->json && listing->is_of_cooldowns) {
        printf(ROW, escape_text(name).text, "cooldown", duration_text(view->cooldown_ms).text, "-",
               view->cooldown_owner[0] != '\0' ? escape_text(view->cooldown_owner).text : "-", "-",
               "-");
    } else if (!listing->json) {
        print_row(name, view);
    } else if (!listing->is_of_cooldowns || view->verdict->owner[0] == '\0') {
        /* The object of a lock that is held has its cooldown too. */
        listing->status = write_json(view_to_json(name, view));
    }
    return listing->status != 0 || ferror(stdout);
}

int subcommand_list(redlock_client *client, const struct arguments *arguments)
{
    struct listing listing = {.json = arguments->json};
    redlock_status listed = redlock_list(client, arguments->name, print_lock, &listing);
    if (listed == REDLOCK_OK && listing.status == 0 && !ferror(stdout)) {
        listing.is_of_cooldowns = true;
        listed = redlock_list_cooldowns(client, arguments->name, print_lock, &listing);
    }
    const int status = listing.status != 0 ? listing.status : flush_output();
    return status != 0 ? status : report(listed);
}
