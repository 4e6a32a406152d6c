/* diagnosis.c: what the health of the nodes means for locks. */

#include "diagnosis.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "holder.h"
#include "output.h"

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
    STARTED_RECENTLY,
    CANNOT_EXTEND,
    CANNOT_FENCE,
    CANNOT_WAKE,
    NO_INFO,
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
    [NO_QUORUM] = {"no_quorum", "Mend the nodes that cannot vote; do not just drop them from the "
                                "list, which every client must share."},
    [UNFIT] = {"unfit", "Mend the node or its entry, or list an independent primary in its place."},
    [DENIED] = {"denied", "Check the username, the password and the user's ACL. If the ACL allows "
                          "only some keys, name one: redlock doctor NAME."},
    [EVICTS] = {"evicts", "Set maxmemory-policy to noeviction, or give locks their own server."},
    [CANNOT_RELEASE] = {"cannot_release",
                        "Add +eval +get +del to the user's ACL, and do not rename these commands."},
    [CANNOT_RENEW] = {"cannot_renew", "Mend the nodes on which locks cannot be extended."},
    [CANNOT_ACQUIRE] = {"cannot_acquire",
                        "Bring back the nodes that are down, or wait until the young ones are old. "
                        "If the nodes are too slow, raise the ttl."},
    [GUARDED] = {"guarded", "redlock status NAME shows whose key it is, and how long it has left."},
    [UNREACHABLE] = {"unreachable", "Start the server, or check its address and the network."},
    [UNAVAILABLE] = {"unavailable", "If this does not pass by itself, see the server's log."},
    [YOUNG] = {"young", "Wait: a restart may have wiped locks that are still held."},
    [STARTED_RECENTLY] = {"started_recently", "Restart no other node until that has passed."},
    [CANNOT_EXTEND] = {"cannot_extend", "Add +eval +get +pttl +pexpire to the user's ACL."},
    [CANNOT_FENCE] = {"cannot_fence", "Add +eval +time to the user's ACL, and end its key pattern "
                                      "with *."},
    [CANNOT_WAKE] = {"cannot_wake", "Add +publish +subscribe +unsubscribe to the user's ACL, and a "
                                    "channel pattern (&) like its key pattern (~)."},
    [NO_INFO] = {"no_info", "Add +info to the user's ACL."},
    [HAS_REPLICAS] = {"has_replicas",
                      "Give locks a server without replicas, or never fail it over."},
    [PROMOTED] = {"promoted", "Give locks a server that is not failed over."},
    [NOT_DURABLE] = {"not_durable",
                     "Set appendonly yes, appendfsync always and no-appendfsync-on-rewrite no, "
                     "and allow +config|get to show it; or leave restart_guard on."},
    [EVICTION_UNKNOWN] =
        {"eviction_unknown",
         "Set the eviction policy to noeviction, in the provider's console if need be."},
    [NO_RUN_ID] = {"no_run_id", "Make sure that no two entries in the list lead to one server."},
    [UPTIME_DOUBTFUL] = {"uptime_doubtful", "Keep its clock from stepping. If the uptime outlasts "
                                            "restarts, have the server sync every write to disk."},
    [CLOCK_OFFSET] = {"clock_offset", "Run NTP on the nodes and here, and let it slew: a step "
                                      "forward expires locks early."},
    [SAME_HOST] = {"same_host", "Give each node a machine of its own."},
    [EVEN_COUNT] = {"even_count", "Use an odd number of nodes."},
    [SINGLE_NODE] = {"single_node", "Use 3 or 5 nodes."},
};

