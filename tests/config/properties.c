/* properties.c: the parsers on random input. A test's index is its seed, or its row. */

#include <inttypes.h>
#include <stdlib.h>

#include "fixture.h"
#include "laws.h"

enum { SEEDS = 3, ROUNDS = 400 };

static unsigned short state[3];

static void seed(int number)
{
    state[0] = 0x330e;
    state[1] = (unsigned short)number;
}

static int below(int bound)
{
    return (int)(nrand48(state) % bound);
}

static const char *pick(const char *const *choices, size_t count)
{
    return choices[below((int)count)];
}

#define ONE_OF(...)                                                                                \
    pick((const char *const[]){__VA_ARGS__},                                                       \
         sizeof((const char *const[]){__VA_ARGS__}) / sizeof(const char *))

START_TEST(a_duration_is_the_same_in_every_unit)
{
    seed(_i);
    for (int round = 0; round < ROUNDS; round++) {
        const int64_t thousandths = below(87600001) >> below(27);
        static const char *const units[] = {"s", "m", "h"};
        static const int64_t unit_s[] = {1, 60, 3600};
        const int unit = below(3);
        int64_t ms = -1;
        ck_assert_ok(redlock_parse_duration(format("%" PRId64 ".%03d%s%s", thousandths / 1000,
                                                   (int)(thousandths % 1000), ONE_OF("", "00", " "),
                                                   units[unit]),
                                            &ms));
        ck_assert_int_eq(ms, thousandths * unit_s[unit]);
    }
}
END_TEST

START_TEST(any_password_works_once_percent_encoded)
{
    seed(_i);
    for (int round = 0; round < ROUNDS; round++) {
        const char *password = "";
        const char *encoded = "";
        for (int size = 1 + below(12); size > 0; size--) {
            const int byte = 1 + below(255);
            password = format("%s%c", password, byte);
            encoded = format(below(2) ? "%s%%%02x" : "%s%%%02X", encoded, byte);
        }
        ck_assert_ok(redlock_config_set(config, "nodes", format("redis://u:%s@a,b:2", encoded)));
        ck_assert_uint_eq(config->nodes.count, 2);
        ck_assert_str_eq(config->nodes.items[0].password, password);
    }
}
END_TEST

/* No message has a "zq" or a 987 of its own. */
START_TEST(an_unescaped_password_is_read_whole_or_refused_unseen)
{
    seed(_i);
    int refusals = 0;
    for (int round = 0; round < 4 * ROUNDS; round++) {
        const char *password = "";
        for (int pieces = 1 + below(6); pieces > 0; pieces--) {
            password =
                format("%s%s", password,
                       ONE_OF("zq", "987", "zq:987", ",", ";", " ", " #", "#", "@", "/", "?", ":",
                              "=", "\"", "'", "[", "]", "%", "\t", "&", "?zq=", "987?"));
        }
        const char *list = format("a:1 redis://%s:%sx@b:2", ONE_OF("", "me"), password);
        if ((round % 2 ? load(list) : redlock_config_set(config, "nodes", list)) == REDLOCK_OK) {
            ck_assert_msg(config->nodes.count == 2, "%s changed N", list);
            ck_assert_msg(strcmp(config->nodes.items[1].label, "b:2") == 0, "%s was cut", list);
            ck_assert(strchr(password, '%') != NULL ||
                      strcmp(config->nodes.items[1].password, format("%sx", password)) == 0);
        } else {
            const char *path = scratch_path("locks.conf");
            const char *message = redlock_last_error() + (round % 2 ? strlen(path) : 0);
            ck_assert_lacks(message, "zq");
            ck_assert_lacks(message, "987");
            refusals++;
        }
    }
    ck_assert(refusals > 0 && refusals < 4 * ROUNDS);
}
END_TEST

START_TEST(the_layout_of_a_file_never_changes_its_nodes)
{
    seed(_i);
    for (int round = 0; round < ROUNDS / 4; round++) {
        const char *newline = ONE_OF("\n", "\r\n", "\r");
        const char *text = ONE_OF("", "\xef\xbb\xbf", "nodes = ");
        const char *expected = "";
        for (int node = 1 + below(NODES_MAX); node > 0; node--) {
            const char *host = ONE_OF("db", "192.0.2.1", "[::1]");
            const char *quote = ONE_OF("", "", "\"", "'");
            text = format("%s%s%s%s:%d%s", text, quote, ONE_OF("", "redis://", "VALKEY://"), host,
                          node, quote);
            text = below(2) ? format("%s%s", text, ONE_OF(",", ";", " ", "\t", " , "))
                            : format("%s%s%s%s%s", text, ONE_OF("", ",", " # x:1", "\t#y=2"),
                                     newline, ONE_OF("", newline), ONE_OF("", "\t", "NODES="));
            expected = format("%s,redis://%s:%d/0", expected, host, node);
        }
        ck_assert_ok(load(text));
        ck_assert_str_eq(nodes_of(config), expected + 1);
    }
}
END_TEST

