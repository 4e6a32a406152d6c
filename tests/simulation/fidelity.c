/* fidelity.c: the simulation's model of a node answers as a real node does to the real scripts. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/os.h"
#include "redis/decode.h"
#include "redis/encode.h"
#include "simulation/store.h"
#include "support/nodes.h"
#include "support/suite.h"

enum { COMMANDS = 4000, VALUES = 4, WAITERS = 12 };

/* Every ttl is a multiple of this, so the time that the test takes does not matter. */
enum { TTL_STEP_MS = 1000000 };

static uint64_t random_state;

static unsigned below(unsigned count)
{
    return (unsigned)(next_random(&random_state) % count);
}

static void add_waiter_id(char *ids, unsigned waiter)
{
    sprintf(ids + strlen(ids), "%c%014dx", "0rrss0"[waiter % 6], waiter);
}

static struct command draw_command(char value[VALUE_SIZE_MAX])
{
    static const enum verb verbs[] = {
        VERB_SET,           VERB_SET,          VERB_FENCED_SET, VERB_RAISE,   VERB_EXTEND,
        VERB_REFILL,        VERB_TIME_LEFT,    VERB_UNDO,       VERB_RELEASE, VERB_BREAK,
        VERB_FIND_SLOT,     VERB_QUEUE,        VERB_QUEUE,      VERB_QUEUE,   VERB_INSPECT,
        VERB_READ_COOLDOWN, VERB_SET_COOLDOWN, VERB_WITHDRAW};
    struct command command = {.verb = verbs[below(COUNT_OF(verbs))],
                              .target = redlock__target_of(below(4) == 0 ? "b" : "a"),
                              .ttl_ms = (int64_t)(1 + below(3)) * TTL_STEP_MS};
    struct target *target = &command.target;
    value_write(1 + below(command.verb == VERB_WITHDRAW ? 4 * VALUES : VALUES), value);
    if (command.verb == VERB_QUEUE) {
        command.number = below(5) == 0 ? QUEUE_LEAVE : QUEUE_LOOK + below(3);
        command.spare = command.number == QUEUE_LEAVE ? below(4) : 0;
        value[0] = '\0';
        for (unsigned count = 1 + below(3); count > 0; count--) {
            add_waiter_id(value, below(WAITERS));
        }
    } else if (command.verb == VERB_FIND_SLOT) {
        target->slots = SLOT_COUNT;
        value[below(2) == 0 ? 0 : strlen(value)] = '\0';
    } else if (command.verb == VERB_INSPECT) {
        command.number = below(2);
        command.ttl_ms *= below(2);
    } else if (command.verb < VERB_READ_COOLDOWN && below(4) == 0) {
        target->slot = (uint16_t)below(SLOT_COUNT);
    } else if (command.verb != VERB_BREAK) {
        target->shared = command.verb != VERB_FENCED_SET && command.verb != VERB_RAISE &&
                         command.verb < VERB_READ_COOLDOWN && below(2);
        command.number = command.verb == VERB_SET && below(2);
        if (below(3) == 0) {
            target->keys = "a\0b";
            target->keys_size = sizeof "a\0b";
            target->key_count = 2;
        }
    }
    target->value = value;
    target->value_size = (uint16_t)strlen(value);
    return command;
}

/* A token that is ahead of the clock, too far behind it, or near: there, often below the counter.
 */
static void propose(struct command *command, int64_t clock_us)
{
    const int64_t offsets_s[] = {1000, -2000, -1, -2};
    command->number = clock_us + offsets_s[below(COUNT_OF(offsets_s))] * 1000000;
    command->spare = 1000 * 1000000;
}

