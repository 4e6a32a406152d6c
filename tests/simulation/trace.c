/* trace.c: a schedule told in words. */

#include <stdarg.h>
#include <stdio.h>

#include "simulation/world.h"

void trace_line(const struct world *world, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("%11.3f  ", in_ms(world->now_ns));
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

void trace_fault(struct world *world, const char *format, ...)
{
    if (world->over) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(world->fault, sizeof world->fault, format, arguments);
    va_end(arguments);
    TRACE(world, "BROKEN: %s", world->fault);
    world->over = true;
    world->tracing = false;
}

void trace_plan(const struct world *world)
{
    static const char *const guards[] = {
        [GUARD_AUTO] = "auto", [GUARD_STRICT] = "strict", [GUARD_OFF] = "off"};
    static const char *const amnesias[] = {"nodes keep their data", "restarts lose data",
                                           "keys vanish"};
    const struct plan *plan = &world->plan;
    const struct rules *rules = &plan->rules;
    printf("Times are true milliseconds; c is a client, n a node, v a value, r a round.\n"
           "%u nodes, %u clients, restart_guard %s, max_ttl %.0f, timeout %.0f, drift_factor %g,\n"
           "retry_delay %.0f; %s; calm from %.3f\n",
           rules->node_count, plan->client_count, guards[rules->guard], in_ms(rules->max_ttl_ns),
           in_ms(rules->timeout_ns), rules->drift_factor, in_ms(rules->retry_delay_ns),
           amnesias[plan->amnesia], in_ms(plan->calm_ns));
    NODES_EACH (node, rules->all) {
        printf("n%u started at %.3f%s%s\n", node, in_ms(world->servers[node].started_ns),
               nodeset_has(plan->dead, node) ? ", is dead" : "",
               nodeset_has(plan->secret, node) ? ", denies INFO" : "");
    }
}

const char *trace_command(enum action action)
{
    static const char *const names[] = {
        [ACTION_SET] = "SET",       [ACTION_FENCED_SET] = "FENCED_SET",
        [ACTION_RAISE] = "RAISE",   [ACTION_EXTEND] = "EXTEND",
        [ACTION_REFILL] = "REFILL", [ACTION_TIME_LEFT] = "TIME_LEFT",
        [ACTION_UNDO] = "UNDO",     [ACTION_RELEASE] = "RELEASE",
    };
    return names[action];
}

const char *trace_answer(enum answer answer)
{
    static const char *const names[] = {
        [ANSWER_YES] = "yes",
        [ANSWER_NO] = "no",
        [ANSWER_FAILED] = "failed",
        [ANSWER_DENIED] = "denied",
    };
    return names[answer];
}

const char *trace_kind(enum round_kind kind)
{
    static const char *const names[] = {
        [ROUND_ACQUIRE] = "acquire", [ROUND_FENCED_ACQUIRE] = "fenced acquire",
        [ROUND_EXTEND] = "extend",   [ROUND_ADOPT] = "adopt",
        [ROUND_RELEASE] = "release",
    };
    return names[kind];
}
