/* kind.c: the kind of lock that --also, --shared and --slots ask for, as options and keys. */

#include "kind.h"

#include <stdio.h>

#include "base/text.h"

redlock_options kind_options(struct kind kind)
{
    redlock_options options = REDLOCK_OPTIONS_INIT;
    options.flags = kind.shared ? REDLOCK_SHARED : 0U;
    options.slots = kind.slots;
    return options;
}

size_t key_count(const struct arguments *arguments)
{
    return arguments->kind.slots > 0 ? arguments->kind.slots : arguments->name_count;
}

const char *key_lock_name(const struct arguments *arguments, size_t index)
{
    return arguments->names[arguments->kind.slots > 0 ? 0 : index];
}

struct key_name slot_key_name(const char *lock_name, size_t slot)
{
    struct key_name name;
    snprintf(name.text, sizeof name.text, "%s", lock_name);
    if (slot > 0) {
        redlock__text_append(name.text, sizeof name.text, ":redlock-slot%zu", slot);
    }
    return name;
}

struct key_name key_name(const struct arguments *arguments, size_t index)
{
    return slot_key_name(key_lock_name(arguments, index), arguments->kind.slots > 0 ? index : 0);
}

struct escaped key_subject(const struct arguments *arguments, size_t index)
{
    struct escaped subject = quote(key_lock_name(arguments, index));
    if (arguments->kind.slots > 0) {
        redlock__text_append(subject.text, sizeof subject.text, " slot %zu", index);
    }
    return subject;
}
