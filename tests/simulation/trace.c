/* trace.c: tells a schedule as a story. Hosts are h0.., their actors a0.., nodes n0.., and the
 * values of rounds v1... */

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "simulation/world.h"

#define ADD(phrase, ...) redlock__text_append((phrase).text, sizeof(phrase).text, __VA_ARGS__)

void trace_line(const struct world *world, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("%11.3f ms  ", in_ms(world->now_ns));
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

void trace_fault(struct world *world, const char *format, ...)
{
    if (world->fault[0] == '\0') {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(world->fault, sizeof world->fault, format, arguments);
        va_end(arguments);
        TRACE(world, "BROKEN PROMISE: %s", world->fault);
    }
}

struct phrase trace_nodes(nodeset nodes)
{
    struct phrase phrase = {""};
    NODES_EACH (node, nodes) {
        ADD(phrase, "%sn%u", phrase.text[0] != '\0' ? " " : "", node);
    }
    return nodes != 0 ? phrase : (struct phrase){"none"};
}

struct phrase trace_target(const struct target *target)
{
    struct phrase phrase = {""};
    KEYS_EACH (key, target) {
        ADD(phrase, "%s%s", key != target->keys ? "+" : "", key);
    }
    if (target->slots > 0) {
        ADD(phrase, " (slot %u of %u)", target->slot, target->slots);
    }
    ADD(phrase, "%s", target->shared ? " (shared)" : "");
    return phrase;
}

struct phrase trace_command(const struct command *command)
{
    static const char *const verbs[] = {
        [VERB_SET] = "SET",
        [VERB_FENCED_SET] = "FENCED SET",
        [VERB_RAISE] = "RAISE",
        [VERB_EXTEND] = "EXTEND",
        [VERB_REFILL] = "REFILL",
        [VERB_CHECK_RECORD] = "CHECK",
        [VERB_READ_RECORD] = "READ",
        [VERB_READ_EVICTIONS] = "READ with evictions",
        [VERB_TIME_LEFT] = "TIME LEFT",
        [VERB_UNDO] = "UNDO",
        [VERB_RELEASE] = "RELEASE",
        [VERB_FIND_SLOT] = "FIND SLOT",
        [VERB_QUEUE] = "QUEUE",
        [VERB_READ_COOLDOWN] = "READ COOLDOWN",
        [VERB_SET_COOLDOWN] = "SET COOLDOWN",
        [VERB_WITHDRAW] = "WITHDRAW",
        [VERB_CAUSE] = "CAUSE",
        [VERB_INSPECT] = "INSPECT",
        [VERB_SCAN] = "SCAN",
        [VERB_BREAK] = "BREAK",
        [VERB_SUBSCRIBE] = "SUBSCRIBE",
        [VERB_UNSUBSCRIBE] = "UNSUBSCRIBE",
        [VERB_PING] = "PING",
    };
    static const char *const steps[] = {"leave", "look", "stay", "announce"};
    struct phrase phrase = {""};
    ADD(phrase, "%s %s", verbs[command->verb], trace_target(&command->target).text);
    if (command->verb == VERB_QUEUE || verb_is_pubsub(command->verb)) {
        ADD(phrase, " as %.4s %s", command->target.value,
            command->verb == VERB_QUEUE ? steps[command->number] : "");
    } else if (command->target.value_size > 1) {
        ADD(phrase, " v%u", value_of(&command->target));
    }
    if (verb_places_key(command->verb) || command->verb == VERB_EXTEND) {
        ADD(phrase, " for %" PRId64 " ms", command->ttl_ms);
    } else if (command->verb == VERB_RAISE) {
        ADD(phrase, " to %" PRId64, command->number);
    }
    return phrase;
}

struct phrase trace_result(const struct command *command, const struct result *result)
{
    struct phrase phrase = {""};
    if (result->fault != NULL) {
        ADD(phrase, "failed: %s", result->fault->text);
    } else if (command->verb == VERB_QUEUE) {
        ADD(phrase, "%" PRId64 " ahead, PTTL %" PRId64, result->numbers[QUEUE_PLACE],
            result->numbers[QUEUE_KEY_LEFT]);
    } else if (command->verb == VERB_CHECK_RECORD) {
        ADD(phrase, "%s %" PRId64 " ms ago",
            redlock__guard_loss_name((enum loss)result->numbers[RECORD_LOSS]),
            result->numbers[RECORD_AGE]);
    } else if (command->verb == VERB_FIND_SLOT) {
        ADD(phrase, "%.*s", (int)result->text_size, result->text);
    } else {
        ADD(phrase, "%s", result->answer == ANSWER_YES ? "yes" : "no");
        if (result->numbers[0] != 0) {
            ADD(phrase, " (%" PRId64 ")", result->numbers[0]);
        }
    }
    return phrase;
}

void trace_plan(struct world *world)
{
    static const char *const scenes[] = {"storm", "race", "keeper", "crowd"};
    static const char *const guards[] = {"auto", "strict", "off"};
    const struct plan *plan = &world->plan;
    const redlock_config *config = &plan->config;
    printf("A %s%s, calm from %.3f ms.\n", scenes[plan->scene],
           plan->ambush ? " with an ambush" : "", in_ms(plan->calm_ns));
    printf("restart_guard=%s max_ttl=%" PRId64 "ms timeout=%" PRId64 "ms drift_factor=%g\n",
           guards[config->restart_guard], config->max_ttl_ms, config->timeout_ms,
           config->drift_factor);
    printf("Listed: %s. Dead: %s. Denying INFO: %s.\n", trace_nodes(plan->first_list).text,
           trace_nodes(plan->dead).text, trace_nodes(plan->secret).text);
    for (unsigned node = 0; node < world->server_count; node++) {
        printf("n%u started at %.3f ms; its clock gains %.3f.\n", node,
               in_ms(world->servers[node].started_ns),
               (double)world->servers[node].clock.gain / 65536);
    }
    ACTORS_EACH (actor, world) {
        const struct parameters *parameters = &actor->role.parameters;
        printf("a%u on h%u, whose clock gains %.3f, wants %s for %.0f ms%s%s.\n", actor->id,
               actor->host->id, (double)actor->host->clock.gain / 65536,
               trace_target(&parameters->target).text, in_ms(parameters->ttl_ns),
               parameters->renews ? ", renewing" : "", parameters->fenced ? ", fenced" : "");
    }
}
