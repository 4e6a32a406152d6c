/* judge.c: each rule of the checker, on histories that keep it and break it; and the schedule. */

#include <stdlib.h>

#include "chaos/judge/checker.h"
#include "chaos/schedule.h"
#include "support/support.h"

/* Times are in milliseconds here. Hold N belongs to worker N. */
#define MS(time) ((int64_t)(time)*1000)
#define OF(n) .worker = (n), .hold = (n), .resources = 1
#define EVENT(kind, at, ...)                                                                       \
    {                                                                                              \
        .type = (kind), .at_us = MS(at), __VA_ARGS__                                               \
    }
#define ASKED(n, asked, at, until, number)                                                         \
    EVENT(EVENT_GRANT, at, OF(n), .since_us = MS(asked), .until_us = MS(until), .token = (number))
#define GRANT(n, at, until) ASKED(n, at, at, until, 0)
#define FENCED(n, at, number) ASKED(n, 0, at, (at) + 10, number)
#define HOLDS(n, at, set, flags, number)                                                           \
    EVENT(EVENT_GRANT, at, .worker = (n), .hold = (n), .until_us = MS((at) + 100),                 \
          .resources = (set), .detail = (flags), .token = (number))
#define READER(n, at) HOLDS(n, at, 1, GRANT_SHARED, 0)
#define EXTEND(n, at, until) EVENT(EVENT_EXTEND, at, OF(n), .until_us = MS(until))
#define RELEASE(n, at) EVENT(EVENT_RELEASE, at, OF(n))
#define LOSS(n, at) EVENT(EVENT_LOSS, at, OF(n))
#define WRITE(n, began, at, ok) EVENT(EVENT_WRITE, at, OF(n), .since_us = MS(began), .detail = (ok))
#define FAULT(kind, set, at, until)                                                                \
    EVENT(EVENT_FAULT, at, .until_us = MS(until), .nodes = (set), .detail = (kind))
#define LAG(at, until) EVENT(EVENT_LAG, at, .until_us = MS(until))
#define KEY(kind, ttl) EVENT(EVENT_KEY, 1, .amount = (ttl), .nodes = 4, .detail = (kind))
#define FAILURE(status) EVENT(EVENT_FAILURE, 1, .detail = (status))
#define END(at) EVENT(EVENT_END, at, .worker = NO_WORKER)

static const struct plan rules = {.nodes = 5,
                                  .ttl_ms = 100,
                                  .max_ttl_ms = 100,
                                  .timeout_ms = 30,
                                  .youth_ms = 500,
                                  .bound_ms = 1000};

enum { NONE = -1, MAX_EVENTS = 8 };

