/* findings.c: what `doctor` asks of the nodes, and what their answers mean for locks. */

#include "findings.h"

#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../cli/output.h"
#include "../cli/platform.h"
#include "../inspect/view.h"

/* ---- Asking the nodes ---- */

/* Longer than a key lingers on one node when a lock changes hands. */
enum { SECOND_READ_MS = 300 };

/* A node that went away halfway through the probe only seems to lack the later abilities. */
static bool node_grants(const redlock_node_health *node)
{
    return (node->abilities & REDLOCK_CAN_ACQUIRE) != 0 && node->state != REDLOCK_NODE_UNREACHABLE;
}

bool node_votes(const redlock_node_health *node)
{
    return node_grants(node) && node->barred_ms <= 0;
}

static size_t count_voters(const redlock_health *health)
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
static int try_free_name(redlock_client *client, struct doctor *doctor)
{
    const struct phrase suffix = phrase(".trial-%d-%" PRId64, (int)getpid(), platform_now_ns());
    char name[NAME_SIZE_MAX + 1];
    snprintf(name, sizeof name, "%.*s%s", (int)(NAME_SIZE_MAX - sizeof suffix.text),
             doctor->name != NULL ? doctor->name : "doctor", suffix.text);
    redlock_lock *lock = NULL;
    const redlock_status status = redlock_acquire(client, name, doctor->ttl_ms, 0, 0, &lock);
    if (status != REDLOCK_NO_QUORUM) {
        redlock_release(lock);
        return report(status);
    }
    /* Only the lines after the first, which names the scratch lock. */
    const char *lines = strstr(redlock_last_error(), "\n  ");
    snprintf(doctor->refusal, sizeof doctor->refusal, "%s",
             lines != NULL ? lines + 3 : "the nodes are too slow for it");
    for (char *end; (end = strstr(doctor->refusal, "\n  ")) != NULL;) {
        *end = ';';
        memmove(end + 1, end + 2, strlen(end + 1));
    }
    if (is_denied(client, name)) {
        doctor->refusal[0] = '\0';
    }
    return 0;
}

static int inspect_lock(redlock_client *client, struct doctor *doctor)
{
    redlock_status status = redlock_inspect(client, doctor->name, &doctor->view);
    if (status == REDLOCK_OK && view_is_guarded(doctor->view)) {
        redlock_view_free(doctor->view);
        poll(NULL, 0, SECOND_READ_MS);
        status = redlock_inspect(client, doctor->name, &doctor->view);
    }
    return report(status);
}

static int ask_nodes(redlock_client *client, const struct arguments *arguments,
                     struct doctor *doctor)
{
    doctor->ttl_ms = arguments->ttl_ms;
    doctor->name = arguments->name;
    int status = report(redlock_probe(client, arguments->name, &doctor->health));
    if (status != 0) {
        return status;
    }
    const redlock_health *health = doctor->health;
    if (!arguments->has_ttl && health->max_ttl_ms > 0) {
        doctor->ttl_ms = health->max_ttl_ms;
    }
    status = report(redlock_history_read(client, "", &doctor->history));
    if (status == 0 && count_voters(health) >= health->quorum) {
        status = try_free_name(client, doctor);
    }
    return status == 0 && arguments->name != NULL ? inspect_lock(client, doctor) : status;
}

/* ---- What their answers mean ---- */

enum { CLOCK_TOLERANCE_MS = 1000 };

enum trouble {
    NO_QUORUM,
    UNFIT,
    DENIED,
    EVICTS,
    CANNOT_RELEASE,
    CANNOT_RENEW,
    CANNOT_ACQUIRE,
    GUARDED,
    FIRST_WARNING,
    UNREACHABLE = FIRST_WARNING,
    UNAVAILABLE,
    YOUNG,
    MAY_EVICT,
    CANNOT_EXTEND,
    CANNOT_FENCE,
    CANNOT_WAKE,
    NO_INFO,
    NO_HISTORY,
    HAS_REPLICAS,
    PROMOTED,
    NOT_DURABLE,
    EVICTION_UNKNOWN,
    NO_RUN_ID,
    UPTIME_DOUBTFUL,
    CLOCK_OFFSET,
    SAME_HOST,
    EVEN_COUNT,
    SINGLE_NODE
};