/* One node, with the password "p@w" and database 3, in one of the ways that clients write it. */
static const char *any_spelling(const char *host, int port)
{
    const char *place = format("%s:%d", host, port);
    return ONE_OF(format("rediss://:p%%40w@%s/3", place),
                  format("rediss://:p@w@%s?db=3&protocol=2", place),
                  format("redis://%s/3?password=p@w&ssl=true", place),
                  format("%s,password=p@w,ssl=True,defaultDatabase=3", place));
}

START_TEST(the_syntax_of_a_list_never_changes_its_nodes)
{
    static const struct {
        const char *name, *open, *before, *after, *between, *close;
    } syntaxes[] = {
        {"commas", "", "", "", ",", ""},
        {"JSON", "[", "\"", "\"", ", ", "]"},
        {"indented JSON", "[\n", "  \"", "\"", ",\n", "\n]\n"},
        {"YAML", "", "- ", "", "\n", "\n"},
        {"YAML on one line", "[ ", "'", "'", ", ", " ]"},
        {"JSON in an env file", "'[", "\"", "\"", ",", "]'"},
    };
    seed(_i);
    for (int round = 0; round < ROUNDS / 4; round++) {
        const int syntax = below(COUNT_OF(syntaxes));
        const char *text = syntaxes[syntax].open;
        const char *expected = "";
        for (int port = 1 + below(7); port > 0; port--) {
            const char *host = ONE_OF("db", "192.0.2.1", "[::1]");
            text = format("%s%s%s%s%s", text, syntaxes[syntax].before, any_spelling(host, port),
                          syntaxes[syntax].after,
                          port > 1 ? syntaxes[syntax].between : syntaxes[syntax].close);
            expected = format("%s,rediss://:p%%40w@%s:%d/3", expected, host, port);
        }
        const redlock_status status =
            round % 2 ? load(text) : redlock_config_set(config, "nodes", text);
        ck_assert_msg(status == REDLOCK_OK, "%s: %s: %s", syntaxes[syntax].name, text,
                      redlock_last_error());
        ck_assert_str_eq(nodes_of(config), expected + 1);
    }
}
END_TEST

static const struct {
    const char *name;
    bool (*try)(const char *bytes, size_t size);
    const char *sample;
} parsers[] = {
    {"a duration", try_duration, "12.250s"},
    {"a list", try_list, "a:1, rediss://u:p%40@[fe80::1%25e]:2/3;unix:///s?db=4 '/t'"},
    {"JSON", try_list, "[\"a:1,password=p,ssl=True\", 'rediss://b?db=1&tls_verify=ca', unix:/s]"},
    {"a file", try_file,
     "# c\nnodes = a:1\r\nredis://:p@b # d\ntimeout = '2s'\ndrift_factor = 0.1\n"},
};

START_TEST(damaged_input_breaks_no_law)
{
    enum { DAMAGES = SEEDS * 4 * ROUNDS };
    seed(0);
    const char *sample = parsers[_i].sample;
    const int size = (int)strlen(sample);
    int accepted = 0;
    for (int round = 0; round < DAMAGES; round++) {
        char *damaged = format("%s", sample);
        for (int edits = 1 + below(3); edits > 0; edits--) {
            damaged[below(size)] = (char)(below(4) ? sample[below(size)] : below(256));
        }
        accepted += parsers[_i].try(damaged, (size_t)(size - below(3)));
    }
    ck_assert_msg(accepted > 0 && accepted < DAMAGES, "%s: %d accepted", parsers[_i].name,
                  accepted);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = config_suite("properties");
    suite_add_loop(suite, a_duration_is_the_same_in_every_unit, 0, SEEDS);
    suite_add_loop(suite, any_password_works_once_percent_encoded, 0, SEEDS);
    suite_add_loop(suite, an_unescaped_password_is_read_whole_or_refused_unseen, 0, SEEDS);
    suite_add_loop(suite, the_layout_of_a_file_never_changes_its_nodes, 0, SEEDS);
    suite_add_loop(suite, the_syntax_of_a_list_never_changes_its_nodes, 0, SEEDS);
    suite_add_loop(suite, damaged_input_breaks_no_law, 0, COUNT_OF(parsers));
    return suite;
}