static const struct story {
    const char *name;
    int broken;
    struct event events[MAX_EVENTS];
} stories[] = {
    {"a handover", NONE, {GRANT(0, 1, 100), RELEASE(0, 50), GRANT(1, 50, 150)}},
    {"a grant after an expiry", NONE, {GRANT(0, 1, 100), GRANT(1, 100, 200), RELEASE(0, 150)}},
    {"a grant that was over when its paused worker saw it",
     NONE,
     {GRANT(0, 200, 300), ASKED(1, 1, 250, 250, 0)}},
    {"a grant before the release",
     RULE_EXCLUSION,
     {GRANT(0, 1, 100), GRANT(1, 49, 150), RELEASE(0, 50)}},
    {"a grant within a dead holder's lease", RULE_EXCLUSION, {GRANT(0, 1, 100), GRANT(1, 99, 199)}},
    {"a grant within an extension",
     RULE_EXCLUSION,
     {GRANT(0, 1, 100), EXTEND(0, 60, 160), GRANT(1, 150, 250)}},
    {"a grant within a lease that was found lost",
     RULE_EXCLUSION,
     {GRANT(0, 1, 100), LOSS(0, 20), GRANT(1, 30, 130)}},
    {"an overlap with the last lease but one",
     RULE_EXCLUSION,
     {GRANT(0, 1, 100), GRANT(1, 10, 10), GRANT(2, 20, 120)}},

    {"readers side by side", NONE, {READER(0, 1), READER(1, 2), GRANT(2, 102, 200)}},
    {"a writer beside a reader", RULE_EXCLUSION, {READER(0, 1), READER(1, 2), GRANT(2, 101, 200)}},
    {"a reader beside a writer", RULE_EXCLUSION, {GRANT(0, 1, 50), READER(1, 49), READER(2, 50)}},
    {"other names or slots, with tokens of their own",
     NONE,
     {HOLDS(0, 1, 3, 0, 9), HOLDS(1, 2, 4, 0, 5)}},
    {"one name in common", RULE_EXCLUSION, {HOLDS(0, 1, 3, 0, 0), HOLDS(1, 2, 6, 0, 0)}},
    {"a token below that of its second name",
     RULE_TOKENS,
     {HOLDS(0, 1, 4, 0, 9), HOLDS(1, 200, 5, 0, 5)}},

    {"rising tokens, and a grant with none",
     NONE,
     {FENCED(0, 10, 5), GRANT(1, 20, 30), FENCED(2, 30, 6)}},
    {"an old token that a paused worker saw late",
     NONE,
     {FENCED(0, 200, 6), ASKED(1, 1, 300, 300, 5)}},
    {"a falling token", RULE_TOKENS, {FENCED(0, 10, 6), FENCED(1, 30, 5)}},
    {"a repeated token", RULE_TOKENS, {FENCED(0, 10, 6), FENCED(1, 30, 6)}},
    {"a repeated token, seen late", RULE_TOKENS, {FENCED(0, 200, 6), ASKED(1, 1, 300, 300, 6)}},
    {"a falling token, asked for later and seen late",
     RULE_TOKENS,
     {FENCED(0, 200, 6), ASKED(1, 201, 400, 400, 5)}},

    {"a stale write that is rejected",
     NONE,
     {FENCED(0, 10, 1), FENCED(1, 30, 2), WRITE(1, 31, 32, 1), WRITE(0, 40, 41, 0)}},
    {"a late write before the next holder's",
     NONE,
     {FENCED(0, 10, 1), FENCED(1, 30, 2), WRITE(0, 31, 32, 1), WRITE(1, 33, 34, 1)}},
    {"a timely write that was recorded late",
     NONE,
     {FENCED(0, 10, 1), FENCED(1, 30, 2), WRITE(1, 31, 32, 1), WRITE(0, 11, 41, 1)}},
    {"two writes of one holder",
     NONE,
     {FENCED(0, 10, 1), WRITE(0, 11, 12, 1), WRITE(0, 13, 14, 1)}},
    {"a stale write that is accepted",
     RULE_STORE,
     {FENCED(0, 10, 1), FENCED(1, 30, 2), WRITE(1, 31, 32, 1), WRITE(0, 40, 41, 1)}},

    {"grants at the bound", NONE, {GRANT(0, 1000, 1001), GRANT(1, 2000, 2001), END(3000)}},
    {"a wait without a majority", NONE, {FAULT(FAULT_OUTAGE, 7, 900, 5000), END(5900)}},
    {"a wait while a majority is young",
     NONE,
     {FAULT(FAULT_RESTART_EMPTY, 7, 900, 910), END(2400)}},
    {"a wait while the machine stood still", NONE, {LAG(1000, 5000), END(5500)}},
    {"a wait after the end", NONE, {END(1000), GRANT(0, 9000, 9001)}},
    {"no grant at all", RULE_PROGRESS, {END(1001)}},
    {"a gap between grants", RULE_PROGRESS, {GRANT(0, 600, 601), GRANT(1, 1601, 1602), END(1700)}},
    {"a wait through the faults of a minority and a worker",
     RULE_PROGRESS,
     {FAULT(FAULT_FREEZE, 1, 600, 1400), FAULT(FAULT_KILL, 2, 700, 900),
      FAULT(FAULT_CUT, 2, 950, 990), FAULT(FAULT_PAUSE_WORKER, 0, 800, 1000), END(1600)}},
    {"no grant after an outage", RULE_PROGRESS, {FAULT(FAULT_OUTAGE, 7, 600, 5000), END(6001)}},

    {"keys that expire in time",
     NONE,
     {KEY(KEY_LOCK, 100), KEY(KEY_LOCK, 0), KEY(KEY_HELPER, 900)}},
    {"a lock with more than its ttl", RULE_EXPIRY, {KEY(KEY_LOCK, 101)}},
    {"a lock that never expires", RULE_EXPIRY, {KEY(KEY_LOCK, -1)}},
    {"a helper key that never expires", RULE_EXPIRY, {KEY(KEY_HELPER, -1)}},
    {"a key that is left over", RULE_EXPIRY, {KEY(KEY_LEFT_OVER, 5)}},

    {"a crash", RULE_WORKERS, {FAILURE(139)}},
    {"a hang", RULE_WORKERS, {FAILURE(WORKER_HUNG)}},
};

