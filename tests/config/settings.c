/* settings.c: durations, each setting's values, and the config that a client gets. */

#include "config/settings.h"

#include <unistd.h>

#include "fixture.h"

static const struct {
    const char *text;
    int64_t ms;
} durations[] = {
    {"0", 0},
    {"0.0", 0},
    {"0s", 0},
    {"250ms", 250},
    {"1.5s", 1500},
    {".25s", 250},
    {"1.001s", 1001},
    {"2m", 120000},
    {"0.1m", 6000},
    {"1h", 3600000},
    {"0.000005h", 18},
    {" 10 MS\n", 10},
    {"010s", 10000},
    {"87600h", DURATION_MAX_MS},
    {"1.000000000000000000000000s", 1000},
};

START_TEST(a_duration_is_read_exactly)
{
    int64_t ms = -1;
    ck_assert_ok(redlock_parse_duration(durations[_i].text, &ms));
    ck_assert_int_eq(ms, durations[_i].ms);
}
END_TEST

static const struct {
    const char *text;
    const char *cause;
} bad_durations[] = {
    {"30000", "needs its unit"},
    {"0.5", "needs its unit"},
    {"", "a number and one unit"},
    {".s", "a number"},
    {"-1s", "a number"},
    {"1,5s", "a number"},
    {"1e3s", "a number"},
    {"1m30s", "one unit"},
    {"1d", "ms, s, m or h"},
    {"0x", "ms, s, m or h"},
    {"0.5ms", "whole milliseconds"},
    {"1.0001s", "whole milliseconds"},
    {"87600.001h", "ten years"},
    {"18446744073709551617ms", "ten years"},
    {NULL, "NULL"},
};

START_TEST(a_bad_duration_is_refused_with_its_cause)
{
    int64_t ms = 7;
    ck_assert_status(redlock_parse_duration(bad_durations[_i].text, &ms), REDLOCK_INVALID);
    ck_assert_error_says(bad_durations[_i].cause);
    ck_assert_int_eq(ms, 7);
}
END_TEST

START_TEST(a_client_with_only_nodes_gets_the_defaults)
{
    char host[256] = "";
    ck_assert_int_eq(gethostname(host, sizeof host - 1), 0);
    redlock_config *own = NULL;
    ck_assert_ok(redlock__config_settle(NULL, "a:1", &own));
    ck_assert_str_eq(settings_of(own),
                     format("nodes redis://a:1/0\ntimeout_ms 500\nconnect_timeout_ms 1000\n"
                            "retry_delay_ms 100\ndrift_factor 0.01\nrestart_guard %d\n"
                            "max_ttl_ms 0\nfence_ttl_ms 86400000\nprefix \nowner %s:%d\n"
                            "username (unset)\npassword (unset)\npassword_file (unset)\n"
                            "tls_ca (unset)\ntls_cert (unset)\ntls_key (unset)\n"
                            "tls_server_name (unset)\ntls_verify %d\n",
                            GUARD_AUTO, host, (int)getpid(), VERIFY_FULL));
    redlock_config_free(own);
}
END_TEST

static const struct {
    const char *key;
    const char *value;
    const char *line;
} changes[] = {
    {"timeout", "1ms", "timeout_ms 1"},
    {"CONNECT_TIMEOUT", "3s", "connect_timeout_ms 3000"},
    {"retry_delay", "1m", "retry_delay_ms 60000"},
    {"drift_factor", "0", "drift_factor 0"},
    {"drift_factor", "2.5e-2 ", "drift_factor 0.025"},
    {"restart_guard", "STRICT", "restart_guard 1"},
    {"restart_guard", " off ", "restart_guard 2"},
    {"max_ttl", "30s", "max_ttl_ms 30000"},
    {"fence_ttl", "0", "fence_ttl_ms 0"},
    {"prefix", " a b:", "prefix  a b:"},
    {"prefix", u8"voil\u00e0\u2019\u2764\ufe0f:", u8"prefix voil\u00e0\u2019\u2764\ufe0f:"},
    {"owner", "cron@w\xc3\xa9", "owner cron@w\xc3\xa9"},
    {"username", "u", "username u"},
    {"password", "\"%20 #", "password \"%20 #"},
    {"password_file", "f", "password_file f"},
    {"tls_ca", "a", "tls_ca a"},
    {"tls_cert", "c", "tls_cert c"},
    {"tls_key", "k", "tls_key k"},
    {"tls_server_name", "db.example.com", "tls_server_name db.example.com"},
    {"tls_verify", " CA", "tls_verify 2"},
};

