/* info.h: what a server says of itself in INFO. */

#ifndef REDLOCK_NODE_INFO_H
#define REDLOCK_NODE_INFO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { INFO_WORD_SIZE = 48 };

/* The first major version in which a script may write after it has called TIME. */
enum { OLDEST_REDIS = 5 };

/* Words are safe to print, and empty when they were not given. */
struct info {
    char run_id[INFO_WORD_SIZE];
    char server[INFO_WORD_SIZE];
    char version[INFO_WORD_SIZE];
    char mode[INFO_WORD_SIZE];
    char role[INFO_WORD_SIZE];
    char eviction_policy[INFO_WORD_SIZE];
    int64_t uptime_s;
    bool has_uptime;
    bool tells_memory_limit;
    bool has_memory_limit;
    bool has_aof;
    bool has_replicas;
    bool was_promoted;
    bool is_enterprise; /* Redis Enterprise or Cloud, where a proxy answers INFO */
};

/* Takes any bytes. */
void redlock__info_parse(struct info *info, const char *text, size_t size);

/* Takes one field of INFO or HELLO, and ignores those that it does not know. */
void redlock__info_take(struct info *info, const char *key, size_t key_size, const char *value,
                        size_t value_size);

/* Is it known to evict keys when it is full? */
bool redlock__info_can_evict(const struct info *info);

/* "none", the policy under which it evicts, or "" if it does not tell. */
const char *redlock__info_eviction(const struct info *info);

/* Is it Redis or Valkey, and not another server that speaks their protocol? */
bool redlock__info_is_redis(const struct info *info);

bool redlock__info_is_too_old(const struct info *info);

/* The REDLOCK_RISK_* flags that an answer to INFO shows. */
unsigned redlock__info_risks(const struct info *info);

/* "primary", "replica", "cluster", "sentinel", or "" if the server did not say. */
const char *redlock__info_role(const struct info *info);

#endif
