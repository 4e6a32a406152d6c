/* status.c: `redlock status`: who holds a lock, and what each node says. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../cli/kind.h"
#include "../cli/subcommands.h"
#include "view.h"
#include "watch.h"

/* "web1" is the owner of "web1" and "web1:4710". Readers have an owner only if there is one. */
static bool is_owned_by(const redlock_view *view, const char *label)
{
    const char *owner = view->verdict->owner;
    const size_t size = strlen(label);
    return view->readers <= 1 && strncmp(owner, label, size) == 0 &&
           (owner[size] == '\0' || owner[size] == ':');
}

static int exit_status(const redlock_view *view, const char *owner)
{
    if (view->slots_held > 0 && owner == NULL) {
        return 0;
    }
    switch (view->verdict->state) {
    case REDLOCK_KEY_UNKNOWN:
        return view_has_quorum(view) ? STATUS_BUSY : STATUS_NO_QUORUM;
    case REDLOCK_KEY_FREE:
        return STATUS_NO;
    default:
        return owner == NULL || is_owned_by(view, owner) ? 0 : STATUS_NO;
    }
}

/* ---- One key, with every node's answer ---- */

static int print_text(const char *name, const redlock_view *view)
{
    printf("%s %s\n", quote(name).text, describe_view(view).text);
    size_t width = 0;
    for (size_t i = 0; i < view->node_count; i++) {
        const size_t length = strlen(view->nodes[i]->address);
        width = length > width ? length : width;
    }
    for (size_t i = 0; i < view->node_count; i++) {
        const redlock_key *key = view->nodes[i];
        printf("  %-*s  ", (int)width, key->address);
        if (key_exists(key)) {
            printf("held  %-12s  %s%s", time_left(key).text,
                   key->state == REDLOCK_KEY_SHARED ? "(shared) " : "",
                   key_is_held(key) ? escape(key->value, key->value_size).text : "(not a string)");
        } else {
            fputs(key->state == REDLOCK_KEY_FREE ? "free" : key->problem, stdout);
        }
        const struct phrase age = age_text(key->age_ms, key->last_loss);
        printf("%s%s\n", age.text[0] != '\0' ? "  node age " : "", age.text);
    }
    return flush_output();
}

static int show_nodes(redlock_client *client, const struct arguments *arguments)
{
    redlock_view *view = NULL;
    int status = report(redlock_inspect(client, arguments->name, &view));
    if (status == 0) {
        status = arguments->json ? print_json(view_and_nodes_to_json(arguments->name, view))
                                 : print_text(arguments->name, view);
    }
    if (status == 0) {
        status = exit_status(view, NULL);
    }
    redlock_view_free(view);
    return status;
}

/* ---- Each key's verdict, as soon as a quorum has given it ---- */

struct verdicts {
    struct watch watch; /* first, so that note_verdict finds the rest */
    size_t count;
    struct verdict {
        bool is_known;
        int status;
        json_t *output; /* an object, or a string for people */
    } each[SLOTS_MAX];
};

static void note_verdict(struct watch *watch, size_t index, const redlock_view *view)
{
    struct verdicts *verdicts = (struct verdicts *)watch;
    const struct arguments *arguments = watch->arguments;
    if (!verdicts->each[index].is_known) {
        verdicts->count++;
        verdicts->each[index] = (struct verdict){
            .is_known = true,
            .status = exit_status(view, arguments->owner),
            .output = arguments->json
                          ? view_and_nodes_to_json(key_lock_name(arguments, index), view)
                          : json_string_nocheck(describe_view(view).text)};
    }
}

/* An owner must have every name; otherwise one key that is held decides. */
static int overall_status(const struct verdicts *verdicts)
{
    const struct arguments *arguments = verdicts->watch.arguments;
    const int decisive = arguments->owner != NULL && arguments->name_count > 1 ? STATUS_NO : 0;
    int status = 0;
    for (size_t i = 0; i < verdicts->count; i++) {
        if (verdicts->each[i].status == decisive) {
            return decisive;
        }
        status = verdicts->each[i].status > status ? verdicts->each[i].status : status;
    }
    return status;
}

static int print_verdict(const struct arguments *arguments, size_t index, json_t *output)
{
    if (!json_is_string(output)) {
        return write_json(output);
    }
    printf("%s %s\n", key_subject(arguments, index).text, json_string_value(output));
    json_decref(output);
    return 0;
}

static int show_verdicts(redlock_client *client, const struct arguments *arguments)
{
    struct verdicts verdicts = {.watch = {.arguments = arguments, .changed = note_verdict}};
    int status = watch_start(&verdicts.watch, client);
    while (status == 0 && verdicts.count < key_count(arguments)) {
        redlock_dispatch(verdicts.watch.dispatcher, REDLOCK_FOREVER);
    }
    redlock_dispatcher_free(verdicts.watch.dispatcher);
    for (size_t i = 0; i < verdicts.count; i++) {
        const int printed = print_verdict(arguments, i, verdicts.each[i].output);
        status = status != 0 ? status : printed;
    }
    status = status != 0 ? status : flush_output();
    return status != 0 ? status : overall_status(&verdicts);
}

int subcommand_status(redlock_client *client, const struct arguments *arguments)
{
    const bool is_plain =
        arguments->owner == NULL && arguments->name_count == 1 && arguments->kind.slots == 0;
    return is_plain ? show_nodes(client, arguments) : show_verdicts(client, arguments);
}
