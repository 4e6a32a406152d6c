/* arguments.c: checks what a caller passes, before anything is sent. */

#include "api/arguments.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "runtime/client.h"
#include "runtime/log.h"

/* The options of the first release end here. */
#define OPTIONS_SIZE_MIN offsetof(redlock_options, slots)
enum { OPTIONS_SIZE_MAX = 4096 };

redlock_status redlock__check_client(const redlock_client *client)
{
    if (client == NULL) {
        return FAIL(REDLOCK_INVALID, "the client is NULL");
    }
    if (!redlock__client_is_ours(client)) {
        return FAIL(REDLOCK_INVALID,
                    "the client was opened before a fork; open another in this process");
    }
    return REDLOCK_OK;
}

redlock_status redlock__check_ttl(const redlock_client *client, int64_t ttl_ms)
{
    const redlock_config *config = redlock__client_config(client);
    const struct rules rules = redlock__rules_from(config, 0);
    if (ttl_ms <= 0 || ttl_ms > DURATION_MAX_MS) {
        return FAIL(REDLOCK_INVALID, "the ttl is %" PRId64 " ms; it must be %s", ttl_ms,
                    ttl_ms <= 0 ? "positive" : "ten years at most");
    }
    if (config->max_ttl_ms > 0 && ttl_ms > config->max_ttl_ms) {
        return FAIL(REDLOCK_INVALID, "a ttl of %" PRId64 " ms is above max_ttl, %" PRId64 " ms",
                    ttl_ms, config->max_ttl_ms);
    }
    if (redlock__rules_valid_until(&rules, 0, ttl_ms * MILLISECOND) <= 0) {
        return FAIL(REDLOCK_INVALID,
                    "a ttl of %" PRId64 " ms is too short: the allowance for clock drift "
                    "(ttl * drift_factor + 2 ms) takes all of it",
                    ttl_ms);
    }
    return REDLOCK_OK;
}

static redlock_status read_value(const char *value, struct target *target)
{
    if (value == NULL || value[0] == '\0' || strnlen(value, VALUE_SIZE_MAX + 1) > VALUE_SIZE_MAX) {
        return FAIL(REDLOCK_INVALID, "a lock's value must be 1 to %d bytes", VALUE_SIZE_MAX);
    }
    target->value = value;
    target->value_size = (uint16_t)strlen(value);
    return REDLOCK_OK;
}

/* ---- Names ---- */

static redlock_status check_name(const char *name, size_t size)
{
    char shown[SHOWN_NAME_SIZE];
    if (size == 0) {
        return FAIL(REDLOCK_INVALID, "the lock's name is %s", name == NULL ? "NULL" : "empty");
    }
    if (size > NAME_SIZE_MAX) {
        return FAIL(REDLOCK_INVALID, "the lock's name is too long: the limit is %d bytes",
                    NAME_SIZE_MAX);
    }
    if (memmem(name, size, HELPER_MARK, strlen(HELPER_MARK)) != NULL) {
        return FAIL(REDLOCK_INVALID,
                    "the name \"%s\" contains \"" HELPER_MARK "\", which marks helper keys",
                    redlock__text_escape(shown, sizeof shown, name, size));
    }
    return REDLOCK_OK;
}

/* Enough of its length to judge it by. */
static size_t size_of(const char *name)
{
    return name != NULL ? strnlen(name, (size_t)2 * NAME_SIZE_MAX) : 0;
}

redlock_status redlock__read_name(const redlock_client *client, const char *name, const char *value,
                                  char key[KEY_CAPACITY], struct target *target)
{
    size_t size = size_of(name);
    const unsigned slot = size > 0 ? redlock__key_slot(name, &size) : 0;
    redlock_status status = redlock__check_client(client);
    if (status == REDLOCK_OK) {
        status = check_name(name, size);
    }
    if (status == REDLOCK_OK) {
        *stpncpy(stpcpy(key, redlock__client_config(client)->prefix), name, size) = '\0';
        *target = redlock__target_of(key);
        target->slot = (uint16_t)slot;
    }
    return status == REDLOCK_OK && value != NULL ? read_value(value, target) : status;
}

/* Adds the name in its place, unless it is there. */
static redlock_status add_name(struct arguments *arguments, const char *name)
{
    struct target *target = &arguments->parameters.target;
    size_t at = 0;
    while (at < target->key_count && strcmp(arguments->names[at], name) < 0) {
        at++;
    }
    if (at < target->key_count && strcmp(arguments->names[at], name) == 0) {
        return REDLOCK_OK;
    }
    if (target->key_count == NAMES_MAX) {
        return FAIL(REDLOCK_INVALID, "there are too many names: the limit is %d", NAMES_MAX);
    }
    memmove(arguments->names + at + 1, arguments->names + at,
            (target->key_count - at) * sizeof(char *));
    arguments->names[at] = name;
    target->key_count++;
    target->keys_size += (uint32_t)(strlen(arguments->prefix) + strlen(name) + 1);
    return REDLOCK_OK;
}

static redlock_status read_names(struct arguments *arguments, const char *const *names,
                                 size_t count)
{
    redlock_status status = REDLOCK_OK;
    if (names == NULL || count == 0) {
        return FAIL(REDLOCK_INVALID, "there is no name to lock");
    }
    for (size_t i = 0; i < count && status == REDLOCK_OK; i++) {
        status = check_name(names[i], size_of(names[i]));
        if (status == REDLOCK_OK) {
            status = add_name(arguments, names[i]);
        }
    }
    return status;
}

