/* view_json.c: a view of a lock as the JSON object of `status`, `list` and `watch`. */

#include "view_json.h"

#include <stdio.h>

#include "holder.h"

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
                                         [REDLOCK_KEY_OTHER_TYPE] = "other_type",
                                         [REDLOCK_KEY_SHARED] = "held"};
    const bool held = key_is_held(key);
    const size_t owner = owner_offset(key);
    return json_pack(
        "{so ss so so so so so}", label, text_to_json(text), "state", states[key->state], "owner",
        owner != 0 ? bytes_to_json(key->value + owner, key->value_size - owner) : json_null(),
        "value", held ? bytes_to_json(key->value, key->value_size) : json_null(), "value_hex",
        held ? hex_to_json(key) : json_null(), "ttl_ms",
        number_to_json(key_exists(key) ? key->ttl_ms : REDLOCK_UNKNOWN), "problem",
        text_to_json(key->problem));
}

json_t *view_to_json(const char *name, const redlock_view *view)
{
    // clang-format off
    return merge_json(key_to_json("name", name, view->verdict), json_pack("{so sI sI sI sI}",
        "kind", text_to_json(kind_text(view)),
        "slot", (json_int_t)view->slot,
        "readers", (json_int_t)view->readers,
        "waiters", (json_int_t)view->waiters,
        "cooldown_ms", (json_int_t)view->cooldown_ms));
    // clang-format on
}

json_t *view_and_nodes_to_json(const char *name, const redlock_view *view)
{
    json_t *nodes = json_array();
    for (size_t i = 0; i < view->node_count; i++) {
        nodes = append_json(nodes, key_to_json("address", view->nodes[i]->address, view->nodes[i]));
    }
    return merge_json(view_to_json(name, view),
                      json_pack("{sI so}", "quorum", (json_int_t)view->quorum, "nodes", nodes));
}