/* Returns the reply that *result may point into. */
static redisReply *ask_node(redisContext *node, struct command *command, struct result *result)
{
    static union result_storage storage;
    struct entry entry = {.command = command};
    struct entry_queue ready = {&entry, &entry};
    struct entry_queue batch = {0};
    struct words words = {0};
    void *reply = NULL;
    ck_assert(redlock__encode(&ready, &batch, (struct dialect){.plain_set = below(2)}, &words));
    ck_assert_int_eq(redisAppendFormattedCommand(node, words.bytes, words.size), REDIS_OK);
    ck_assert_int_eq(redisGetReply(node, &reply), REDIS_OK);
    free(words.bytes);
    *result = redlock__decode(&(struct delivery){{.entry = &entry}, .reply = reply}, &storage);
    return reply;
}

static int64_t in_steps(int64_t left_ms)
{
    return (left_ms + TTL_STEP_MS / 2) / TTL_STEP_MS;
}

/* Leaves out what depends on the clock, or on how a value is hashed. */
static void describe(const struct command *command, struct result result, char *out)
{
    int64_t *numbers = result.numbers;
    if (command->verb == VERB_TIME_LEFT) {
        numbers[0] = in_steps(numbers[0]);
    } else if (command->verb == VERB_QUEUE) {
        numbers[QUEUE_KEY_LEFT] = in_steps(numbers[QUEUE_KEY_LEFT]);
    } else if (command->verb == VERB_INSPECT) {
        numbers[KEY_LEFT] = in_steps(numbers[KEY_LEFT]);
        numbers[KEY_COOLDOWN] = in_steps(numbers[KEY_COOLDOWN]);
        /* Which reader lasts longest is a matter of milliseconds. */
        result.text_size -=
            numbers[KEY_READERS] > 1 ? (size_t)2 * VALUE_RANDOM_BYTES + strlen("@" OWNER) : 0;
    } else if (command->verb == VERB_UNDO) {
        numbers[0] = numbers[0] != 0;
    }
    out += sprintf(out, "verb %d: answer %d,", command->verb, result.answer);
    for (size_t i = 0; i < COUNT_OF(result.numbers); i++) {
        out += sprintf(out, " %lld", (long long)numbers[i]);
    }
    for (int i = 0; result.text_size > 0 && memchr(result.text, 0, result.text_size); i++) {
        const char *string = result_take_string(&result);
        out += command->verb == VERB_READ_COOLDOWN && i % 3 == 0
                   ? sprintf(out, " %lld", (long long)in_steps(strtoll(string, NULL, 10)))
                   : sprintf(out, " \"%s\"", string);
    }
    sprintf(out, " \"%.*s\"", (int)result.text_size, result.text_size > 0 ? result.text : "");
}

/* Each key that the model's scan finds, the node's does too, and no other. */
static void compare_scans(redisContext *node, struct store *store)
{
    struct command command = {.verb = VERB_SCAN, .target = redlock__target_of("*")};
    command.target.key_count = 0;
    command.target.value = "0";
    command.target.value_size = 1;
    struct result real;
    redisReply *reply = ask_node(node, &command, &real);
    size_t size = sizeof "0";
    for (unsigned name = 0; name < NAME_COUNT; name++) {
        struct run run = {.now_ms = 1};
        command.target.value = name == 0 ? "0" : "1";
        struct result model = store_run(store, &command, &run);
        result_take_string(&model);
        for (const char *key; *(key = result_take_string(&model)) != '\0';
             size += strlen(key) + 1) {
            ck_assert(memmem(real.text, real.text_size, key, strlen(key) + 1) != NULL);
        }
        /* The caller of the script drops these. */
        size +=
            cooldown_left_ms(&store->names[name].cooldown, 1) > 0 ? sizeof "a" COOLDOWN_SUFFIX : 0;
    }
    ck_assert_uint_eq(real.text_size, size);
    freeReplyObject(reply);
}

