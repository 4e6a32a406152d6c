/* vote.c: keeps a round's tally and its deadline, and passes events to the rules of its kind. */

#include "core/vote.h"

#include "core/guard.h"

static bool is_acquire(const struct tally *tally)
{
    return tally->kind == ROUND_ACQUIRE || tally->kind == ROUND_FENCED_ACQUIRE;
}

static struct command apply_rules(struct tally *tally, int64_t now_ns)
{
    struct command command = NO_COMMAND;
    if (tally->kind == ROUND_EXTEND) {
        command = redlock__extend_judge(tally, now_ns);
    } else if (tally->decided) {
        return NO_COMMAND;
    } else if (tally->kind == ROUND_ADOPT) {
        command = redlock__adopt_judge(tally, now_ns);
    } else if (tally->kind == ROUND_RELEASE) {
        redlock__release_judge(tally);
    } else if (tally->token != 0) {
        command = redlock__fence_judge(tally, now_ns);
    } else if (!redlock__acquire_has_won(tally, now_ns)) {
        command = redlock__acquire_judge(tally, now_ns);
    } else if (tally->kind == ROUND_FENCED_ACQUIRE) {
        command = redlock__fence_begin(tally, now_ns);
    } else {
        command = redlock__acquire_win(tally, now_ns);
    }
    return command;
}

static struct command judge(struct tally *tally, int64_t now_ns)
{
    const struct command command = apply_rules(tally, now_ns);
    if (tally->lease->state == LEASE_HELD && tally->keys_last_ns >= tally->lease->valid_until_ns) {
        redlock__lease_keep(tally->lease, tally->rules, tally->counted);
    }
    tally->wake_ns = min(tally->deadline_ns, tally->again_at_ns);
    return command;
}

static struct command begin(struct tally *tally)
{
    if (is_acquire(tally)) {
        return redlock__acquire_begin(tally);
    }
    if (tally->kind == ROUND_EXTEND) {
        return redlock__extend_begin(tally);
    }
    if (tally->kind == ROUND_RELEASE) {
        return redlock__release_begin(tally);
    }
    return command_for(tally, VERB_TIME_LEFT, tally->rules->all);
}

struct command redlock__tally_start(struct tally *tally, enum round_kind kind,
                                    const struct rules *rules, struct lease *lease, int64_t ttl_ns,
                                    int64_t now_ns)
{
    const bool timed = kind != ROUND_ADOPT && ttl_ns > 0;
    const int64_t valid_until_ns = redlock__rules_valid_until(rules, now_ns, ttl_ns);
    *tally = (struct tally){
        .rules = rules,
        .lease = lease,
        .kind = kind,
        .start_ns = now_ns,
        .ttl_ns = ttl_ns,
        .valid_until_ns = valid_until_ns,
        .keys_last_ns = timed ? valid_until_ns : LONG_AGO,
        .deadline_ns =
            now_ns + (timed ? redlock__guard_round_ns(rules, ttl_ns) : rules->timeout_ns),
        .answered_ns = now_ns,
        .pending = rules->all | (kind == ROUND_EXTEND ? rules->joining : 0),
        .changes = rules->ages->changes,
        .again_at_ns = NEVER,
    };
    const struct command command = begin(tally);
    tally->wake_ns = tally->deadline_ns;
    return command;
}

/* ---- The tally ---- */

/* Has a loss been found that may have come after the command ran? */
static bool is_outdated(const struct tally *tally, unsigned node, const struct result *result)
{
    return tally->rules->ages->of[node].changed_ns > result->command->queued_ns;
}

static void count_yes(struct tally *tally, unsigned node, const struct result *result,
                      int64_t now_ns)
{
    const struct lease *lease = tally->lease;
    const bool has_key =
        !is_outdated(tally, node, result) || (is_acquire(tally) && nodeset_has(tally->old, node));
    if (has_key && (lease->state == LEASE_WANTED ||
                    (lease->state == LEASE_HELD &&
                     redlock__lease_counts(lease, tally->rules, node, now_ns)))) {
        tally->counted |= nodeset_of(node);
    }
}

static bool is_excused(const struct tally *tally, unsigned node, int64_t now_ns)
{
    /* A lease that is being released is no longer told of losses. */
    const bool has_lost_data = nodeset_has(tally->lease->doubted, node) ||
                               tally->rules->ages->of[node].changed_ns > tally->start_ns;
    return has_lost_data && !redlock__guard_has_stepped(tally->rules, node, now_ns);
}

