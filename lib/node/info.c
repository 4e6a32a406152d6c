/* info.c: what a server says of itself in INFO. */

#include "node/info.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "redlock.h"

#define NULL_ID "0000000000000000000000000000000000000000"

static bool is(const char *bytes, size_t size, const char *word)
{
    return size == strlen(word) && memcmp(bytes, word, size) == 0;
}

static char *word_for(struct info *info, const char *key, size_t size)
{
    if (is(key, size, "run_id")) {
        return info->run_id;
    }
    /* These give way to a server's own name and version: see take_product. */
    if (is(key, size, "server_name") || is(key, size, "server")) {
        return info->server[0] == '\0' ? info->server : NULL;
    }
    if (is(key, size, "redis_version") || is(key, size, "version")) {
        return info->version[0] == '\0' ? info->version : NULL;
    }
    if (is(key, size, "redis_mode") || is(key, size, "server_mode") || is(key, size, "mode")) {
        return info->mode;
    }
    if (is(key, size, "role")) {
        return info->role;
    }
    return is(key, size, "maxmemory_policy") ? info->eviction_policy : NULL;
}

/* Other servers give a redis_version too, which is not their own. */
static void take_product(struct info *info, const char *key, size_t key_size, const char *value,
                         size_t value_size)
{
    static const char *const keys[] = {"valkey_version", "dragonfly_version", "kvrocks_version"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        if (is(key, key_size, keys[i])) {
            redlock__text_escape(info->server, INFO_WORD_SIZE, key, strcspn(keys[i], "_"));
            redlock__text_escape(info->version, INFO_WORD_SIZE, value, value_size);
        }
    }
}

void redlock__info_take(struct info *info, const char *key, size_t key_size, const char *value,
                        size_t value_size)
{
    char *word = word_for(info, key, key_size);
    if (word != NULL) {
        redlock__text_escape(word, INFO_WORD_SIZE, value, value_size);
    } else if (is(key, key_size, "uptime_in_seconds")) {
        char digits[INFO_WORD_SIZE];
        char *end = NULL;
        redlock__text_escape(digits, sizeof digits, value, value_size);
        info->uptime_s = strtoll(digits, &end, 10);
        info->has_uptime = end != digits && *end == '\0';
    } else if (is(key, key_size, "maxmemory")) {
        info->tells_memory_limit = true;
        info->has_memory_limit = !is(value, value_size, "0");
    } else if (is(key, key_size, "aof_enabled")) {
        info->has_aof = is(value, value_size, "1");
    } else if (is(key, key_size, "connected_slaves")) {
        info->has_replicas = !is(value, value_size, "0");
    } else if (is(key, key_size, "master_replid2")) {
        info->was_promoted = !is(value, value_size, NULL_ID);
    } else if (is(key, key_size, "redis_build_id")) {
        info->is_enterprise = is(value, value_size, NULL_ID);
    } else {
        take_product(info, key, key_size, value, value_size);
    }
}

void redlock__info_parse(struct info *info, const char *text, size_t size)
{
    *info = (struct info){0};
    while (size > 0) {
        const char *newline = memchr(text, '\n', size);
        const size_t line_size = newline != NULL ? (size_t)(newline - text) : size;
        const size_t used = line_size - (line_size > 0 && text[line_size - 1] == '\r');
        const char *colon = memchr(text, ':', used);
        if (colon != NULL) {
            const size_t key_size = (size_t)(colon - text);
            redlock__info_take(info, text, key_size, colon + 1, used - key_size - 1);
        }
        text += line_size + (newline != NULL);
        size -= line_size + (newline != NULL);
    }
    if (info->server[0] == '\0' && info->version[0] != '\0') {
        memcpy(info->server, "redis", sizeof "redis");
    }
}

bool redlock__info_can_evict(const struct info *info)
{
    return info->has_memory_limit && strcmp(info->eviction_policy, "noeviction") != 0;
}

const char *redlock__info_eviction(const struct info *info)
{
    if (redlock__info_can_evict(info)) {
        return info->eviction_policy;
    }
    return info->tells_memory_limit || strcmp(info->eviction_policy, "noeviction") == 0 ? "none"
                                                                                        : "";
}

bool redlock__info_is_redis(const struct info *info)
{
    return strcmp(info->server, "redis") == 0 || strcmp(info->server, "valkey") == 0;
}

bool redlock__info_is_too_old(const struct info *info)
{
    const long major = strtol(info->version, NULL, 10);
    return strcmp(info->server, "redis") == 0 && major > 0 && major < OLDEST_REDIS;
}

unsigned redlock__info_risks(const struct info *info)
{
    unsigned risks = info->is_enterprise ? REDLOCK_RISK_UPTIME : 0;
    risks |= info->has_replicas ? REDLOCK_RISK_REPLICAS : 0;
    risks |= info->was_promoted ? REDLOCK_RISK_PROMOTED : 0;
    risks |= redlock__info_eviction(info)[0] == '\0' ? REDLOCK_RISK_EVICTION : 0;
    risks |= info->run_id[0] == '\0' ? REDLOCK_RISK_NO_RUN_ID : 0;
    return risks;
}

const char *redlock__info_role(const struct info *info)
{
    if (strcmp(info->mode, "cluster") == 0) {
        return "cluster";
    }
    if (strcmp(info->mode, "sentinel") == 0) {
        return "sentinel";
    }
    if (strcmp(info->role, "slave") == 0 || strstr(info->role, "replica") != NULL) {
        return "replica";
    }
    return info->role[0] != '\0' ? "primary" : "";
}
