/* lease.c: `redlock acquire`, `extend` and `release`: a lock that outlives each process. */

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "../cli/json.h"
#include "../cli/kind.h"
#include "../cli/output.h"
#include "../cli/subcommands.h"
#include "../inspect/view.h"
#include "acquisition.h"

static int print_grant(const struct arguments *arguments, const redlock_lock *lock)
{
    if (arguments->json) {
        const int64_t fence = arguments->fence ? (int64_t)redlock_fence(lock) : REDLOCK_UNKNOWN;
        const int64_t slot = arguments->kind.slots > 0 ? redlock_slot(lock) : REDLOCK_UNKNOWN;
        return print_json(json_pack("{so so so so so}", "name", text_to_json(arguments->name),
                                    "value", text_to_json(redlock_value(lock)), "validity_ms",
                                    number_to_json(redlock_validity_ms(lock)), "fence",
                                    number_to_json(fence), "slot", number_to_json(slot)));
    }
    puts(redlock_value(lock));
    if (arguments->fence) {
        printf("%" PRIu64 "\n", redlock_fence(lock));
    }
    return flush_output();
}

int subcommand_acquire(const struct arguments *arguments)
{
    struct signals signals;
    if (!signals_prepare(&signals)) {
        return report_errno("cannot catch signals");
    }
    struct acquisition acquisition;
    int status = acquisition_open(&acquisition, arguments);
    if (status == 0) {
        status = acquisition_take(&acquisition, 0, &signals);
    }
    redlock_lock *lock = acquisition.lock;
    struct caught_signal interruption = acquisition.interruption;
    if (lock != NULL) {
        interruption = signals_await_output(&signals);
        status = interruption.number == 0 ? print_grant(arguments, lock) : STATUS_OUTPUT;
        if (status == 0) {
            redlock_detach(lock);
        } else {
            redlock_release(lock); /* without the value, nobody else could */
        }
    }
    acquisition_close(&acquisition);
    return interruption.number != 0 ? signals_exit_status(interruption) : status;
}

static redlock_status adopt(redlock_client *client, const struct arguments *arguments,
                            redlock_lock **lock)
{
    const redlock_options options = kind_options(arguments->kind);
    return redlock_adopt_all(client, arguments->names, arguments->name_count, arguments->value,
                             &options, lock);
}

int subcommand_extend(redlock_client *client, const struct arguments *arguments)
{
    redlock_lock *lock = NULL;
    redlock_status status = adopt(client, arguments, &lock);
    if (status == REDLOCK_OK) {
        status = redlock_extend(lock, arguments->ttl_ms);
    }
    if (status == REDLOCK_OK && arguments->verbose) {
        say("%s is held for another %s", quote(arguments->name).text,
            duration_text(redlock_validity_ms(lock)).text);
    }
    const int exit_status = report(status);
    redlock_detach(lock);
    return exit_status;
}

/* Breaks one key, and says who had it just before. Sets *found if anyone did. */
static redlock_status break_key(redlock_client *client, const struct arguments *arguments,
                                size_t index, bool *found)
{
    const struct key_name name = key_name(arguments, index);
    redlock_view *view = NULL;
    redlock_inspect(client, name.text, &view); /* whatever fails it, the break reports */
    const redlock_status status = redlock_break(client, name.text, NULL);
    bool has_key = false;
    for (size_t i = 0; view != NULL && i < view->node_count; i++) {
        has_key = has_key || key_exists(view->nodes[i]);
    }
    if (has_key && view->verdict->state != REDLOCK_KEY_FREE &&
        (status == REDLOCK_OK || view_has_quorum(view))) {
        *found = true;
        say("%s %s, which was %s", status == REDLOCK_OK ? "broke" : "tried to break",
            key_subject(arguments, index).text, describe_verdict(view).text + strlen("is "));
    }
    const size_t others = view == NULL || arguments->kind.slots > 0 || view->slots_held == 0
                              ? 0
                              : view->slots_held - key_is_held(view->verdict);
    if (others > 0) {
        *found = true;
        say("%s still has %zu of its slots held; --slots breaks those too",
            key_subject(arguments, index).text, others);
    }
    redlock_view_free(view);
    return status;
}

