/* story.h: the real core on model nodes, where the test moves each message and the time.
 *
 * Nodes count from 1 here. A list of them is a string of digits, in the order of delivery. */

#ifndef REDLOCK_TESTS_STORY_H
#define REDLOCK_TESTS_STORY_H

#include "core/guard.h"
#include "unit/store.h"
#include "unit/unit.h"

enum { STORY_NODES = 7, STORY_ROUNDS = 10, STORY_ORDERS = 40 };

struct story {
    struct rules rules;
    int64_t now_ns;
    struct store stores[STORY_NODES + 1];
    struct record {
        enum loss loss;
        int64_t since_ns;
        int64_t expires_ns; /* its lifetime is whatever was left at first */
        int64_t lifetime_ms;
    } records[STORY_NODES + 1];
    const char *strikes_before_read; /* these restart between the next command and its read */
    int64_t skew_us[STORY_NODES + 1];
};

struct actor {
    int value;
    struct rules rules;
    struct ages ages;
    struct lease lease;
    struct tally *tally; /* the latest */
    struct tally rounds[STORY_ROUNDS];
    struct {
        struct command command; /* less the nodes that have had it */
        struct tally *tally;
    } sent[STORY_ORDERS];
    int sent_count;
};

extern struct story story;
extern struct actor alice, bob;

/* The nodes have been up for two days. Other settings have their defaults. */
void story_begin(unsigned node_count, enum guard_mode guard, int64_t max_ttl_ms);

void start(struct actor *actor, enum round_kind kind, int64_t ttl_ms);

/* Each node runs the next command that it has from the actor, who hears the reply. */
void deliver(struct actor *actor, const char *nodes);

/* Each fails it instead. */
void answer_with(struct actor *actor, const char *nodes, enum answer forced);

/* Starts a round that `nodes` answer, and all others fail. */
void play(struct actor *actor, enum round_kind kind, int64_t ttl_ms, const char *nodes);

/* Passes time, with no timer firing. */
void pass(int64_t ms);
void tick(struct actor *actor);

/* The actor checks these nodes' records, as it does with every reply. */
void check(struct actor *actor, const char *nodes);

void restart_empty(const char *nodes);
void restart_with_data(const char *nodes);
void step_clock(const char *nodes, int64_t ms);
void give_to_a_stranger(const char *nodes);
void delete_key(const char *nodes);

bool holds(struct actor *actor);
int64_t validity_ms(const struct actor *actor);

/* The nodes that have the actor's key, and those with a `command` of its on the way. */
const char *keys_of(const struct actor *actor);
const char *awaiting(const struct actor *actor, enum verb verb);

#define ck_assert_open(actor) ck_assert_msg(!(actor).tally->decided, #actor "'s round is decided")
#define ck_assert_decided(actor, expected)                                                         \
    ck_assert_msg((actor).tally->decided && (actor).tally->status == (expected),                   \
                  #actor "'s round is not " #expected ": %s",                                      \
                  (actor).tally->decided ? redlock_strerror((actor).tally->status) : "open")

#endif