/* Adds a finding, or adds the nodes to an equal one. */
__attribute__((format(printf, 4, 5))) static void
find(struct diagnosis *diagnosis, enum trouble trouble, uint32_t nodes, const char *format, ...)
{
    struct finding found = {trouble < FIRST_WARNING, troubles[trouble].code, nodes, "",
                            troubles[trouble].remedy};
    va_list values;
    va_start(values, format);
    vsnprintf(found.message, sizeof found.message, format, values);
    va_end(values);
    diagnosis->fit &= !found.fatal;

    size_t place = 0;
    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        struct finding *known = &diagnosis->findings[i];
        if (known->code == found.code && strcmp(known->message, found.message) == 0) {
            known->nodes |= nodes;
            return;
        }
        place += known->fatal || !found.fatal;
    }
    if (diagnosis->finding_count < FINDINGS_MAX) {
        memmove(&diagnosis->findings[place + 1], &diagnosis->findings[place],
                (diagnosis->finding_count++ - place) * sizeof found);
        diagnosis->findings[place] = found;
    }
}

static bool can(const redlock_node_health *node, unsigned ability)
{
    return (node->abilities & ability) != 0;
}

static void examine_absentee(struct diagnosis *diagnosis, const redlock_node_health *node,
                             uint32_t bit)
{
    static const enum trouble by_state[] = {[REDLOCK_NODE_READY] = UNAVAILABLE,
                                            [REDLOCK_NODE_UNREACHABLE] = UNREACHABLE,
                                            [REDLOCK_NODE_UNAVAILABLE] = UNAVAILABLE,
                                            [REDLOCK_NODE_DENIED] = DENIED,
                                            [REDLOCK_NODE_UNFIT] = UNFIT};
    find(diagnosis, by_state[node->state], bit, "%s", node->problem);
}

static void examine_abilities(struct diagnosis *diagnosis, const redlock_node_health *node,
                              uint32_t bit)
{
    if (!can(node, REDLOCK_CAN_RELEASE)) {
        find(diagnosis, CANNOT_RELEASE, bit, "locks can be taken but not released");
        return; /* the other scripts fail for the same reason */
    }
    if (!can(node, REDLOCK_CAN_EXTEND)) {
        find(diagnosis, CANNOT_EXTEND, bit, "locks cannot be extended or renewed");
    }
    if (!can(node, REDLOCK_CAN_FENCE)) {
        find(diagnosis, CANNOT_FENCE, bit, "fencing tokens cannot be issued");
    }
    if (!can(node, REDLOCK_CAN_WAKE)) {
        find(diagnosis, CANNOT_WAKE, bit, "waiters are not woken, and retry on a timer");
    }
    if (node->uptime_s == REDLOCK_UNKNOWN && (node->risks & REDLOCK_RISK_UPTIME) == 0) {
        find(diagnosis, NO_INFO, bit,
             "INFO is denied, so restarts, eviction and duplicates can go unnoticed");
    }
}

static void examine_risks(struct diagnosis *diagnosis, const redlock_node_health *node,
                          uint32_t bit)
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
         "does not tell a believable uptime, so the restart guard may misjudge its age"},
    };
    for (size_t i = 0; i < sizeof risks / sizeof *risks; i++) {
        if ((node->risks & risks[i].risk) != 0) {
            find(diagnosis, risks[i].trouble, bit, "%s", risks[i].message);
        }
    }
}

static void examine_node(struct diagnosis *diagnosis, const redlock_node_health *node, uint32_t bit)
{
    if (node_grants(node)) {
        examine_abilities(diagnosis, node, bit);
        examine_risks(diagnosis, node, bit);
    } else {
        examine_absentee(diagnosis, node, bit);
    }
    if (node->eviction[0] != '\0' && strcmp(node->eviction, "none") != 0) {
        find(diagnosis, EVICTS, bit, "held locks can be evicted (maxmemory-policy %s)",
             node->eviction);
    }
    if (node->clock_offset_ms != REDLOCK_UNKNOWN &&
        llabs(node->clock_offset_ms) > CLOCK_TOLERANCE_MS) {
        find(diagnosis, CLOCK_OFFSET, bit, "the clock is %s %s this machine's",
             duration_text(llabs(node->clock_offset_ms)).text,
             node->clock_offset_ms > 0 ? "ahead of" : "behind");
    }
}