/* A hold's first line comes with its grant. */
#define LINE(n, at, number) EVENT(EVENT_LINE, at, OF(n), .token = (number))
#define FIRST(n, at, number) ASKED(n, at, at, at, number), LINE(n, at, number)
#define DONE_TO(n, kind, at, until)                                                                \
    EVENT(EVENT_FAULT, at, .worker = (n), .until_us = MS(until), .detail = (kind))
#define PAUSE(n, at, until) DONE_TO(n, FAULT_PAUSE_WORKER, at, until)

static const struct story program_stories[] = {
    {"holds in turn", NONE, {FIRST(0, 1, 0), LINE(0, 2, 0), FIRST(1, 3, 0), LINE(1, 4, 0)}},
    {"rising tokens", NONE, {FIRST(0, 1, 5), LINE(0, 2, 5), FIRST(1, 3, 9)}},
    {"a line after a later hold's",
     RULE_EXCLUSION,
     {FIRST(0, 1, 0), FIRST(1, 2, 0), LINE(0, 3, 0), LINE(0, 4, 0)}},
    {"a late line with a smaller token, and no pause",
     RULE_EXCLUSION,
     {FIRST(0, 1, 1), FIRST(1, 2, 2), LINE(0, 3, 1)}},
    {"a falling token", RULE_TOKENS, {FIRST(0, 1, 5), FIRST(1, 2, 4), LINE(1, 3, 4)}},
    {"a repeated token", RULE_TOKENS, {FIRST(0, 1, 5), FIRST(1, 2, 5)}},
    {"a paused worker's late lines with a smaller token",
     NONE,
     {FIRST(0, 1, 1), PAUSE(0, 2, 200), FIRST(1, 150, 2), LINE(0, 201, 1), LINE(0, 400, 1),
      LINE(1, 401, 2)}},
    {"a paused worker's first line with a smaller token",
     NONE,
     {PAUSE(0, 2, 200), FIRST(1, 150, 2), FIRST(0, 201, 1), LINE(1, 202, 2)}},
    {"a paused worker's late line with no token",
     RULE_EXCLUSION,
     {FIRST(0, 1, 0), PAUSE(0, 2, 200), FIRST(1, 150, 0), LINE(0, 201, 0)}},
    {"a paused worker's repeated token",
     RULE_TOKENS,
     {PAUSE(0, 2, 200), FIRST(1, 150, 2), FIRST(0, 201, 2)}},
    {"a late line while another worker is paused",
     RULE_EXCLUSION,
     {FIRST(0, 1, 1), PAUSE(2, 2, 200), FIRST(1, 150, 2), LINE(0, 201, 1)}},
    {"a late line of a hold that began after the pause",
     RULE_EXCLUSION,
     {PAUSE(0, 2, 200), FIRST(0, 210, 1), FIRST(1, 220, 2), LINE(0, 230, 1)}},
    {"a late line just after the machine stood still",
     NONE,
     {FIRST(0, 1, 0), LAG(2, 300), FIRST(1, 301, 0), LINE(0, 302, 0)}},
    {"a late line long after that",
     RULE_EXCLUSION,
     {FIRST(0, 1, 0), LAG(2, 300), FIRST(1, 401, 0), LINE(0, 402, 0)}},
    {"a long hold that keeps writing", NONE, {FIRST(0, 600, 0), LINE(0, 1500, 0), END(2400)}},
    {"silence from every worker", RULE_PROGRESS, {FIRST(0, 600, 0), END(1700)}},
    {"a key with a ttl of the program's own", NONE, {KEY(KEY_LOCK, 5000)}},
    {"a lock with no expiry", RULE_EXPIRY, {KEY(KEY_LOCK, -1)}},
};