START_TEST(each_setting_reaches_its_field)
{
    ck_assert_lacks(settings_of(config), format("\n%s\n", changes[_i].line));
    ck_assert_ok(redlock_config_set(config, changes[_i].key, changes[_i].value));
    ck_assert_contains(settings_of(config), format("\n%s\n", changes[_i].line));
}
END_TEST

static const struct {
    const char *key;
    const char *value;
    const char *cause;
} faults[] = {
    {"timeout", "0", "bad timeout \"0\": it must be at least 1ms"},
    {"connect_timeout", "0s", "at least 1ms"},
    {"retry_delay", "0", "at least 1ms"},
    {"max_ttl", "\033[2J", "bad max_ttl: a duration"},
    {"drift_factor", "0.5", "below 0.5"},
    {"drift_factor", "-0.1", "from 0"},
    {"drift_factor", "nan", "a number"},
    {"drift_factor", "0,01", "such as 0.01"},
    {"drift_factor", "", "a number"},
    {"restart_guard", "on", "auto, strict or off"},
    {"prefix", u8"my\u00a0app:", "byte 3 starts an invisible character"},
    {"prefix", "my\xa0pp:", "byte 3 starts an invisible character"},
    {"prefix", u8"app\u202f:", "invisible"},
    {"prefix", u8"\ufeffapp:", "invisible"},
    {"prefix", u8"a\u00adpp:", "invisible"},
    {"prefix", u8"app\u200d:", "invisible"},
    {"prefix", "app:\r", "invisible"},
    {"prefix", u8"\u201capp:\u201d", "curly quote"},
    {"tls_server_name", "db1:6379", "without a port"},
    {"tls_verify", "none", "cannot be switched off"},
    {"prefix", "a:redlock-", "\":redlock-\""},
    {"owner", "a\nb", "control characters"},
    {"owner", "a\xc2\x9b", "control characters"},
    {"owner", "a\xff", "UTF-8"},
    {u8"timeout\u00a0", "1s", "name has a curly quote, or an invisible character"},
    {"restart_guard", u8"off\u00a0", "invisible character"},
    {"time", "1s", "unknown setting \"time\""},
    {"password=x", "", "unknown setting; "},
    {NULL, "1s", "NULL"},
    {"timeout", NULL, "NULL"},
};

START_TEST(a_bad_setting_is_refused_with_its_cause_and_changes_nothing)
{
    const char *before = settings_of(config);
    ck_assert_status(redlock_config_set(config, faults[_i].key, faults[_i].value), REDLOCK_INVALID);
    ck_assert_error_says(faults[_i].cause);
    ck_assert_str_eq(settings_of(config), before);
}
END_TEST

START_TEST(a_text_is_accepted_up_to_its_limit_and_unset_when_empty)
{
    const char *before = settings_of(config);
    for (const struct setting *s = redlock__settings; s < redlock__settings + SETTING_COUNT; s++) {
        if (s->kind == SETTING_TEXT) {
            ck_assert_ok(redlock_config_set(config, s->key, repeated("z", s->max_size)));
            ck_assert_status(redlock_config_set(config, s->key, repeated("z", s->max_size + 1)),
                             REDLOCK_INVALID);
            ck_assert_str_eq(redlock_last_error(),
                             format("bad %s: it may be at most %zu bytes", s->key, s->max_size));
            ck_assert_ok(redlock_config_set(config, s->key, ""));
        }
    }
    ck_assert_str_eq(settings_of(config), before);
}
END_TEST

START_TEST(a_missing_config_is_refused_or_ignored)
{
    ck_assert_status(redlock_config_new(NULL), REDLOCK_INVALID);
    ck_assert_status(redlock_config_set(NULL, "timeout", "1s"), REDLOCK_INVALID);
    ck_assert_status(redlock_config_load(NULL, "f"), REDLOCK_INVALID);
    ck_assert_status(redlock_config_load(config, NULL), REDLOCK_INVALID);
    redlock_config_set_log(NULL, NULL, NULL);
    redlock_config_free(NULL);
}
END_TEST

/* The nodes that a client would use, or why there can be no client. */
static const char *settled(const char *nodes)
{
    redlock_config *own = config;
    const redlock_status status = redlock__config_settle(config, nodes, &own);
    if (status != REDLOCK_OK) {
        ck_assert_int_eq(status, REDLOCK_INVALID);
        ck_assert_ptr_null(own);
        return redlock_last_error();
    }
    const char *text = nodes_of(own);
    redlock_config_free(own);
    return text;
}

