/* settings.c: the one table of settings, and the config that it describes. */

#include "config/settings.h"

#include <locale.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"
#include "config/address.h"
#include "config/ascii.h"
#include "config/copy.h"
#include "config/invisible.h"
#include "config/nodes.h"
#include "config/options.h"

#define FIELD(name) .offset = offsetof(redlock_config, name)

const struct setting redlock__settings[] = {
    {"nodes", SETTING_NODES, FIELD(nodes)},
    {"timeout", SETTING_DURATION, FIELD(timeout_ms), .initial = "500ms", .min_ms = 1},
    {"connect_timeout", SETTING_DURATION, FIELD(connect_timeout_ms), .initial = "1s", .min_ms = 1},
    {"retry_delay", SETTING_DURATION, FIELD(retry_delay_ms), .initial = "100ms", .min_ms = 1},
    {"drift_factor", SETTING_FACTOR, FIELD(drift_factor), .initial = "0.01"},
    {"restart_guard", SETTING_GUARD, FIELD(restart_guard), .initial = "auto"},
    {"max_ttl", SETTING_DURATION, FIELD(max_ttl_ms)},
    {"fence_ttl", SETTING_DURATION, FIELD(fence_ttl_ms), .initial = "24h"},
    {"history", SETTING_HISTORY, FIELD(history), .initial = NULL},
    {"prefix", SETTING_TEXT, FIELD(prefix), .max_size = PREFIX_MAX},
    {"owner", SETTING_TEXT, FIELD(owner), .max_size = OWNER_MAX},
    {"username", SETTING_TEXT, FIELD(username), .max_size = TEXT_MAX},
    {"password", SETTING_TEXT, FIELD(password), .max_size = TEXT_MAX, .replaces = "password_file"},
    {"password_file", SETTING_TEXT, FIELD(password_file), .max_size = TEXT_MAX,
     .replaces = "password"},
    {"tls_ca", SETTING_TEXT, FIELD(tls_ca), .max_size = TEXT_MAX},
    {"tls_cert", SETTING_TEXT, FIELD(tls_cert), .max_size = TEXT_MAX},
    {"tls_key", SETTING_TEXT, FIELD(tls_key), .max_size = TEXT_MAX},
    {"tls_server_name", SETTING_TEXT, FIELD(tls_server_name), .max_size = HOST_MAX},
    {"tls_verify", SETTING_VERIFY, FIELD(tls_verify), .initial = "full"},
};

static void *field(redlock_config *config, const struct setting *setting)
{
    return (char *)config + setting->offset;
}

const struct setting *redlock__settings_find(const char *key, size_t size)
{
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (is_word(key, size, redlock__settings[i].key)) {
            return &redlock__settings[i];
        }
    }
    return NULL;
}

const struct setting *redlock__settings_rival(const struct setting *setting)
{
    const char *key = setting->replaces;
    return key != NULL ? redlock__settings_find(key, strlen(key)) : NULL;
}

static redlock_status set_duration(int64_t *ms, const char *value, int64_t min_ms)
{
    int64_t parsed = 0;
    const redlock_status status = redlock_parse_duration(value, &parsed);
    if (status != REDLOCK_OK) {
        return status;
    }
    if (parsed < min_ms) {
        return FAIL(REDLOCK_INVALID, "it must be at least %dms", (int)min_ms);
    }
    *ms = parsed;
    return REDLOCK_OK;
}

static redlock_status set_factor(double *factor, const char *value)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (plain == NULL) {
        return FAIL_NO_MEMORY();
    }
    char *end = NULL;
    const double parsed = strtod_l(value, &end, plain);
    freelocale(plain);
    if (end == value || !consists_of(end, BLANKS) || !(parsed >= 0 && parsed < 0.5)) {
        return FAIL(REDLOCK_INVALID, "it must be a number from 0 to below 0.5, such as 0.01");
    }
    *factor = parsed;
    return REDLOCK_OK;
}