/* Events reach the journal in any order. */
static struct history history_of(const struct event *events)
{
    const struct journal journal = history_create(scratch_path("."));
    for (int i = MAX_EVENTS; i-- > 0;) {
        history_name_hold(&journal, "word");
        if (events[i].at_us != 0) {
            history_append(&journal, &events[i]);
        }
    }
    return history_load(&journal);
}

static void assert_breaks_just_its_rule(const struct plan *plan, const struct story *story)
{
    const struct history history = history_of(story->events);
    struct findings *findings = checker_judge(plan, &history);
    for (int rule = 0; rule < RULES; rule++) {
        ck_assert_msg(findings->broken[rule] == (rule == story->broken),
                      "%s: %s is broken %d times", story->name, rule_names[rule],
                      (int)findings->broken[rule]);
    }
    ck_assert_int_eq(findings->outcome, story->broken == NONE ? OUTCOME_PASS : OUTCOME_FAIL);
    free(findings);
    history_free(&history);
}

START_TEST(a_history_breaks_just_the_rule_that_it_should)
{
    assert_breaks_just_its_rule(&rules, &stories[_i]);
}
END_TEST

START_TEST(a_programs_lines_break_just_the_rule_that_they_should)
{
    struct plan plan = rules;
    plan.program = (char *const[]){format("job"), NULL};
    assert_breaks_just_its_rule(&plan, &program_stories[_i]);
}
END_TEST

static const struct story shared_stories[] = {
    {"readers whose time is rounded up", NONE, {KEY(KEY_LOCK, 101)}},
    {"readers with more than that", RULE_EXPIRY, {KEY(KEY_LOCK, 102)}},
};

START_TEST(a_shared_lock_may_outlast_its_ttl_by_a_millisecond)
{
    struct plan plan = rules;
    plan.kind = KIND_SHARED;
    assert_breaks_just_its_rule(&plan, &shared_stories[_i]);
}
END_TEST

#define REFUSAL(asked, at) EVENT(EVENT_REFUSAL, at, .worker = 3, .since_us = MS(asked))
#define RELEASED(n, at) RELEASE(n, at), EVENT(EVENT_RELEASED, at, OF(n))
#define RENEWING(n, at)                                                                            \
    EVENT(EVENT_GRANT, at, OF(n), .until_us = MS((at) + 100), .detail = GRANT_KEPT_ALIVE)

