/* sampler.c: looks at the nodes and the workers from outside, and records what it sees. */

#include "sampler.h"

#include "common/text.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NO_SUCH_KEY = -2, HELPER_TTL_MS = 1000, SLACK_MS = 1000, MAX_LOCK_KEYS = 16 };

/* A program may keep counters and data beside its lock. Its lock is known by having been seen with
 * an expiry within the run's ttl. */
static bool has_looked_like_a_lock(const struct plan *plan, const char *key, int64_t ttl_ms)
{
    static char locks[MAX_LOCK_KEYS][256];
    static int count;
    for (int i = 0; i < count; i++) {
        if (strcmp(locks[i], key) == 0) {
            return true;
        }
    }
    if (ttl_ms >= 0 && ttl_ms <= plan->ttl_ms && count < MAX_LOCK_KEYS) {
        snprintf(locks[count++], sizeof locks[0], "%s", key);
    }
    return false;
}

/* Which of the keys that it finds a pass records. */
enum pass { EVERY_KEY, KEYS_WITHOUT_EXPIRY, OVERDUE_KEYS };

static bool sample_key(const struct run *run, redisContext *connection, int node, const char *key,
                       enum pass pass)
{
    if (strstr(key, ":redlock-fence") != NULL || strstr(key, ":redlock-node") != NULL) {
        return false;
    }
    redisReply *reply = redisCommand(connection, "PTTL %s", key);
    const int64_t ttl_ms =
        reply != NULL && reply->type == REDIS_REPLY_INTEGER ? reply->integer : NO_SUCH_KEY;
    freeReplyObject(reply);
    const bool must_expire =
        run->plan->program == NULL || has_looked_like_a_lock(run->plan, key, ttl_ms);
    if (ttl_ms >= 0 ? pass == KEYS_WITHOUT_EXPIRY : ttl_ms == NO_SUCH_KEY || !must_expire) {
        return false;
    }
    const enum key_kind kind = strstr(key, ":redlock-") != NULL ? KEY_HELPER : KEY_LOCK;
    history_append(&run->journal,
                   &(struct event){.type = EVENT_KEY,
                                   .at_us = shared_now_us(run->shared),
                                   .amount = ttl_ms,
                                   .nodes = 1U << node,
                                   .detail = (int)(pass == OVERDUE_KEYS ? KEY_LEFT_OVER : kind)});
    return true;
}

/* Returns how many keys it recorded. */
static int sample_nodes(const struct run *run, enum pass pass)
{
    int found = 0;
    for (int node = 0; node < plan_servers(run->plan); node++) {
        const struct cluster *cluster = testbed_serving(&run->testbed, node);
        redisContext *connection =
            cluster_is_frozen(cluster, node) ? NULL : cluster_connect(cluster, node);
        /* All of a lock's few keys, and a sample of a program that keeps many. */
        redisReply *reply =
            connection != NULL ? redisCommand(connection, "SCAN 0 COUNT 100") : NULL;
        const redisReply *keys = reply != NULL && reply->elements == 2 ? reply->element[1] : NULL;
        for (size_t i = 0; keys != NULL && i < keys->elements; i++) {
            found += sample_key(run, connection, node, keys->element[i]->str, pass);
        }
        freeReplyObject(reply);
        redisFree(connection);
    }
    return found;
}

void sample_keys(const struct run *run)
{
    sample_nodes(run, EVERY_KEY);
}

void sample_keys_without_expiry(const struct run *run)
{
    sample_nodes(run, KEYS_WITHOUT_EXPIRY);
}

void sample_leftovers(const struct run *run)
{
    enum { STEP_MS = 100 };
    int64_t left_ms = run->plan->ttl_ms + HELPER_TTL_MS + SLACK_MS;
    for (; sample_nodes(run, left_ms > 0 ? EVERY_KEY : OVERDUE_KEYS) > 0 && left_ms > 0;
         left_ms -= STEP_MS) {
        clock_sleep_ms(STEP_MS);
    }
}

static int64_t resident_kb(pid_t pid)
{
    char text[128];
    text_read_proc(pid, "statm", text, sizeof text);
    const char *second = strchr(text, ' ');
    return second != NULL ? strtoll(second, NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024) : 0;
}

static int descriptor_count(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", (int)pid);
    DIR *directory = opendir(path);
    if (directory == NULL) {
        return 0;
    }
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(directory)) != NULL;) {
        count += entry->d_name[0] != '.';
    }
    closedir(directory);
    return count;
}

void sample_usage(const struct run *run)
{
    for (int i = 0; i < run->plan->workers; i++) {
        const pid_t pid = run->workers[i];
        if (pid != 0) {
            history_append(&run->journal, &(struct event){.type = EVENT_USAGE,
                                                          .at_us = shared_now_us(run->shared),
                                                          .amount = resident_kb(pid),
                                                          .worker = i,
                                                          .detail = descriptor_count(pid)});
        }
    }
}
