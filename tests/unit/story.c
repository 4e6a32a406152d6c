/* story.c: the real core on model nodes, where the test moves each message and the time. */

#include "unit/story.h"

enum { STRANGER = 99 };

struct story story;
struct actor alice, bob;

void story_begin(unsigned node_count, enum guard_mode guard, int64_t max_ttl_ms)
{
    redlock_config *config = NULL;
    ck_assert_ok(redlock_config_new(&config));
    redlock_config settings = *config;
    redlock_config_free(config);
    settings.nodes.count = node_count;
    settings.restart_guard = guard;
    settings.max_ttl_ms = max_ttl_ms;
    story = (struct story){
        .rules = redlock__rules_from(&settings, nodeset_of((unsigned)settings.nodes.count) - 1),
        .strikes_before_read = "",
        .now_ns = SECOND * 3600 * 100};
    restart_empty("1234567");
    pass(INT64_C(48) * 3600 * 1000);
    alice = (struct actor){.value = 1};
    bob = (struct actor){.value = 2};
    alice.rules = bob.rules = story.rules;
    alice.rules.ages = &alice.ages;
    bob.rules.ages = &bob.ages;
}

static void post(struct actor *actor, struct tally *tally, struct command command)
{
    if (command.nodes != 0) {
        ck_assert_int_lt(actor->sent_count, STORY_ORDERS);
        command.queued_ns = story.now_ns;
        actor->sent[actor->sent_count].command = command;
        actor->sent[actor->sent_count++].tally = tally;
    }
}

void start(struct actor *actor, enum round_kind kind, int64_t ttl_ms)
{
    actor->tally = actor->tally == NULL ? actor->rounds : actor->tally + 1;
    ck_assert(actor->tally < actor->rounds + STORY_ROUNDS);
    if (kind != ROUND_EXTEND && kind != ROUND_RELEASE) {
        actor->lease =
            (struct lease){.ttl_ns = ttl_ms * MILLISECOND, .max_hold_ns = actor->lease.max_hold_ns};
    }
    post(actor, actor->tally,
         redlock__tally_start(actor->tally, kind, &actor->rules, &actor->lease,
                              ttl_ms * MILLISECOND, story.now_ns));
}

static void check_node(struct actor *actor, unsigned node)
{
    const struct record *record = &story.records[node];
    const struct reading reading = {.sent_ns = story.now_ns,
                                    .heard_ns = story.now_ns,
                                    .left_ns = record->expires_ns - story.now_ns,
                                    .lifetime_ms = record->lifetime_ms,
                                    .age_ns = story.now_ns - record->since_ns,
                                    .loss = record->loss};
    if (redlock__guard_check(&actor->rules, &actor->ages, node - 1, &reading) && holds(actor)) {
        redlock__lease_doubt(&actor->lease, &actor->rules, node - 1);
    }
    redlock__guard_confirm(&actor->rules, &actor->ages.of[node - 1], &reading);
}

void check(struct actor *actor, const char *nodes)
{
    for (; *nodes != '\0' && story.rules.guard != GUARD_OFF; nodes++) {
        check_node(actor, (unsigned)(*nodes - '0'));
    }
}

/* ANSWER_YES stands for whatever the node says. */
static void answer(struct actor *actor, unsigned node, enum answer forced)
{
    int at = 0;
    while (at < actor->sent_count && !nodeset_has(actor->sent[at].command.nodes, node - 1)) {
        at++;
    }
    ck_assert_msg(at < actor->sent_count, "nothing is on its way to node %u", node);
    struct command *command = &actor->sent[at].command;
    command->nodes &= ~nodeset_of(node - 1);

    struct result result = {.answer = forced};
    if (forced == ANSWER_YES) {
        result = store_run(&story.stores[node], command, actor->value, story.now_ns / MILLISECOND,
                           story.now_ns / MICROSECOND + story.skew_us[node]);
    }
    if (forced == ANSWER_YES) {
        restart_empty(story.strikes_before_read);
        story.strikes_before_read = "";
        check(actor, format("%u", node));
    }
    result.command = command;
    struct tally *tally = actor->sent[at].tally;
    post(actor, tally, redlock__tally_reply(tally, node - 1, &result, story.now_ns));
}