static const struct {
    const char *code;
    const char *remedy;
} troubles[] = {
    [NO_QUORUM] = {"no_quorum",
                   "Mend the nodes that cannot vote, or wait for those that are young; do "
                   "not just drop them from the list, which every client must share."},
    [UNFIT] = {"unfit", "Mend the node or its entry, or list an independent primary in its place."},
    [DENIED] = {"denied", "Check the username, the password and the user's ACL. If the ACL allows "
                          "only some keys, name one: redlock doctor NAME."},
    [EVICTS] = {"evicts", "Set maxmemory-policy to noeviction, or give locks their own server."},
    [CANNOT_RELEASE] = {"cannot_release",
                        "Add +eval +get +del to the user's ACL, and do not rename these commands."},
    [CANNOT_RENEW] = {"cannot_renew", "Mend the nodes on which locks cannot be extended."},
    [CANNOT_ACQUIRE] = {"cannot_acquire",
                        "Mend the nodes that are named, or wait for those that are young. "
                        "If the nodes are too slow, raise the ttl."},
    [GUARDED] = {"guarded", "redlock status NAME shows whose key it is, and how long it has left."},
    [UNREACHABLE] = {"unreachable", "Start the server, or check its address and the network."},
    [UNAVAILABLE] = {"unavailable", "If this does not pass by itself, see the server's log."},
    [YOUNG] = {"young",
               "Wait, and restart no other node meanwhile. If all nodes are new and no lock "
               "is held, \"redlock trust\" makes them ready."},
    [MAY_EVICT] = {"evicts", "Set maxmemory-policy to noeviction, or give locks their own server."},
    [CANNOT_EXTEND] = {"cannot_extend", "Add +eval +get +pttl +pexpire to the user's ACL."},
    [CANNOT_FENCE] = {"cannot_fence", "Add +eval +time to the user's ACL, and end its key pattern "
                                      "with *."},
    [CANNOT_WAKE] = {"cannot_wake", "Add +publish +subscribe +unsubscribe to the user's ACL, and a "
                                    "channel pattern (&) like its key pattern (~)."},
    [NO_INFO] = {"no_info", "Add +info to the user's ACL."},
    [NO_HISTORY] = {"no_history", "Locks work without it. For redlock history, add +xadd +xrange "
                                  "to the user's ACL, and leave the node some memory to spare."},
    [HAS_REPLICAS] = {"has_replicas", "Leave restart_guard on, or never fail this server over."},
    [PROMOTED] = {"promoted",
                  "Leave restart_guard on, or give locks a server that is not failed over."},
    [NOT_DURABLE] = {"not_durable",
                     "Set appendonly yes, appendfsync always and no-appendfsync-on-rewrite no, "
                     "and allow +config|get to show it; or leave restart_guard on."},
    [EVICTION_UNKNOWN] =
        {"eviction_unknown",
         "Set the eviction policy to noeviction, in the provider's console if need be."},
    [NO_RUN_ID] = {"no_run_id", "Make sure that no two entries in the list lead to one server."},
    [UPTIME_DOUBTFUL] = {"uptime_doubtful",
                         "Have the server sync every write to disk, or keep none."},
    [CLOCK_OFFSET] = {"clock_offset", "Run NTP on the nodes and here, and let it slew: a step "
                                      "forward expires locks early."},
    [SAME_HOST] = {"same_host", "Give each node a machine of its own."},
    [EVEN_COUNT] = {"even_count", "Use an odd number of nodes, and at least 3."},
    [SINGLE_NODE] = {"single_node", "Use 3 or 5 nodes."},
};

/* Adds a finding, or adds the nodes to an equal one. */
__attribute__((format(printf, 4, 5))) static void find(struct doctor *doctor, enum trouble trouble,
                                                       uint32_t nodes, const char *format, ...)
{
    struct finding found = {trouble < FIRST_WARNING, troubles[trouble].code, nodes, "",
                            troubles[trouble].remedy};
    va_list values;
    va_start(values, format);
    vsnprintf(found.message, sizeof found.message, format, values);
    va_end(values);
    doctor->fit &= !found.fatal;

    size_t place = 0;
    for (size_t i = 0; i < doctor->finding_count; i++) {
        struct finding *known = &doctor->findings[i];
        if (known->code == found.code && strcmp(known->message, found.message) == 0) {
            known->nodes |= nodes;
            return;
        }
        place += known->fatal || !found.fatal;
    }
    if (doctor->finding_count < FINDINGS_MAX) {
        memmove(&doctor->findings[place + 1], &doctor->findings[place],
                (doctor->finding_count++ - place) * sizeof found);
        doctor->findings[place] = found;
    }
}