static void examine_bars(struct diagnosis *diagnosis, const redlock_health *health)
{
    uint32_t young = 0;
    int64_t longest_ms = 0;
    for (size_t i = 0; i < health->node_count; i++) {
        const int64_t barred_ms = health->nodes[i]->barred_ms;
        young |= barred_ms > 0 ? 1U << i : 0;
        longest_ms = barred_ms > longest_ms ? barred_ms : longest_ms;
    }
    if (young != 0) {
        find(diagnosis, YOUNG, young,
             "started lately, so restart_guard=strict bars voting for up to %s more",
             duration_text(longest_ms).text);
    }
}

/* Uptime may overstate by a second, so the guard takes one off. */
static void examine_ages(struct diagnosis *diagnosis, const struct examination *examination)
{
    const redlock_health *health = examination->health;
    const int64_t old_ms = health->max_ttl_ms > 0 ? health->max_ttl_ms : examination->ttl_ms;
    const bool has_guard = strcmp(health->restart_guard, "off") != 0;
    for (size_t i = 0; i < health->node_count; i++) {
        const redlock_node_health *node = health->nodes[i];
        if (node_votes(node) && node->uptime_s >= 0 && node->uptime_s < (old_ms + 1999) / 1000) {
            find(diagnosis, STARTED_RECENTLY, 1U << i, "started within the last %s, %s",
                 duration_text(old_ms).text,
                 has_guard ? "so restart_guard doubts its vote"
                           : "and restart_guard=off trusts that it forgot no lock");
        }
    }
}

static void examine_locks(struct diagnosis *diagnosis, const struct examination *examination)
{
    if (examination->refusal[0] != '\0') {
        find(diagnosis, CANNOT_ACQUIRE, 0, "a free lock is refused with a ttl of %s: %s",
             duration_text(examination->ttl_ms).text, examination->refusal);
    }
    if (examination->view != NULL && view_is_guarded(examination->view)) {
        find(diagnosis, GUARDED, 0, "the named lock is refused: %s",
             examination->view->verdict->problem);
    }
}

static const char *machine(const redlock_node_health *node)
{
    const bool local = strncmp(node->host, "127.", 4) == 0 || strcmp(node->host, "::1") == 0;
    return local ? "localhost" : node->host;
}

static void examine_layout(struct diagnosis *diagnosis, const redlock_health *health)
{
    const size_t count = health->node_count;
    for (size_t i = 0; i < count; i++) {
        const char *host = machine(health->nodes[i]);
        for (size_t j = 0; j < i && host[0] != '\0'; j++) {
            if (strcmp(host, machine(health->nodes[j])) == 0) {
                find(diagnosis, SAME_HOST, 1U << i | 1U << j,
                     "they are on one host (%s), and will fail together", host);
            }
        }
    }
    if (count == 1) {
        find(diagnosis, SINGLE_NODE, 0, "with one node, no failure is survived");
    } else if (count % 2 == 0) {
        find(diagnosis, EVEN_COUNT, 0,
             "an even number of nodes: %zu survive no more failures than %zu, and votes can tie",
             count, count - 1);
    }
}

void diagnose(const struct examination *examination, struct diagnosis *diagnosis)
{
    const redlock_health *health = examination->health;
    diagnosis->fit = true;
    diagnosis->finding_count = 0;
    diagnosis->voters = count_voters(health);
    size_t extenders = 0;
    for (size_t i = 0; i < health->node_count; i++) {
        extenders += can(health->nodes[i], REDLOCK_CAN_EXTEND);
    }
    diagnosis->spare = diagnosis->voters > health->quorum ? diagnosis->voters - health->quorum : 0;
    if (diagnosis->voters < health->quorum) {
        find(diagnosis, NO_QUORUM, 0, "no quorum, so no lock can be taken");
    } else if (extenders < health->quorum) {
        find(diagnosis, CANNOT_RENEW, 0, "no quorum for renewals, so no lock can outlast its ttl");
    }
    for (size_t i = 0; i < health->node_count; i++) {
        examine_node(diagnosis, health->nodes[i], 1U << i);
    }
    examine_locks(diagnosis, examination);
    examine_bars(diagnosis, health);
    examine_ages(diagnosis, examination);
    examine_layout(diagnosis, health);
}