void answer_with(struct actor *actor, const char *nodes, enum answer forced)
{
    for (; *nodes != '\0'; nodes++) {
        answer(actor, (unsigned)(*nodes - '0'), forced);
    }
}

void deliver(struct actor *actor, const char *nodes)
{
    answer_with(actor, nodes, ANSWER_YES);
}

void play(struct actor *actor, enum round_kind kind, int64_t ttl_ms, const char *nodes)
{
    int at = actor->sent_count;
    start(actor, kind, ttl_ms);
    for (; at < actor->sent_count; at++) {
        for (unsigned node = 1; node <= story.rules.node_count; node++) {
            const bool reached = strchr(nodes, '0' + (int)node) != NULL;
            while (nodeset_has(actor->sent[at].command.nodes, node - 1)) {
                answer(actor, node, reached ? ANSWER_YES : ANSWER_FAILED);
            }
        }
    }
}

void pass(int64_t ms)
{
    story.now_ns += ms * MILLISECOND;
}

void tick(struct actor *actor)
{
    post(actor, actor->tally, redlock__tally_tick(actor->tally, story.now_ns));
}

void restart_with_data(const char *nodes)
{
    static int64_t lifetime_ms = DURATION_MAX_MS / 2;
    for (; *nodes != '\0'; nodes++) {
        lifetime_ms += 1000000;
        story.records[*nodes - '0'] = (struct record){
            LOSS_START, story.now_ns, story.now_ns + lifetime_ms * MILLISECOND, lifetime_ms};
    }
}

void restart_empty(const char *nodes)
{
    restart_with_data(nodes);
    for (; *nodes != '\0'; nodes++) {
        story.stores[*nodes - '0'] = (struct store){0};
    }
}

void step_clock(const char *nodes, int64_t ms)
{
    for (; *nodes != '\0'; nodes++) {
        story.stores[*nodes - '0'].expires_ms -= ms;
        story.records[*nodes - '0'].expires_ns -= ms * MILLISECOND;
        story.records[*nodes - '0'].since_ns -= ms * MILLISECOND;
    }
}

void give_to_a_stranger(const char *nodes)
{
    for (; *nodes != '\0'; nodes++) {
        story.stores[*nodes - '0'].value = STRANGER;
        story.stores[*nodes - '0'].expires_ms = NEVER;
    }
}

void delete_key(const char *nodes)
{
    for (; *nodes != '\0'; nodes++) {
        story.stores[*nodes - '0'].value = 0;
    }
}

bool holds(struct actor *actor)
{
    return redlock__lease_check(&actor->lease, story.now_ns);
}

int64_t validity_ms(const struct actor *actor)
{
    return (lease_certain_until(&actor->lease) - story.now_ns) / MILLISECOND;
}

static const char *digits_of(nodeset nodes)
{
    static char digits[STORY_NODES + 1];
    size_t length = 0;
    NODES_EACH (node, nodes) {
        digits[length++] = (char)('1' + node);
    }
    digits[length] = '\0';
    return digits;
}

const char *keys_of(const struct actor *actor)
{
    nodeset nodes = 0;
    NODES_EACH (node, story.rules.all) {
        const struct store *store = &story.stores[node + 1];
        if (store->value == actor->value && store_left_ms(store, story.now_ns / MILLISECOND) > 0) {
            nodes |= nodeset_of(node);
        }
    }
    return digits_of(nodes);
}

const char *awaiting(const struct actor *actor, enum verb verb)
{
    nodeset nodes = 0;
    for (int at = 0; at < actor->sent_count; at++) {
        nodes |= actor->sent[at].command.verb == verb ? actor->sent[at].command.nodes : 0;
    }
    return digits_of(nodes);
}