static bool can(const redlock_node_health *node, unsigned ability)
{
    return (node->abilities & ability) != 0;
}

static bool has_guard(const struct doctor *doctor)
{
    return strcmp(doctor->health->restart_guard, "off") != 0;
}

static void judge_absentee(struct doctor *doctor, const redlock_node_health *node, uint32_t bit)
{
    static const enum trouble by_state[] = {[REDLOCK_NODE_READY] = UNAVAILABLE,
                                            [REDLOCK_NODE_UNREACHABLE] = UNREACHABLE,
                                            [REDLOCK_NODE_UNAVAILABLE] = UNAVAILABLE,
                                            [REDLOCK_NODE_DENIED] = DENIED,
                                            [REDLOCK_NODE_UNFIT] = UNFIT};
    find(doctor, by_state[node->state], bit, "%s", node->problem);
}

static void judge_abilities(struct doctor *doctor, const redlock_node_health *node, uint32_t bit)
{
    if (!can(node, REDLOCK_CAN_RELEASE)) {
        find(doctor, CANNOT_RELEASE, bit, "locks can be taken but not released");
        return; /* the other scripts fail for the same reason */
    }
    if (!can(node, REDLOCK_CAN_EXTEND)) {
        find(doctor, CANNOT_EXTEND, bit, "locks cannot be extended or renewed");
    }
    if (!can(node, REDLOCK_CAN_FENCE)) {
        find(doctor, CANNOT_FENCE, bit, "fencing tokens cannot be issued");
    }
    if (!can(node, REDLOCK_CAN_WAKE)) {
        find(doctor, CANNOT_WAKE, bit, "waiters are not woken, and retry on a timer");
    }
    if (!has_guard(doctor) && node->uptime_s == REDLOCK_UNKNOWN) {
        find(doctor, NO_INFO, bit,
             "INFO tells too little, so eviction and duplicates can go unnoticed");
    }
}

static void judge_risks(struct doctor *doctor, const redlock_node_health *node, uint32_t bit)
{
    static const struct {
        unsigned risk;
        enum trouble trouble;
        const char *message;
    } risks[] = {
        {REDLOCK_RISK_REPLICAS, HAS_REPLICAS,
         "has replicas, and a failover to one can lose held locks"},
        {REDLOCK_RISK_PROMOTED, PROMOTED,
         "was promoted from a replica, and such a failover can lose held locks"},
        {REDLOCK_RISK_NOT_DURABLE, NOT_DURABLE,
         "is not known to sync every write, so under restart_guard=off a restart can admit a "
         "second holder"},
        {REDLOCK_RISK_EVICTION, EVICTION_UNKNOWN,
         "does not tell its maxmemory or its policy, so held locks may be evicted"},
        {REDLOCK_RISK_NO_RUN_ID, NO_RUN_ID,
         "does not tell its run_id, so a server that is listed twice votes twice"},
        {REDLOCK_RISK_UPTIME, UPTIME_DOUBTFUL,
         "a proxy answers INFO, so a return to a snapshot may go unnoticed"},
    };
    for (size_t i = 0; i < sizeof risks / sizeof *risks; i++) {
        if ((node->risks & risks[i].risk) != 0) {
            find(doctor, risks[i].trouble, bit, "%s", risks[i].message);
        }
    }
}

static void judge_node(struct doctor *doctor, const redlock_node_health *node, uint32_t bit)
{
    if (node_grants(node)) {
        judge_abilities(doctor, node, bit);
        judge_risks(doctor, node, bit);
    } else {
        judge_absentee(doctor, node, bit);
    }
    if (node->eviction[0] != '\0' && strcmp(node->eviction, "none") != 0) {
        find(doctor, has_guard(doctor) ? MAY_EVICT : EVICTS, bit, "%s (maxmemory-policy %s)",
             has_guard(doctor) ? "cannot vote for a while after it evicts any key"
                               : "held locks can be evicted",
             node->eviction);
    }
    if (node->clock_offset_ms != REDLOCK_UNKNOWN &&
        llabs(node->clock_offset_ms) > CLOCK_TOLERANCE_MS) {
        find(doctor, CLOCK_OFFSET, bit, "the clock is %s %s this machine's",
             duration_text(llabs(node->clock_offset_ms)).text,
             node->clock_offset_ms > 0 ? "ahead of" : "behind");
    }
}