void redlock__arguments_write_keys(struct arguments *arguments, char *storage)
{
    arguments->parameters.target.keys = storage;
    for (size_t i = 0; i < arguments->parameters.target.key_count; i++) {
        storage = stpcpy(stpcpy(storage, arguments->prefix), arguments->names[i]) + 1;
    }
}

/* ---- Options ---- */

/* A program built against another release passes a struct of another size. */
static redlock_status copy_options(const redlock_options *options, redlock_options *copy)
{
    if (options == NULL) {
        return FAIL(REDLOCK_INVALID, "options is NULL");
    }
    if (options->size < OPTIONS_SIZE_MIN || options->size > OPTIONS_SIZE_MAX) {
        return FAIL(REDLOCK_INVALID, "options.size must be sizeof(redlock_options)");
    }
    for (size_t at = sizeof *options; at < options->size; at++) {
        if (((const unsigned char *)options)[at] != 0) {
            return FAIL(REDLOCK_INVALID,
                        "an option is set that libredlock " PACKAGE_VERSION " does not have");
        }
    }
    memcpy(copy, options, options->size < sizeof *copy ? options->size : sizeof *copy);
    return REDLOCK_OK;
}

static redlock_status check_ranges(const redlock_options *options)
{
    if ((options->flags &
         ~(unsigned)(REDLOCK_RENEW | REDLOCK_FENCE | REDLOCK_SHARED | REDLOCK_WAIT_YOUNG)) != 0) {
        return FAIL(REDLOCK_INVALID, "unknown flags 0x%x", options->flags);
    }
    if (options->wait_ms < REDLOCK_FOREVER) {
        return FAIL(REDLOCK_INVALID,
                    "the wait is %" PRId64 " ms; it must be 0 or more, or REDLOCK_FOREVER",
                    options->wait_ms);
    }
    if (options->max_hold_ms < 0) {
        return FAIL(REDLOCK_INVALID, "max_hold_ms is negative");
    }
    if (options->slots > SLOTS_MAX) {
        return FAIL(REDLOCK_INVALID, "there are too many slots: the limit is %d", SLOTS_MAX);
    }
    if (options->cooldown_ms < 0 || options->cooldown_ms > DURATION_MAX_MS) {
        return FAIL(REDLOCK_INVALID, "the cooldown must be from 0 to ten years");
    }
    return REDLOCK_OK;
}

/* Returns what is wrong with this combination, or NULL. */
static const char *conflict_in(const struct parameters *parameters, bool is_adoption)
{
    const struct target *target = &parameters->target;
    if (target->shared && parameters->fenced) {
        return "a shared lock cannot have a fencing token (REDLOCK_FENCE): its holders are in no "
               "order";
    }
    if (target->slots > 0 && (target->shared || target->key_count > 1)) {
        return target->shared ? "a lock with slots cannot be shared"
                              : "a lock with slots cannot have several names";
    }
    if (parameters->cooldown_ms > 0 && (target->shared || target->slots > 0)) {
        return "a cooldown needs a lock with one holder: not shared, and without slots";
    }
    if (is_adoption && parameters->fenced) {
        return "REDLOCK_FENCE is for acquiring: adopting grants nothing new";
    }
    return is_adoption && parameters->cooldown_ms > 0
               ? "a cooldown is for acquiring: adopting grants nothing new"
               : NULL;
}

static void take_options(struct arguments *arguments, const redlock_options *options)
{
    const bool is_endless =
        options->wait_ms == REDLOCK_FOREVER || options->wait_ms > DURATION_MAX_MS;
    arguments->wait_ns = is_endless ? NEVER : options->wait_ms * MILLISECOND;
    arguments->canceller = options->canceller;
    arguments->parameters = (struct parameters){
        .target = {.value = "",
                   .slots = (uint16_t)options->slots,
                   .shared = (options->flags & REDLOCK_SHARED) != 0},
        .max_hold_ns = min(options->max_hold_ms, DURATION_MAX_MS) * MILLISECOND,
        .cooldown_ms = options->cooldown_ms,
        .reentry = options->reentry,
        .renews = (options->flags & REDLOCK_RENEW) != 0,
        .waits_young = (options->flags & REDLOCK_WAIT_YOUNG) != 0,
        .fenced = (options->flags & REDLOCK_FENCE) != 0,
    };
}

redlock_status redlock__read_arguments(const redlock_client *client, const char *const *names,
                                       size_t count, const redlock_options *options,
                                       const char *const *value, struct arguments *arguments)
{
    redlock_options own = {0};
    redlock_status status = redlock__check_client(client);
    if (status != REDLOCK_OK || (status = copy_options(options, &own)) != REDLOCK_OK ||
        (status = check_ranges(&own)) != REDLOCK_OK) {
        return status;
    }
    struct parameters *parameters = &arguments->parameters;
    take_options(arguments, &own);
    arguments->prefix = redlock__client_config(client)->prefix;
    parameters->has_history = redlock__client_config(client)->history == HISTORY_ON;
    if ((status = read_names(arguments, names, count)) != REDLOCK_OK) {
        return status;
    }
    const char *conflict = conflict_in(parameters, value != NULL);
    if (conflict != NULL) {
        return FAIL(REDLOCK_INVALID, "%s", conflict);
    }
    if (value != NULL && (status = read_value(*value, &parameters->target)) != REDLOCK_OK) {
        return status;
    }
    /* An adoption needs a ttl only to renew with. */
    if (value == NULL || parameters->renews) {
        status = redlock__check_ttl(client, own.ttl_ms);
        parameters->ttl_ns = status == REDLOCK_OK ? own.ttl_ms * MILLISECOND : 0;
    }
    return status;
}
