/* view.c: a view of a lock, put into words or JSON. */

#include "view.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "../cli/times.h"
#include "base/text.h"

static size_t count_nodes(const redlock_view *view, redlock_key_state state)
{
    size_t count = 0;
    for (size_t i = 0; i < view->node_count; i++) {
        count += view->nodes[i]->state == state;
    }
    return count;
}

static size_t count_answers(const redlock_view *view)
{
    return view->node_count - count_nodes(view, REDLOCK_KEY_UNKNOWN);
}

bool view_has_quorum(const redlock_view *view)
{
    return count_answers(view) >= view->quorum;
}

bool view_is_guarded(const redlock_view *view)
{
    return view->verdict->state == REDLOCK_KEY_UNKNOWN &&
           count_nodes(view, REDLOCK_KEY_FREE) >= view->quorum;
}

bool key_is_held(const redlock_key *key)
{
    return key->state == REDLOCK_KEY_HELD || key->state == REDLOCK_KEY_SHARED;
}

size_t view_count_value(const redlock_view *view, const char *value)
{
    size_t count = 0;
    for (size_t i = 0; i < view->node_count; i++) {
        count += key_is_held(view->nodes[i]) && strcmp(view->nodes[i]->value, value) == 0;
    }
    return count;
}

bool key_exists(const redlock_key *key)
{
    return key_is_held(key) || key->state == REDLOCK_KEY_OTHER_TYPE;
}

struct escaped owner_text(const redlock_key *key)
{
    return escape_text(key->owner);
}

int64_t key_since_ms(const redlock_key *key)
{
    return key->held_ms != REDLOCK_UNKNOWN ? times_now_ms() - key->held_ms : REDLOCK_UNKNOWN;
}

/* "" unless it is held. Slot 0 alone is an exclusive lock. */
static const char *kind_text(const redlock_view *view)
{
    if (view->verdict->state == REDLOCK_KEY_HELD || view->slots_held > 0) {
        return view->slot > 0 || view->slots_held > 0 ? "slot" : "exclusive";
    }
    return view->verdict->state == REDLOCK_KEY_SHARED ? "shared" : "";
}

struct phrase time_left(const redlock_key *key)
{
    return key->ttl_ms < 0 ? phrase("no expiry")
                           : phrase("%s left", duration_text(key->ttl_ms).text);
}

struct phrase age_text(int64_t age_ms, const char *last_loss)
{
    return age_ms == REDLOCK_UNKNOWN ? (struct phrase){""}
                                     : phrase("%s (%s)", duration_text(age_ms).text, last_loss);
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

struct escaped describe_verdict(const redlock_view *view)
{
    const redlock_key *key = view->verdict;
    struct escaped out;
    if (key->state == REDLOCK_KEY_HELD) {
        snprintf(out.text, sizeof out.text, "is held by %.*s, with %s", 4 * VALUE_MAX,
                 key->owner[0] == '\0' ? "another kind of client" : owner_text(key).text,
                 time_left(key).text);
    } else if (key->state == REDLOCK_KEY_SHARED) {
        snprintf(out.text, sizeof out.text, "is held shared by %zu reader%s (%.*s%s), with %s",
                 view->readers, plural(view->readers), 4 * VALUE_MAX, owner_text(key).text,
                 view->readers > 1 ? ", ..." : "", time_left(key).text);
    } else if (key->state == REDLOCK_KEY_OTHER_TYPE) {
        snprintf(out.text, sizeof out.text, "is blocked by a key that is not a string, with %s",
                 time_left(key).text);
    } else if (key->state == REDLOCK_KEY_FREE) {
        snprintf(out.text, sizeof out.text, "is free");
    } else if (view_is_guarded(view)) {
        snprintf(out.text, sizeof out.text, "is undecided: %s", key->problem);
    } else if (view_has_quorum(view)) {
        snprintf(out.text, sizeof out.text, "is undecided: no %zu of the %zu nodes agree",
                 view->quorum, view->node_count);
    } else {
        snprintf(out.text, sizeof out.text,
                 "is in an unknown state: %zu of %zu nodes answered, %zu must", count_answers(view),
                 view->node_count, view->quorum);
    }
    if (key->held_ms != REDLOCK_UNKNOWN) {
        redlock__text_append(out.text, sizeof out.text, ", since %s",
                             times_text(key_since_ms(key)).text);
    }
    if (key->fence != 0) {
        redlock__text_append(out.text, sizeof out.text, ", token %" PRIu64, key->fence);
    }
    return out;
}

struct escaped describe_view(const redlock_view *view)
{
    struct escaped out = describe_verdict(view);
    if (view->slots_held > 0) {
        snprintf(out.text, sizeof out.text, "has %zu slot%s held; slot 0 %.4000s", view->slots_held,
                 plural(view->slots_held), describe_verdict(view).text);
    }
    if (view->waiters > 0) {
        redlock__text_append(out.text, sizeof out.text, "; %zu waiter%s", view->waiters,
                             plural(view->waiters));
    }
    if (view->cooldown_ms > 0) {
        redlock__text_append(out.text, sizeof out.text, "; its cooldown runs for another %s",
                             duration_text(view->cooldown_ms).text);
    }
    if (view->cooldown_owner[0] != '\0') {
        redlock__text_append(out.text, sizeof out.text, ", started by %s",
                             escape_text(view->cooldown_owner).text);
    }
    return out;
}

/* ---- As JSON ---- */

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
    return json_pack("{so ss so so so so so}", label, text_to_json(text), "state",
                     states[key->state], "owner", text_to_json(key->owner), "value",
                     held ? bytes_to_json(key->value, key->value_size) : json_null(), "value_hex",
                     held ? hex_to_json(key) : json_null(), "ttl_ms",
                     number_to_json(key_exists(key) ? key->ttl_ms : REDLOCK_UNKNOWN), "problem",
                     text_to_json(key->problem));
}

json_t *view_to_json(const char *name, const redlock_view *view)
{
    const redlock_key *key = view->verdict;
    // clang-format off
    json_t *object = merge_json(key_to_json("name", name, key), json_pack("{so so so sI sI sI sI sI so}",
        "since", number_to_json(key_since_ms(key)),
        "fence", number_to_json(key->fence != 0 ? (int64_t)key->fence : REDLOCK_UNKNOWN),
        "kind", text_to_json(kind_text(view)),
        "slot", (json_int_t)view->slot,
        "slots_held", (json_int_t)view->slots_held,
        "readers", (json_int_t)view->readers,
        "waiters", (json_int_t)view->waiters,
        "cooldown_ms", (json_int_t)view->cooldown_ms,
        "cooldown_owner", text_to_json(view->cooldown_owner)));
    // clang-format on
    return view->slots_held > 0 ? merge_json(object, json_pack("{ss}", "state", "held")) : object;
}

json_t *view_and_nodes_to_json(const char *name, const redlock_view *view)
{
    json_t *nodes = json_array();
    for (size_t i = 0; i < view->node_count; i++) {
        const redlock_key *key = view->nodes[i];
        json_t *age = json_pack("{so so}", "age_ms", number_to_json(key->age_ms), "last_loss",
                                text_to_json(key->last_loss));
        nodes = append_json(nodes, merge_json(key_to_json("address", key->address, key), age));
    }
    return merge_json(view_to_json(name, view),
                      json_pack("{sI so}", "quorum", (json_int_t)view->quorum, "nodes", nodes));
}