static redlock_status set_guard(enum guard_mode *mode, const char *value)
{
    static const char *const names[] = {
        [GUARD_AUTO] = "auto", [GUARD_STRICT] = "strict", [GUARD_OFF] = "off"};
    value += strspn(value, BLANKS);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (is_word(value, trimmed_size(value, strlen(value)), names[i])) {
            *mode = (enum guard_mode)i;
            return REDLOCK_OK;
        }
    }
    return FAIL(REDLOCK_INVALID, "it must be auto, strict or off");
}

static redlock_status set_history(enum history_mode *mode, const char *value)
{
    value += strspn(value, BLANKS);
    const size_t size = trimmed_size(value, strlen(value));
    if (!is_word(value, size, "on") && !is_word(value, size, "off")) {
        return FAIL(REDLOCK_INVALID, "it must be on or off");
    }
    *mode = is_word(value, size, "on") ? HISTORY_ON : HISTORY_OFF;
    return REDLOCK_OK;
}

/* Two prefixes that look the same would give two hosts a lock each, and no sign of it. */
static redlock_status check_prefix(const char *prefix)
{
    const char *invisible = redlock__invisible_find(prefix);
    if (invisible != NULL) {
        return FAIL(
            REDLOCK_INVALID,
            "byte %zu starts an invisible character, such as a no-break space or a line end, "
            "which would make these locks differ from those of other clients: remove it",
            (size_t)(invisible - prefix) + 1);
    }
    if (redlock__invisible_or_curly_at_an_end(prefix, strlen(prefix))) {
        return FAIL(REDLOCK_INVALID, "it starts or ends with a curly quote: remove it");
    }
    if (strstr(prefix, ":redlock-") != NULL) {
        return FAIL(REDLOCK_INVALID, "it may not contain \":redlock-\", which marks helper keys");
    }
    return REDLOCK_OK;
}

static bool is_printable_owner(const char *text)
{
    char escaped[2 * OWNER_MAX];
    return strcmp(text, redlock__text_escape(escaped, sizeof escaped, text, strlen(text))) == 0;
}

static redlock_status set_text(redlock_config *config, const struct setting *setting,
                               const char *value)
{
    char **text = field(config, setting);
    if (strnlen(value, setting->max_size + 1) > setting->max_size) {
        return FAIL(REDLOCK_INVALID, "it may be at most %zu bytes", setting->max_size);
    }
    if (text == &config->prefix && check_prefix(value) != REDLOCK_OK) {
        return REDLOCK_INVALID;
    }
    if (text == &config->tls_server_name && *value != '\0' && !redlock__address_is_host(value)) {
        return FAIL(REDLOCK_INVALID, "it must be a host name or an address, without a port");
    }
    if (text == &config->owner && !is_printable_owner(value)) {
        return FAIL(REDLOCK_INVALID, "it must be UTF-8, without control characters");
    }
    char *old = *text;
    if (!redlock__copy_text(text, *value != '\0' ? value : NULL)) {
        *text = old;
        return FAIL_NO_MEMORY();
    }
    free(old);
    const struct setting *rival = redlock__settings_rival(setting);
    if (*text != NULL && rival != NULL) {
        text = field(config, rival);
        free(*text);
        *text = NULL;
    }
    return REDLOCK_OK;
}

static redlock_status set(redlock_config *config, const struct setting *setting, const char *value)
{
    switch (setting->kind) {
    case SETTING_NODES:
        return redlock__nodes_replace(field(config, setting), value);
    case SETTING_DURATION:
        return set_duration(field(config, setting), value, setting->min_ms);
    case SETTING_FACTOR:
        return set_factor(field(config, setting), value);
    case SETTING_GUARD:
        return set_guard(field(config, setting), value);
    case SETTING_HISTORY:
        return set_history(field(config, setting), value);
    case SETTING_VERIFY:
        return redlock__options_read_verify(field(config, setting), value);
    case SETTING_TEXT:
        break;
    }
    return set_text(config, setting, value);
}