START_TEST(a_list_given_at_open_replaces_the_configs_whole)
{
    ck_assert_contains(settled(NULL), "no nodes");
    ck_assert_ok(load("a:1 b:2"));
    ck_assert_str_eq(settled("c:3"), "redis://c:3/0");
    ck_assert_contains(settled(""), "empty");
    ck_assert_str_eq(settled(NULL), "redis://a:1/0,redis://b:2/0");
}
END_TEST

START_TEST(settings_that_need_each_other_are_checked_together)
{
    ck_assert_ok(load("a:1\nrestart_guard = strict"));
    ck_assert_contains(settled(NULL), "strict needs max_ttl");
    ck_assert_ok(load("max_ttl = 1m\ntls_key = /k"));
    ck_assert_contains(settled("rediss://a:1"), "tls_key needs tls_cert");
    ck_assert_ok(load("tls_cert = /c"));
    ck_assert_str_eq(settled("rediss://a:1"), "rediss://a:1/0?tls_cert=/c&tls_key=/k");
    ck_assert_str_eq(settled("rediss://a:1?tls_cert=/d"), "rediss://a:1/0?tls_cert=/d&tls_key=/d");
    ck_assert_ok(load("tls_key ="));
    ck_assert_str_eq(settled("rediss://a:1"), "rediss://a:1/0?tls_cert=/c&tls_key=/c");
}
END_TEST

START_TEST(a_url_takes_from_the_settings_only_what_it_lacks)
{
    ck_assert_ok(load("username = u"));
    ck_assert_str_eq(settled("a:1"), "redis://u:@a:1/0");
    ck_assert_ok(load("password = p"));
    ck_assert_str_eq(settled("a:1 redis://:q@b redis://v:@c redis://v:q@d"),
                     "redis://u:p@a:1/0,redis://u:q@b:6379/0,redis://v:p@c:6379/0,"
                     "redis://v:q@d:6379/0");
}
END_TEST

static const struct {
    const char *text;
    const char *result;
} password_files[] = {
    {"SECRET", "redis://:SECRET@a"},
    {"SECRET\n", "redis://:SECRET@a"},
    {"\xef\xbb\xbfSECRET\r\n\r\n", "redis://:SECRET@a"},
    {" \"a\" #\n", "redis://:%20%22a%22%20%23@a"},
    {"\n", "/pw is empty"},
    {"SECRET\nSECRET\n", "/pw has more than one line"},
};

START_TEST(a_password_file_is_read_when_a_client_opens)
{
    ck_assert_ok(redlock_config_set(config, "password_file", scratch_path("pw")));
    ck_assert_contains(settled("a:1"), "password_file: cannot read");
    scratch_file("pw", password_files[_i].text);
    ck_assert_contains(settled("a:1"), password_files[_i].result);
    ck_assert_lacks(redlock_last_error(), "SECRET");
}
END_TEST

START_TEST(a_password_file_must_be_short_text)
{
    ck_assert_ok(redlock_config_set(config, "password_file", scratch_bytes("pw", "a\0b", 3)));
    ck_assert_contains(settled("a:1"), "NUL byte");
    scratch_file("pw", repeated("p", 16385));
    ck_assert_contains(settled("a:1"), "the limit is 16384 bytes");
}
END_TEST

START_TEST(the_later_of_password_and_password_file_wins)
{
    ck_assert_ok(redlock_config_set(config, "password", "first"));
    ck_assert_ok(redlock_config_set(config, "password_file", scratch_file("pw", "second")));
    ck_assert_contains(settled("a:1"), ":second@");
    ck_assert_ok(redlock_config_set(config, "password", "third"));
    ck_assert_contains(settled("a:1"), ":third@");
}
END_TEST

/* Each is a tagged paragraph: .BR key " (default " value ")", or .B key if it has none. */
START_TEST(the_manual_lists_the_settings_with_their_defaults_and_limits)
{
    char *section = strstr(file_text(source_path("docs/man/redlock.conf.5")), "\n.SH SETTINGS\n");
    ck_assert_ptr_nonnull(section);
    char *end = strstr(section + 1, "\n.SH ");
    ck_assert_ptr_nonnull(end);
    *end = '\0';
    char *paragraph = strstr(section, "\n.TP\n");
    for (const struct setting *s = redlock__settings; s < redlock__settings + SETTING_COUNT; s++) {
        ck_assert_msg(paragraph != NULL, "the manual lacks %s", s->key);
        char *next = strstr(paragraph + 1, "\n.TP\n");
        const char *text = format("%.*s", next != NULL ? (int)(next - paragraph) : -1, paragraph);
        ck_assert_contains(text, s->initial != NULL
                                     ? format(".TP\n.BR %s \" (default %s)\"\n", s->key, s->initial)
                                     : format(".TP\n.B %s\n", s->key));
        if (s->kind == SETTING_TEXT && s->max_size != TEXT_MAX) {
            ck_assert_contains(text, format("%zu bytes", s->max_size));
        }
        if (s->min_ms > 0) {
            ck_assert_contains(text, format("At least %dms", (int)s->min_ms));
        }
        paragraph = next;
    }
    ck_assert_msg(paragraph == NULL, "the manual has a setting too many: %.40s", paragraph);
}
END_TEST

