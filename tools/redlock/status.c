/* status.c: `redlock status`: who holds a lock, and what each node says. */

#include <stdio.h>
#include <string.h>

#include "holder.h"
#include "json.h"
#include "output.h"
#include "subcommands.h"

static int exit_status(const redlock_view *view)
{
    switch (view->verdict->state) {
    case REDLOCK_KEY_UNKNOWN:
        return count_answers(view) < view->quorum ? STATUS_NO_QUORUM : STATUS_BUSY;
    case REDLOCK_KEY_FREE:
        return STATUS_NO;
    default:
        return 0;
    }
}

/* ---- For people ---- */

static int print_text(const char *name, const redlock_view *view)
{
    printf("%s %s\n", quote(name).text, describe_verdict(view).text);
    size_t width = 0;
    for (size_t i = 0; i < view->node_count; i++) {
        const size_t length = strlen(view->nodes[i]->address);
        width = length > width ? length : width;
    }
    for (size_t i = 0; i < view->node_count; i++) {
        const redlock_key *key = view->nodes[i];
        printf("  %-*s  ", (int)width, key->address);
        if (key_exists(key)) {
            printf("held  %-12s  %s\n", time_left(key).text,
                   key->state == REDLOCK_KEY_HELD ? escape(key->value, key->value_size).text
                                                  : "(not a string)");
        } else {
            puts(key->state == REDLOCK_KEY_FREE ? "free" : key->problem);
        }
    }
    return flush_output();
}

/* ---- For programs ---- */

static json_t *hex_to_json(const redlock_key *key)
{
    char hex[2 * VALUE_MAX + 1] = "";
    for (size_t i = 0; i < key->value_size && i < VALUE_MAX; i++) {
        snprintf(hex + 2 * i, 3, "%02x", (unsigned char)key->value[i]);
    }
    return json_string(hex);
}

/* The object for a node or for the verdict, which `label` and `text` tell apart. */
static json_t *key_to_json(const char *label, const char *text, const redlock_key *key)
{
    static const char *const states[] = {[REDLOCK_KEY_UNKNOWN] = "unknown",
                                         [REDLOCK_KEY_FREE] = "free",
                                         [REDLOCK_KEY_HELD] = "held",
                                         [REDLOCK_KEY_OTHER_TYPE] = "other_type"};
    const bool held = key->state == REDLOCK_KEY_HELD;
    const size_t owner = owner_offset(key);
    return json_pack(
        "{so ss so so so so so}", label, text_to_json(text), "state", states[key->state], "owner",
        owner != 0 ? bytes_to_json(key->value + owner, key->value_size - owner) : json_null(),
        "value", held ? bytes_to_json(key->value, key->value_size) : json_null(), "value_hex",
        held ? hex_to_json(key) : json_null(), "ttl_ms",
        number_to_json(key_exists(key) ? key->ttl_ms : REDLOCK_UNKNOWN), "problem",
        text_to_json(key->problem));
}

static json_t *view_to_json(const char *name, const redlock_view *view)
{
    json_t *nodes = json_array();
    for (size_t i = 0; i < view->node_count; i++) {
        nodes = append_json(nodes, key_to_json("address", view->nodes[i]->address, view->nodes[i]));
    }
    json_t *document = key_to_json("name", name, view->verdict);
    if ((json_object_set_new(document, "quorum", json_integer((json_int_t)view->quorum)) |
         json_object_set_new(document, "nodes", nodes)) != 0) {
        json_decref(document);
        return NULL;
    }
    return document;
}

int subcommand_status(redlock_client *client, const struct arguments *arguments)
{
    redlock_view *view = NULL;
    int status = report(redlock_inspect(client, arguments->name, &view));
    if (status == 0) {
        status = arguments->json ? print_json(view_to_json(arguments->name, view))
                                 : print_text(arguments->name, view);
    }
    if (status == 0) {
        status = exit_status(view);
    }
    redlock_view_free(view);
    return status;
}