/* Anything longer or odder than a word may have a password in it by mistake. */
static bool is_quotable(const char *text)
{
    return strnlen(text, 32) < 32 && consists_of(text, LETTERS DIGITS "_-+.,");
}

static redlock_status refuse_key(const char *key)
{
    if (redlock__invisible_is_mistyped(key)) {
        return FAIL(REDLOCK_INVALID, "the setting's name " MISTYPED);
    }
    char known[320] = "";
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        redlock__text_append(known, sizeof known, "%s%s", i > 0 ? ", " : "",
                             redlock__settings[i].key);
    }
    return is_quotable(key)
               ? FAIL(REDLOCK_INVALID, "unknown setting \"%s\"; the settings are %s", key, known)
               : FAIL(REDLOCK_INVALID, "unknown setting; the settings are %s", known);
}

redlock_status redlock_config_set(redlock_config *config, const char *key, const char *value)
{
    if (config == NULL || key == NULL || value == NULL) {
        return FAIL(REDLOCK_INVALID, "redlock_config_set: an argument is NULL");
    }
    const struct setting *setting = redlock__settings_find(key, strlen(key));
    if (setting == NULL) {
        return refuse_key(key);
    }
    const redlock_status status = set(config, setting, value);
    if (status != REDLOCK_INVALID || setting->kind == SETTING_NODES) {
        return status;
    }
    if (setting->kind != SETTING_TEXT && redlock__invisible_is_mistyped(value)) {
        return FAIL(status, "bad %s: it " MISTYPED, setting->key);
    }
    return setting->kind != SETTING_TEXT && is_quotable(value)
               ? FAIL(status, "bad %s \"%s\": %s", setting->key, value, redlock_last_error())
               : FAIL(status, "bad %s: %s", setting->key, redlock_last_error());
}

/* Gives the caller a config that was built without fault, and frees any other. */
static redlock_status hand_over(redlock_config *config, redlock_status status, redlock_config **out)
{
    if (status == REDLOCK_OK) {
        *out = config;
    } else {
        redlock_config_free(config);
    }
    return status;
}

redlock_status redlock_config_new(redlock_config **out)
{
    if (out == NULL) {
        return FAIL(REDLOCK_INVALID, "redlock_config_new: out is NULL");
    }
    *out = NULL;
    redlock_config *config = calloc(1, sizeof *config);
    if (config == NULL) {
        return FAIL_NO_MEMORY();
    }
    redlock_status status = REDLOCK_OK;
    for (size_t i = 0; i < SETTING_COUNT && status == REDLOCK_OK; i++) {
        if (redlock__settings[i].initial != NULL) {
            status = set(config, &redlock__settings[i], redlock__settings[i].initial);
        }
    }
    return hand_over(config, status, out);
}

redlock_status redlock__settings_copy(const redlock_config *config, redlock_config **out)
{
    *out = NULL;
    redlock_config *copy = malloc(sizeof *copy);
    if (copy == NULL) {
        return FAIL_NO_MEMORY();
    }
    *copy = *config;
    copy->nodes = (struct node_list){0};
    redlock_status status = redlock__nodes_copy(&copy->nodes, &config->nodes);
    /* To the end even after a failure: no text may stay shared with the original. */
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (redlock__settings[i].kind == SETTING_TEXT) {
            char **text = field(copy, &redlock__settings[i]);
            if (!redlock__copy_text(text, *text)) {
                status = FAIL_NO_MEMORY();
            }
        }
    }
    return hand_over(copy, status, out);
}

void redlock_config_set_log(redlock_config *config, redlock_log_fn *log, void *context)
{
    if (config != NULL) {
        config->log = log;
        config->log_context = context;
    }
}

void redlock_config_free(redlock_config *config)
{
    if (config == NULL) {
        return;
    }
    redlock__nodes_clear(&config->nodes);
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (redlock__settings[i].kind == SETTING_TEXT) {
            free(*(char **)field(config, &redlock__settings[i]));
        }
    }
    free(config);
}
