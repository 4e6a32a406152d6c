/* info.c: reading what a server says of itself. */

#include <stdlib.h>

#include "node/info.h"
#include "redlock.h"
#include "unit/unit.h"

#define RUN_ID "0123456789abcdef0123456789abcdef01234567"

static const char redis_info[] = "# Server\r\nredis_version:7.0.15\r\nredis_mode:standalone\r\n"
                                 "gcc_version:12.2.0\r\nrun_id:" RUN_ID "\r\n"
                                 "uptime_in_seconds:90061\r\nuptime_in_days:1\r\n\r\n"
                                 "# Memory\r\nmaxmemory:0\r\nmaxmemory_human:0B\r\n"
                                 "maxmemory_policy:allkeys-lru\r\naof_enabled:1\r\nrole:master\r\n";

static struct info info;

/* From memory of just that size, so that a sanitizer sees any read past it. */
static void parse_bytes(const char *text, size_t size)
{
    char *copy = malloc(size > 0 ? size : 1);
    ck_assert_ptr_nonnull(copy);
    memcpy(copy, text, size);
    redlock__info_parse(&info, copy, size);
    free(copy);
}

static void parse(const char *text)
{
    parse_bytes(text, strlen(text));
}

START_TEST(redis_is_read)
{
    parse(redis_info);
    ck_assert_str_eq(info.server, "redis");
    ck_assert_str_eq(info.version, "7.0.15");
    ck_assert_str_eq(info.run_id, RUN_ID);
    ck_assert_str_eq(redlock__info_role(&info), "primary");
    ck_assert(info.has_uptime && info.has_aof);
    ck_assert_int_eq(info.uptime_s, 90061);
}
END_TEST

enum { REDIS_VERSION_FIRST, REDIS_VERSION_LAST };

START_TEST(valkey_goes_by_its_own_name_and_version)
{
    parse(_i == REDIS_VERSION_FIRST
              ? "redis_version:7.2.4\r\nserver_name:valkey\r\nvalkey_version:9.1.0\r\n"
              : "valkey_version:9.1.0\nserver_name:valkey\nredis_version:7.2.4");
    ck_assert_str_eq(info.server, "valkey");
    ck_assert_str_eq(info.version, "9.1.0");
}
END_TEST

static const char *const roles[][2] = {
    {"role:slave", "replica"},
    {"role:replica", "replica"},
    {"role:active-replica", "replica"},
    {"redis_mode:cluster\r\nrole:master", "cluster"},
    {"server_mode:cluster\r\nrole:slave", "cluster"},
    {"mode:sentinel", "sentinel"},
    {"redis_mode:standalone", ""},
};

START_TEST(a_server_that_must_not_vote_is_told_apart)
{
    parse(roles[_i][0]);
    ck_assert_str_eq(redlock__info_role(&info), roles[_i][1]);
}
END_TEST

START_TEST(eviction_needs_a_limit_and_a_policy)
{
    parse(redis_info);
    ck_assert(!redlock__info_can_evict(&info));
    parse("maxmemory:1000000\r\nmaxmemory_policy:noeviction\r\n");
    ck_assert(!redlock__info_can_evict(&info));
    parse("maxmemory:1000000\r\nmaxmemory_policy:volatile-ttl\r\n");
    ck_assert(redlock__info_can_evict(&info));
}
END_TEST

START_TEST(an_uptime_is_a_whole_number_or_unknown)
{
    parse("uptime_in_seconds:-3599\r\n");
    ck_assert(info.has_uptime);
    ck_assert_int_eq(info.uptime_s, -3599);
    parse("uptime_in_seconds:\r\n12\r\n");
    ck_assert(!info.has_uptime);
    parse("uptime_in_seconds:12 days\r\n");
    ck_assert(!info.has_uptime);
    parse("uptime_in_days:12\r\n");
    ck_assert(!info.has_uptime);
}
END_TEST

START_TEST(a_servers_words_are_safe_to_print_and_bounded)
{
    parse(format("redis_version:\x1b[2J\r\nrun_id:%0500d\r\n", 0));
    ck_assert_str_eq(info.version, "\\x1b[2J");
    ck_assert_uint_lt(strlen(info.run_id), INFO_WORD_SIZE);
    ck_assert_contains(info.run_id, "000...");
}
END_TEST

START_TEST(text_cut_anywhere_never_makes_a_server_older)
{
    for (size_t size = 0; size < sizeof redis_info; size++) {
        parse_bytes(redis_info, size);
        ck_assert_int_le(info.uptime_s, 90061);
        ck_assert_mem_eq(info.run_id, RUN_ID, strlen(info.run_id));
    }
}
END_TEST

static const struct {
    const char *text;
    bool too_old;
} versions[] = {
    {"redis_version:4.0.14", true},
    {"redis_version:5.0.0", false},
    {"redis_version:10.0.0", false},
    {"version:2.14.0\nkvrocks_version:2.14.0\nredis_version:4.0.0", false},
    {"role:master", false},
};

START_TEST(only_redis_before_5_is_too_old)
{
    parse(versions[_i].text);
    redlock__info_take(&info, "server", strlen("server"), "redis", strlen("redis"));
    ck_assert_int_eq(redlock__info_is_too_old(&info), versions[_i].too_old);
}
END_TEST

#define IDENTIFIED "run_id:" RUN_ID "\nuptime_in_seconds:1\n"

static const struct {
    const char *text;
    unsigned risks;
} risks[] = {
    {redis_info, 0},
    {"", REDLOCK_RISK_EVICTION | REDLOCK_RISK_NO_RUN_ID},
    {IDENTIFIED "maxmemory_policy:noeviction", 0},
    {IDENTIFIED "maxmemory_policy:volatile-lru", REDLOCK_RISK_EVICTION},
    {IDENTIFIED "maxmemory:1000", REDLOCK_RISK_EVICTION},
    {IDENTIFIED "maxmemory:0\nredis_build_id:0000000000000000000000000000000000000000",
     REDLOCK_RISK_UPTIME},
};

START_TEST(what_a_server_does_not_tell_is_a_risk)
{
    parse(risks[_i].text);
    ck_assert_uint_eq(redlock__info_risks(&info), risks[_i].risks);
}
END_TEST

void add_info_tests(Suite *suite)
{
    suite_add_loop(suite, only_redis_before_5_is_too_old, 0, COUNT_OF(versions));
    suite_add_loop(suite, what_a_server_does_not_tell_is_a_risk, 0, COUNT_OF(risks));
    suite_add(suite, redis_is_read);
    suite_add_loop(suite, valkey_goes_by_its_own_name_and_version, REDIS_VERSION_FIRST,
                   REDIS_VERSION_LAST + 1);
    suite_add_loop(suite, a_server_that_must_not_vote_is_told_apart, 0, COUNT_OF(roles));
    suite_add(suite, eviction_needs_a_limit_and_a_policy);
    suite_add(suite, an_uptime_is_a_whole_number_or_unknown);
    suite_add(suite, a_servers_words_are_safe_to_print_and_bounded);
    suite_add(suite, text_cut_anywhere_never_makes_a_server_older);
}