static void file_vote(struct tally *tally, unsigned node, const struct result *result,
                      int64_t now_ns)
{
    const nodeset it = nodeset_of(node);
    /* Judged at the round's start: the command may have run at any time since. */
    const int64_t ttl_ns = is_acquire(tally) ? tally->ttl_ns : 0;
    const bool is_old = redlock__guard_old_at(tally->rules, node, ttl_ns) <= tally->start_ns;
    tally->old |= is_old ? it : 0;
    tally->number[node] = result->numbers[0];
    const bool must_reclaim = tally->kind == ROUND_EXTEND && is_outdated(tally, node, result) &&
                              is_excused(tally, node, now_ns);
    if (result->answer == ANSWER_YES && !must_reclaim) {
        tally->yes |= it;
        tally->no &= ~it;
        count_yes(tally, node, result, now_ns);
    } else {
        tally->no |= it;
        tally->excused |= is_excused(tally, node, now_ns) ? it : 0;
    }
}

/* A node that has lost data since its yes may no longer have the key. */
static void drop_stale_votes(struct tally *tally)
{
    const nodeset changed = redlock__guard_changed_since(tally->rules, tally->changes);
    tally->changes = tally->rules->ages->changes;
    tally->old &= ~changed;
    if (is_acquire(tally) && tally->lease->state == LEASE_WANTED) {
        tally->lease->doubted |= changed;
    }
    if (tally->kind != ROUND_RELEASE) {
        tally->failed |= tally->yes & changed;
        tally->yes &= ~changed;
        tally->confirmed &= ~changed;
        tally->counted &= ~changed;
    }
}

static void take(struct tally *tally, unsigned node, const struct result *result, int64_t now_ns)
{
    const nodeset it = nodeset_of(node);
    const bool is_yes = result->answer == ANSWER_YES;
    if (result->command->verb == VERB_UNDO) {
        tally->undo_answered |= it;
        tally->number[node] = result->answer == ANSWER_NO ? result->numbers[0] : 0;
    } else if (result->command->verb == VERB_RAISE) {
        redlock__fence_take(tally, node, result);
    } else if (result->command->verb == VERB_REFILL) {
        tally->second_pending &= ~it;
        if (is_yes) {
            tally->confirmed |= it;
            count_yes(tally, node, result, now_ns);
        }
    } else if ((tally->pending & it) != 0) {
        tally->pending &= ~it;
        if (is_yes || result->answer == ANSWER_NO) {
            file_vote(tally, node, result, now_ns);
            tally->answered_ns = tally->decided ? tally->answered_ns : now_ns;
        } else {
            tally->failed |= it;
            tally->denied |= result->answer == ANSWER_DENIED ? it : 0;
        }
    } else if (tally->kind != ROUND_EXTEND && tally->token == 0 &&
               (tally->second_pending & it) != 0) {
        /* A node that fails when it is asked again has not taken back its "held". */
        tally->second_pending &= ~it;
        if (is_yes || (tally->kind == ROUND_ADOPT && result->answer == ANSWER_NO)) {
            file_vote(tally, node, result, now_ns);
        }
    }
}

/* ---- Events ---- */

struct command redlock__tally_reply(struct tally *tally, unsigned node, const struct result *result,
                                    int64_t now_ns)
{
    if (tally->kind == ROUND_EXTEND && result->answer == ANSWER_NO &&
        result->numbers[0] == KEY_BROKEN && redlock__lease_check(tally->lease, now_ns)) {
        tally->lease->state = LEASE_BROKEN;
    }
    if (!tally->decided && now_ns >= tally->deadline_ns) {
        return redlock__tally_tick(tally, now_ns);
    }
    redlock__lease_check(tally->lease, now_ns); /* no reply may bring back one that has ended */
    drop_stale_votes(tally);
    take(tally, node, result, now_ns);
    return judge(tally, now_ns);
}

struct command redlock__tally_tick(struct tally *tally, int64_t now_ns)
{
    drop_stale_votes(tally);
    if (!tally->decided && now_ns >= tally->deadline_ns) {
        tally->failed |= tally->pending;
        tally->pending = 0;
        tally->second_pending = 0;
    }
    return judge(tally, now_ns);
}

struct command redlock__tally_abort(struct tally *tally, redlock_status status)
{
    if (tally->decided) {
        return NO_COMMAND;
    }
    decide(tally, status);
    return is_acquire(tally) ? redlock__acquire_undo(tally) : NO_COMMAND;
}

struct command redlock__tally_unsent(struct tally *tally, const struct command *command)
{
    if (command->verb == VERB_UNDO) {
        tally->undo_answered = command->nodes;
    } else if (command->verb == VERB_REFILL) {
        tally->second_pending &= ~command->nodes;
    } else {
        tally->failed |= tally->pending & command->nodes;
        tally->pending &= ~command->nodes;
    }
    return redlock__tally_abort(tally, REDLOCK_SYSTEM);
}