static const struct {
    const char *name;
    int refusals;
    int losses;
    struct event events[MAX_EVENTS];
} needless[] = {
    {"a split vote that nobody wins", 2, 0, {REFUSAL(600, 610), REFUSAL(600, 611)}},
    {"a refusal after the release",
     1,
     0,
     {GRANT(0, 600, 700), RELEASED(0, 610), REFUSAL(620, 630)}},
    {"a refusal with a minority down", 1, 0, {FAULT(FAULT_FREEZE, 3, 600, 700), REFUSAL(650, 660)}},
    {"a refusal by a holder", 0, 0, {GRANT(0, 600, 700), REFUSAL(610, 620), RELEASED(0, 615)}},
    {"a refusal by a long hold",
     0,
     0,
     {GRANT(0, 600, 900), GRANT(1, 610, 610), RELEASED(1, 611), REFUSAL(800, 810)}},
    {"a refusal by one who goes on to win", 0, 0, {REFUSAL(600, 610), ASKED(0, 601, 620, 720, 0)}},
    {"a refusal by a dead holder's keys", 0, 0, {GRANT(0, 600, 700), REFUSAL(705, 710)}},
    {"a refusal with a majority cut off",
     0,
     0,
     {FAULT(FAULT_OUTAGE, 7, 600, 700), REFUSAL(650, 660)}},
    {"a refusal by trusted nodes", 1, 0, {REFUSAL(100, 110)}},
    {"a refusal by young nodes", 0, 0, {FAULT(FAULT_FORGET, 7, 10, 11), REFUSAL(500, 510)}},
    {"a refusal once they are old", 1, 0, {FAULT(FAULT_FORGET, 7, 10, 11), REFUSAL(520, 530)}},
    {"a refusal just after a worker was killed",
     0,
     0,
     {DONE_TO(0, FAULT_KILL_WORKER, 600, 610), REFUSAL(650, 660)}},
    {"a loss to one restart",
     0,
     1,
     {RENEWING(0, 600), FAULT(FAULT_RESTART_EMPTY, 1, 610, 620), LOSS(0, 650)}},
    {"a loss to a flush of all",
     0,
     1,
     {RENEWING(0, 600), FAULT(FAULT_FORGET, 31, 610, 611), LOSS(0, 650)}},
    {"a lease that a flush cut short",
     0,
     1,
     {GRANT(0, 600, 700), FAULT(FAULT_FORGET, 31, 610, 611), LOSS(0, 650)}},
    {"a loss to a slow restart of all",
     0,
     0,
     {RENEWING(0, 600), FAULT(FAULT_RESTART_EMPTY, 31, 610, 640), LOSS(0, 700)}},
    {"a loss to silenced connections",
     0,
     1,
     {RENEWING(0, 600), DONE_TO(0, FAULT_SILENCE, 610, 800), LOSS(0, 700)}},
    {"a loss to an outage",
     0,
     0,
     {RENEWING(0, 600), FAULT(FAULT_OUTAGE, 7, 610, 800), LOSS(0, 700)}},
    {"a loss to a pause", 0, 0, {RENEWING(0, 600), PAUSE(0, 610, 800), LOSS(0, 801)}},
    {"a loss to a stall of the machine", 0, 0, {RENEWING(0, 600), LAG(610, 900), LOSS(0, 901)}},
    {"a lease that nobody extended", 0, 0, {GRANT(0, 600, 700), LOSS(0, 701)}},
};

START_TEST(only_what_nothing_explains_is_needless)
{
    const struct history history = history_of(needless[_i].events);
    struct findings *findings = checker_judge(&rules, &history);
    ck_assert_msg(findings->needless_refusals == needless[_i].refusals &&
                      findings->needless_losses == needless[_i].losses,
                  "%s: %d refusals, %d losses", needless[_i].name, (int)findings->needless_refusals,
                  (int)findings->needless_losses);
    free(findings);
    history_free(&history);
}
END_TEST

static const struct {
    const char *name;
    int min_grants;
    int min_faults;
    enum outcome_kind outcome;
} minimums[] = {{"enough of both", 1, 1, OUTCOME_PASS},
                {"too few grants", 2, 1, OUTCOME_INCONCLUSIVE},
                {"too few faults", 1, 2, OUTCOME_INCONCLUSIVE}};

START_TEST(too_few_grants_or_faults_are_inconclusive)
{
    const struct event events[MAX_EVENTS] = {GRANT(0, 1, 2), FAULT(FAULT_CUT, 1, 3, 4)};
    const struct history history = history_of(events);
    struct plan plan = rules;
    plan.min_grants = minimums[_i].min_grants;
    plan.min_faults = minimums[_i].min_faults;
    struct findings *findings = checker_judge(&plan, &history);
    ck_assert_msg(findings->outcome == minimums[_i].outcome, "%s", minimums[_i].name);
    free(findings);
    history_free(&history);
}
END_TEST

START_TEST(a_flood_of_violations_is_counted_whole_and_kept_in_part)
{
    enum { COUNT = 10 * KEPT_PER_RULE };
    static struct event events[COUNT];
    for (int i = 0; i < COUNT; i++) {
        events[i] = (struct event)KEY(KEY_LOCK, -1);
    }
    struct findings *findings = checker_judge(&rules, &(struct history){events, .count = COUNT});
    ck_assert_int_eq(findings->broken[RULE_EXPIRY], COUNT);
    ck_assert_uint_eq(findings->violation_count, KEPT_PER_RULE);
    free(findings);
}
END_TEST