START_TEST(the_model_answers_as_the_scripts_do)
{
    static struct store store;
    nodes_start(1);
    redisContext *node = cluster_connect(cluster, 0);
    random_state = (uint64_t)_i;
    int64_t token = 1;
    int64_t published = 0;

    for (int i = 0; i < COMMANDS; i++) {
        char value[VALUE_SIZE_MAX];
        struct command command = draw_command(value);
        command.number = command.verb == VERB_RAISE ? token + below(3) : command.number;
        const int64_t clock_us = redlock__os_wall_clock() / MICROSECOND;
        if (command.verb == VERB_FENCED_SET) {
            propose(&command, clock_us);
        }
        struct result real;
        redisReply *reply = ask_node(node, &command, &real);

        /* The node's clock is the one thing that the model has to be told. */
        struct run run = {.now_ms = 1, .time_us = real.numbers[0]};
        run.time_us = real.numbers[0] == command.number ? clock_us : run.time_us;
        if (command.verb == VERB_FENCED_SET && real.answer == ANSWER_YES) {
            ck_assert_int_gt(real.numbers[0], INT64_C(1000000000000000));
            token = real.numbers[0];
        }
        char expected[2 * TEXT_MAX];
        char modelled[2 * TEXT_MAX];
        describe(&command, real, expected);
        describe(&command, store_run(&store, &command, &run), modelled);
        ck_assert_msg(strcmp(expected, modelled) == 0, "command %d: the node: %s; the model: %s", i,
                      expected, modelled);
        freeReplyObject(reply);

        published += run.wake_count;
        if (i % 200 == 199) { /* break markers and dead waiters pile up */
            compare_scans(node, &store);
            nodes_do(0, 0, "FLUSHALL");
            memset(&store, 0, sizeof store);
        }
    }
    ck_assert_int_eq(node_calls(0, "publish"), published);
    redisFree(node);
}
END_TEST

static void change_node(struct store *stores, struct marks *marks)
{
    const struct store first = stores[0];
    switch (below(8)) {
    case 0:
        nodes_do(0, 0, "FLUSHALL");
        memset(stores, 0, 2 * sizeof *stores);
        marks->flushes++;
        break;
    case 1:
        nodes_do(0, 0, "SWAPDB 0 1");
        stores[0] = stores[1];
        stores[1] = first;
        marks->swaps++;
        break;
    case 2:
        nodes_do(0, 0, "REPLICAOF NO ONE");
        marks->roles++;
        break;
    default:
        break;
    }
}

START_TEST(the_model_keeps_a_record_as_the_script_does)
{
    static struct store stores[2];
    struct marks marks = {0};
    nodes_reserve(1);
    ck_assert(cluster_start_all(cluster));
    redisContext *node = cluster_connect(cluster, 0);
    random_state = (uint64_t)_i;

    for (int i = 1; i <= 40; i++) {
        change_node(stores, &marks);
        struct command command = {.verb = below(4) == 0 ? VERB_READ_RECORD : VERB_CHECK_RECORD,
                                  .target = redlock__target_of(RECORD_SUFFIX),
                                  .ttl_ms = (int64_t)i * TTL_STEP_MS,
                                  .number = below(6) == 0};
        struct result real;
        freeReplyObject(ask_node(node, &command, &real));
        const struct result model = record_run(&stores[0].record, &marks, &command, 0);
        ck_assert_int_eq(real.answer, ANSWER_YES);
        ck_assert_int_lt(llabs(real.numbers[RECORD_LEFT] - model.numbers[RECORD_LEFT]), 60000);
        ck_assert_int_eq(real.numbers[RECORD_LIFETIME], model.numbers[RECORD_LIFETIME]);
        ck_assert_int_eq(real.numbers[RECORD_LOSS], model.numbers[RECORD_LOSS]);
        ck_assert_int_eq(real.numbers[RECORD_EVICTIONS], model.numbers[RECORD_EVICTIONS]);
    }
    redisFree(node);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("fidelity");
    suite_use_fixture(NULL, nodes_stop);
    suite_add_loop(suite, the_model_answers_as_the_scripts_do, 0, 3);
    suite_add_loop(suite, the_model_keeps_a_record_as_the_script_does, 0, 6);
    return suite;
}