/* barred_ms is for the shortest horizon, and a longer ttl needs an older node. */
static int64_t youth_left_ms(const struct doctor *doctor, const redlock_node_health *node)
{
    if (node->age_ms == REDLOCK_UNKNOWN || strcmp(node->last_loss, "trust") == 0) {
        return 0;
    }
    const int64_t left_ms = doctor->ttl_ms - node->age_ms;
    return left_ms > node->barred_ms ? left_ms : node->barred_ms;
}

static void judge_ages(struct doctor *doctor)
{
    uint32_t young = 0;
    int64_t longest_ms = 0;
    for (size_t i = 0; i < doctor->health->node_count; i++) {
        const int64_t left_ms = youth_left_ms(doctor, doctor->health->nodes[i]);
        young |= left_ms > 0 ? 1U << i : 0;
        longest_ms = left_ms > longest_ms ? left_ms : longest_ms;
    }
    if (young != 0) {
        find(doctor, YOUNG, young,
             "may have forgotten a lock, and so cannot vote on a ttl of %s for about %s more",
             duration_text(doctor->ttl_ms).text, duration_text(longest_ms).text);
    }
}

/* A node that cannot lock has worse troubles. */
static void judge_history(struct doctor *doctor)
{
    for (size_t i = 0; i < doctor->health->node_count; i++) {
        const redlock_node_health *node = doctor->health->nodes[i];
        char label[512];
        snprintf(label, sizeof label, "  %s  ", node->address);
        const char *line = strstr(doctor->history->missing, label);
        if (line != NULL && node->state == REDLOCK_NODE_READY) {
            line += strlen(label);
            find(doctor, NO_HISTORY, 1U << i, "its history is missing: %.*s",
                 (int)strcspn(line, "\n"), line);
        }
    }
}

static void judge_locks(struct doctor *doctor)
{
    if (doctor->refusal[0] != '\0') {
        find(doctor, CANNOT_ACQUIRE, 0, "a free lock is refused with a ttl of %s: %s",
             duration_text(doctor->ttl_ms).text, doctor->refusal);
    }
    if (doctor->view != NULL && view_is_guarded(doctor->view)) {
        find(doctor, GUARDED, 0, "the named lock is refused: %s", doctor->view->verdict->problem);
    }
}

static const char *machine(const redlock_node_health *node)
{
    const bool local = strncmp(node->host, "127.", 4) == 0 || strcmp(node->host, "::1") == 0;
    return local ? "localhost" : node->host;
}

static void judge_layout(struct doctor *doctor, const redlock_health *health)
{
    const size_t count = health->node_count;
    for (size_t i = 0; i < count; i++) {
        const char *host = machine(health->nodes[i]);
        for (size_t j = 0; j < i && host[0] != '\0'; j++) {
            if (strcmp(host, machine(health->nodes[j])) == 0) {
                find(doctor, SAME_HOST, 1U << i | 1U << j,
                     "they are on one host (%s), and will fail together", host);
            }
        }
    }
    if (count == 1) {
        find(doctor, SINGLE_NODE, 0, "with one node, no failure can be survived");
    } else if (count == 2) {
        find(doctor, EVEN_COUNT, 0,
             "with two nodes, no failure can be survived: a lock needs both");
    } else if (count % 2 == 0) {
        find(doctor, EVEN_COUNT, 0,
             "an even number of nodes: %zu survive no more failures than %zu, and votes can tie",
             count, count - 1);
    }
}

static void judge(struct doctor *doctor)
{
    const redlock_health *health = doctor->health;
    doctor->fit = true;
    doctor->voters = count_voters(health);
    size_t extenders = 0;
    for (size_t i = 0; i < health->node_count; i++) {
        extenders += can(health->nodes[i], REDLOCK_CAN_EXTEND);
    }
    doctor->spare = doctor->voters > health->quorum ? doctor->voters - health->quorum : 0;
    if (doctor->voters < health->quorum) {
        find(doctor, NO_QUORUM, 0, "no quorum, so no lock can be taken");
    } else if (extenders < health->quorum) {
        find(doctor, CANNOT_RENEW, 0, "no quorum for renewals, so no lock can outlast its ttl");
    }
    for (size_t i = 0; i < health->node_count; i++) {
        judge_node(doctor, health->nodes[i], 1U << i);
    }
    judge_locks(doctor);
    judge_ages(doctor);
    judge_history(doctor);
    judge_layout(doctor, health);
}

int findings_gather(struct doctor *doctor, redlock_client *client,
                    const struct arguments *arguments)
{
    const int status = ask_nodes(client, arguments, doctor);
    if (status == 0) {
        judge(doctor);
    }
    return status;
}
