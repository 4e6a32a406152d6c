/* ancestors.c: the locks that enclosing `run`s hold, as they tell their descendants. */

#include "ancestors.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../cli/kind.h"
#include "../cli/output.h"
#include "../inspect/view.h"

#define VALUE_FIELD " value="

static struct phrase variable_name(int level)
{
    return phrase("REDLOCK_HELD_%d", level);
}

/* Returns 0 if the field is missing before `end`, or is not a number from 0 to `max`. */
static int64_t read_field(const char *text, const char *end, const char *field, int64_t max)
{
    const char *found = strstr(text, field);
    const int64_t number =
        found != NULL && found < end ? strtoll(found + strlen(field), NULL, 10) : 0;
    return number >= 0 && number <= max ? number : 0;
}

struct ancestor ancestor_at(int level)
{
    const char *text = getenv(variable_name(level).text);
    const char *end = text != NULL ? strstr(text, VALUE_FIELD) : NULL;
    if (end == NULL || strcmp(end, VALUE_FIELD) == 0) {
        return (struct ancestor){.value = ""};
    }
    return (struct ancestor){
        .pid = (pid_t)read_field(text, end, "pid=", INT32_MAX),
        .keeper = {(pid_t)read_field(text, end, " keeper=", INT32_MAX),
                   read_field(text, end, " start=", INT64_MAX)},
        .ttl_ms = read_field(text, end, " ttl_ms=", INT64_MAX),
        .fence = (uint64_t)read_field(text, end, " fence=", INT64_MAX),
        .kind = {.shared = read_field(text, end, " shared=", 1) != 0,
                 .slots = (unsigned)read_field(text, end, " slots=", SLOTS_MAX)},
        .slot = (unsigned)read_field(text, end, " slot=", SLOTS_MAX - 1),
        .value = end + strlen(VALUE_FIELD)};
}

int ancestor_count(void)
{
    int count = 0;
    while (ancestor_at(count + 1).pid != 0) {
        count++;
    }
    return count;
}

/* Young nodes confirm no adoption, though the ancestor has put its key back on them. The key is
 * proof enough here, since the ancestor ends its descendants if the lock is not its own. */
static bool is_on_a_quorum(redlock_client *client, const char *name,
                           const struct ancestor *ancestor)
{
    redlock_view *view = NULL;
    const bool found =
        redlock_inspect(client, slot_key_name(name, ancestor->slot).text, &view) == REDLOCK_OK &&
        view_count_value(view, ancestor->value) >= view->quorum;
    redlock_view_free(view);
    return found;
}

redlock_status ancestor_find_holder(redlock_client *client, const char *name, int *level)
{
    for (*level = ancestor_count(); *level > 0; --*level) {
        const struct ancestor ancestor = ancestor_at(*level);
        const redlock_options options = kind_options(ancestor.kind);
        redlock_lock *lock = NULL;
        const redlock_status status = redlock_adopt(client, name, ancestor.value, &options, &lock);
        redlock_detach(lock);
        if (status == REDLOCK_NO_QUORUM && is_on_a_quorum(client, name, &ancestor)) {
            return REDLOCK_OK;
        }
        if (status != REDLOCK_LOST) {
            return status;
        }
    }
    return REDLOCK_LOST;
}

bool ancestor_add(const struct ancestor *ancestor)
{
    char *text = NULL;
    if (asprintf(&text,
                 "pid=%d keeper=%d start=%" PRId64 " ttl_ms=%" PRId64 " fence=%" PRIu64
                 " shared=%d slots=%u slot=%u" VALUE_FIELD "%s",
                 (int)ancestor->pid, (int)ancestor->keeper.id, ancestor->keeper.start_ticks,
                 ancestor->ttl_ms, ancestor->fence, ancestor->kind.shared, ancestor->kind.slots,
                 ancestor->slot, ancestor->value) < 0) {
        return false;
    }
    const bool added = setenv(variable_name(ancestor_count() + 1).text, text, 1) == 0;
    free(text);
    return added;
}