/* Breaks every key of the lock, and returns the exit status of the first failure. */
static int release_by_force(redlock_client *client, const struct arguments *arguments)
{
    int exit_status = 0;
    bool found = false;
    redlock_status reported = REDLOCK_OK;
    for (size_t i = 0; i < key_count(arguments); i++) {
        const redlock_status status = break_key(client, arguments, i, &found);
        /* A node that is down fails them all alike. */
        if (status != REDLOCK_OK && status != reported) {
            const int failure = report(status);
            exit_status = exit_status != 0 ? exit_status : failure;
            reported = status;
        }
    }
    if (exit_status == 0 && !found) {
        say("%s was not held, so nothing was broken", quote(arguments->name).text);
    }
    return exit_status;
}

/* Among the keys of one lock, a later one of these outweighs an earlier. */
enum deletion { NOT_FOUND, DELETED, UNANSWERED };

static enum deletion delete_key(redlock_client *client, const char *name, const char *value)
{
    redlock_view *before = NULL;
    redlock_view *after = NULL;
    enum deletion deletion = UNANSWERED;
    redlock_inspect(client, name, &before);
    redlock_break(client, name, value);
    if (before != NULL && view_has_quorum(before) &&
        redlock_inspect(client, name, &after) == REDLOCK_OK && view_has_quorum(after) &&
        view_count_value(after, value) == 0) {
        const bool found = view_count_value(before, value) > 0 || after->readers < before->readers;
        deletion = found ? DELETED : NOT_FOUND;
    }
    redlock_view_free(before);
    redlock_view_free(after);
    return deletion;
}

/* For a lock that no quorum would confirm, as young nodes do not. Returns the exit status. */
static int release_unconfirmed(redlock_client *client, const struct arguments *arguments)
{
    struct escaped refusal;
    snprintf(refusal.text, sizeof refusal.text, "%s", redlock_last_error());
    enum deletion deletion = NOT_FOUND;
    for (size_t i = 0; i < key_count(arguments); i++) {
        const enum deletion one = delete_key(client, key_name(arguments, i).text, arguments->value);
        deletion = one > deletion ? one : deletion;
    }
    if (deletion == UNANSWERED) {
        say("%s", refusal.text);
        return STATUS_NO_QUORUM;
    }
    if (deletion == NOT_FOUND) {
        say("%s was lost already: no node that answers has this value",
            quote(arguments->name).text);
        return STATUS_LOST;
    }
    say("released %s, but nodes that lost data or are down cannot confirm that it was held until "
        "now",
        quote(arguments->name).text);
    return 0;
}

/* It goes by no value, since the copies that release 1.1 makes each have their own. */
static int clear_cooldown(redlock_client *client, const char *name)
{
    redlock_view *view = NULL;
    redlock_inspect(client, name, &view); /* whatever fails it, the clearing reports */
    const int status = report(redlock_clear_cooldown(client, name, NULL));
    if (status == 0 && view != NULL && view->cooldown_ms > 0) {
        say("ended the cooldown of %s, which %s had started and which had %s left",
            quote(name).text,
            view->cooldown_owner[0] != '\0' ? escape_text(view->cooldown_owner).text : "someone",
            duration_text(view->cooldown_ms).text);
    } else if (status == 0) {
        say("%s had no cooldown running", quote(name).text);
    }
    redlock_view_free(view);
    return status;
}

int subcommand_release(redlock_client *client, const struct arguments *arguments)
{
    if (arguments->force || arguments->clear_cooldown) {
        int first_failure = arguments->force ? release_by_force(client, arguments) : 0;
        for (size_t i = 0; arguments->clear_cooldown && i < arguments->name_count; i++) {
            const int failure = clear_cooldown(client, arguments->names[i]);
            first_failure = first_failure != 0 ? first_failure : failure;
        }
        return first_failure;
    }
    redlock_lock *lock = NULL;
    const redlock_status status = adopt(client, arguments, &lock);
    if (status == REDLOCK_OK) {
        return report(redlock_release(lock));
    }
    if (status == REDLOCK_NO_QUORUM) {
        return release_unconfirmed(client, arguments);
    }
    const int exit_status = report(status);
    if (status == REDLOCK_LOST) {
        /* Keys on a minority hold no lock, but could still keep the next holder from a quorum. */
        for (size_t i = 0; i < key_count(arguments); i++) {
            redlock_break(client, key_name(arguments, i).text, arguments->value);
        }
    }
    return exit_status;
}