START_TEST(the_manuals_example_loads)
{
    const char *start = strstr(file_text(source_path("docs/man/redlock.conf.5")), "\n.EX\n");
    ck_assert_ptr_nonnull(start);
    start += strlen("\n.EX\n");
    ck_assert_ok(load(format("%.*s", (int)(strstr(start, "\n.EE\n") - start), start)));
    ck_assert_uint_eq(config->nodes.count, 5);
}
END_TEST

static const struct {
    const char *settings;
    const char *result;
} security[] = {
    {"rediss://a:1,b:2\npassword = p", "node 2 would get the password in clear, though other nodes "
                                       "use TLS: write rediss://b:2 for TLS, or redis://b:2 if"},
    {"b:2,valkeys://a:1\npassword = p", "node 1 would get the password in clear"},
    {"rediss://a:1,redis://b:2\npassword = p", "rediss://:p@a:1/0,redis://:p@b:2/0"},
    {"a:1,ssl=true;b:2,password=p", "node 2 would get the password in clear"},
    {"a:1,ssl=true;b:2,password=p,ssl=false", "rediss://a:1/0,redis://:p@b:2/0"},
    {"rediss://a:1?tls_verify=ca", "tls_verify = ca needs tls_ca"},
    {"rediss://a:1?tls_verify=full&tls_server_name=x rediss://b:2\ntls_verify = ca\ntls_ca = "
     "/c\ntls_server_name = y",
     "rediss://a:1/0?tls_server_name=x&tls_ca=/c,rediss://b:2/"
     "0?tls_server_name=y&tls_verify=ca&tls_ca=/c"},
    {"rediss://a:1,/s\npassword = p", "rediss://:p@a:1/0,unix://"},
    {"rediss://:p@a:1,b:2", "rediss://:p@a:1/0,redis://b:2/0"},
    {"rediss://a:1,b:2\nusername = u", "rediss://u:@a:1/0,redis://u:@b:2/0"},
    {"rediss://a:1\ntls_verify = ca", "tls_verify = ca needs tls_ca"},
    {"rediss://a:1?tls_ca=/c\ntls_verify = ca", "rediss://a:1/0?tls_verify=ca&tls_ca=/c"},
};

START_TEST(settings_that_would_expose_the_password_are_refused)
{
    ck_assert_ok(load(security[_i].settings));
    ck_assert_contains(settled(NULL), security[_i].result);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = config_suite("settings");
    suite_add_loop(suite, a_duration_is_read_exactly, 0, COUNT_OF(durations));
    suite_add_loop(suite, a_bad_duration_is_refused_with_its_cause, 0, COUNT_OF(bad_durations));
    suite_add(suite, a_client_with_only_nodes_gets_the_defaults);
    suite_add_loop(suite, each_setting_reaches_its_field, 0, COUNT_OF(changes));
    suite_add_loop(suite, a_bad_setting_is_refused_with_its_cause_and_changes_nothing, 0,
                   COUNT_OF(faults));
    suite_add(suite, a_text_is_accepted_up_to_its_limit_and_unset_when_empty);
    suite_add(suite, a_missing_config_is_refused_or_ignored);
    suite_add(suite, a_list_given_at_open_replaces_the_configs_whole);
    suite_add(suite, settings_that_need_each_other_are_checked_together);
    suite_add(suite, a_url_takes_from_the_settings_only_what_it_lacks);
    suite_add_loop(suite, a_password_file_is_read_when_a_client_opens, 0, COUNT_OF(password_files));
    suite_add(suite, a_password_file_must_be_short_text);
    suite_add(suite, the_later_of_password_and_password_file_wins);
    suite_add(suite, the_manual_lists_the_settings_with_their_defaults_and_limits);
    suite_add(suite, the_manuals_example_loads);
    suite_add_loop(suite, settings_that_would_expose_the_password_are_refused, 0,
                   COUNT_OF(security));
    return suite;
}