/* Whether a majority is down, young or out of reach as a fault begins, other than by it alone. */
static bool leaves_the_model(const struct plan *plan, const struct schedule *schedule, size_t index)
{
    const struct fault *fault = &schedule->faults[index];
    uint32_t others = 0;
    for (const struct fault *earlier = schedule->faults; earlier < fault; earlier++) {
        const int64_t youth_ms = fault_makes_young(earlier->kind) ? plan->youth_ms : 0;
        if (earlier->at_ms + earlier->duration_ms + youth_ms > fault->at_ms) {
            others |= earlier->nodes;
        }
    }
    if (fault->nodes == 0) {
        return fault->kind == FAULT_KILL_WORKER && fault->worker == 0;
    }
    if (fault->kind == FAULT_OUTAGE) {
        return others != 0;
    }
    return others != 0 && 2 * __builtin_popcount(others | fault->nodes) > plan->nodes;
}

START_TEST(a_default_schedule_has_every_fault_and_stays_inside_the_model)
{
    struct plan plan = {.nodes = _i, .workers = 4, .duration_ms = 90000, .ttl_ms = 500};
    plan.youth_ms = 2500;
    plan.faults = schedule_default_faults(&plan);
    ck_assert(has_bit(plan.faults, FAULT_FORGET) && !has_bit(plan.faults, FAULT_CLOCK_STEP));
    for (plan.seed = 0; plan.seed < 100; plan.seed++) {
        const struct schedule schedule = schedule_make(&plan);
        uint32_t kinds = 0;
        bool sound = true;
        for (size_t i = 0; i < schedule.count; i++) {
            const struct fault *fault = &schedule.faults[i];
            kinds |= 1U << fault->kind;
            sound = sound && !leaves_the_model(&plan, &schedule, i) &&
                    fault->nodes >> plan.nodes == 0 && fault->worker < plan.workers &&
                    fault->at_ms + fault->duration_ms < plan.duration_ms &&
                    (i == 0 || fault[-1].at_ms <= fault->at_ms);
        }
        ck_assert_msg(sound && kinds == plan.faults, "seed %u", plan.seed);
        free(schedule.faults);
    }
}
END_TEST

START_TEST(a_loss_strikes_any_number_of_nodes_up_to_all)
{
    struct plan plan = {
        .nodes = 5, .workers = 4, .at_once = 5, .duration_ms = 600000, .ttl_ms = 500};
    plan.faults = 1U << FAULT_SWAP | 1U << FAULT_FREEZE;
    const struct schedule schedule = schedule_make(&plan);
    unsigned counts[FAULT_KINDS] = {0}; /* a bit for each number of nodes */
    for (size_t i = 0; i < schedule.count; i++) {
        counts[schedule.faults[i].kind] |= 1U << (__builtin_popcount(schedule.faults[i].nodes) - 1);
    }
    ck_assert_uint_eq(counts[FAULT_SWAP], 0x1f);
    ck_assert_uint_eq(counts[FAULT_FREEZE], 1);
    free(schedule.faults);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("chaos checker and schedule");
    suite_add_loop(suite, a_history_breaks_just_the_rule_that_it_should, 0, COUNT_OF(stories));
    suite_add_loop(suite, a_shared_lock_may_outlast_its_ttl_by_a_millisecond, 0,
                   COUNT_OF(shared_stories));
    suite_add_loop(suite, too_few_grants_or_faults_are_inconclusive, 0, COUNT_OF(minimums));
    suite_add_loop(suite, a_programs_lines_break_just_the_rule_that_they_should, 0,
                   COUNT_OF(program_stories));
    suite_add_loop(suite, only_what_nothing_explains_is_needless, 0, COUNT_OF(needless));
    suite_add(suite, a_flood_of_violations_is_counted_whole_and_kept_in_part);
    suite_add_loop(suite, a_default_schedule_has_every_fault_and_stays_inside_the_model, 1, 10);
    suite_add(suite, a_loss_strikes_any_number_of_nodes_up_to_all);
    return suite;
}
