/* examination.c: all that `doctor` asks of the nodes. */

#include "examination.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "holder.h"
#include "platform.h"

/* Longer than a key lingers on one node when a lock changes hands. */
enum { SECOND_LOOK_MS = 300 };

/* A node that went away halfway through the probe only seems to lack the later abilities. */
bool node_grants(const redlock_node_health *node)
{
    return (node->abilities & REDLOCK_CAN_ACQUIRE) != 0 && node->state != REDLOCK_NODE_UNREACHABLE;
}

bool node_votes(const redlock_node_health *node)
{
    return node_grants(node) && node->barred_ms <= 0;
}

size_t count_voters(const redlock_health *health)
{
    size_t voters = 0;
    for (size_t i = 0; i < health->node_count; i++) {
        voters += node_votes(health->nodes[i]);
    }
    return voters;
}

/* An ACL may allow a lock and its helper keys, which the probe uses, and no other name. */
static bool is_denied(redlock_client *client, const char *name)
{
    redlock_health *health = NULL;
    bool denied = false;
    if (redlock_probe(client, name, &health) == REDLOCK_OK) {
        for (size_t i = 0; i < health->node_count; i++) {
            denied = denied || health->nodes[i]->state == REDLOCK_NODE_DENIED;
        }
    }
    redlock_health_free(health);
    return denied;
}

/* Takes and releases a name that nobody uses, so that the verdict is the library's own. */
static int try_free_name(redlock_client *client, struct examination *examination)
{
    const struct phrase suffix = phrase(".trial-%d-%" PRId64, (int)getpid(), platform_now_ns());
    char name[NAME_SIZE_MAX + 1];
    snprintf(name, sizeof name, "%.*s%s", (int)(NAME_SIZE_MAX - sizeof suffix.text),
             examination->name != NULL ? examination->name : "doctor", suffix.text);
    redlock_lock *lock = NULL;
    const redlock_status status = redlock_acquire(client, name, examination->ttl_ms, 0, 0, &lock);
    if (status != REDLOCK_NO_QUORUM) {
        redlock_release(lock);
        return report(status);
    }
    /* Only the lines after the first, which names the scratch lock. */
    const char *lines = strstr(redlock_last_error(), "\n  ");
    snprintf(examination->refusal, sizeof examination->refusal, "%s",
             lines != NULL ? lines + 3 : "the nodes are too slow for it");
    for (char *end; (end = strstr(examination->refusal, "\n  ")) != NULL;) {
        *end = ';';
        memmove(end + 1, end + 2, strlen(end + 1));
    }
    if (is_denied(client, name)) {
        examination->refusal[0] = '\0';
    }
    return 0;
}

static int inspect_lock(redlock_client *client, struct examination *examination)
{
    redlock_status status = redlock_inspect(client, examination->name, &examination->view);
    if (status == REDLOCK_OK && view_is_guarded(examination->view)) {
        redlock_view_free(examination->view);
        poll(NULL, 0, SECOND_LOOK_MS);
        status = redlock_inspect(client, examination->name, &examination->view);
    }
    return report(status);
}

int examine(redlock_client *client, const struct arguments *arguments,
            struct examination *examination)
{
    *examination = (struct examination){.ttl_ms = arguments->ttl_ms, .name = arguments->name};
    int status = report(redlock_probe(client, arguments->name, &examination->health));
    if (status != 0) {
        return status;
    }
    const redlock_health *health = examination->health;
    if (!arguments->has_ttl && health->max_ttl_ms > 0) {
        examination->ttl_ms = health->max_ttl_ms;
    }
    if (count_voters(health) >= health->quorum) {
        status = try_free_name(client, examination);
    }
    return status == 0 && arguments->name != NULL ? inspect_lock(client, examination) : status;
}

void examination_free(struct examination *examination)
{
    redlock_health_free(examination->health);
    redlock_view_free(examination->view);
}
