/* files.c: settings files as people save them, and those that must be refused. */

#include "fixture.h"

#define BOM "\xef\xbb\xbf"

static const struct {
    const char *name;
    const char *text;
} savings[] = {
    {"LF", "a:1\nb:2\ntimeout = 2s\nprefix = app:\n"},
    {"CRLF", "a:1\r\nb:2\r\ntimeout = 2s\r\nprefix = app:\r\n"},
    {"CR", "a:1\rb:2\rtimeout = 2s\rprefix = app:\r"},
    {"no final newline", "a:1\nb:2\ntimeout=2s\nprefix=app:"},
    {"byte-order marks", BOM "a:1\nb:2\n" BOM "timeout = 2s\nprefix = app:\n"},
    {"blanks", "\ta:1\t\n\n \n  b:2  \ntimeout\t=\t2 s\t\n  prefix =  app:  \n\n\n"},
    {"comments",
     "# Nodes\na:1 # first, x=y\n#c:3\nb:2\t#c:3\ntimeout = 2s # or 3s\nprefix = app: #\n"},
    {"empty cells", "a:1,\nb:2,\n,,\n;;\ntimeout = 2s\nprefix = app:\n"},
    {"upper case", "NODES = REDIS://A:1, Redis://b:2\nTIMEOUT = 2S\nPrefix = app:\n"},
    {"quotes", "nodes = \"a:1, b:2\"\ntimeout = '2s'\nprefix = \"app:\" # the \"usual\"\n"},
    {"CSV", "\"a:1\",\"b:2\"\ntimeout = 2s\nprefix = app:\n"},
    {"two lists", "nodes = a:1\ntimeout = 2s\nnodes = b:2\nprefix = app:\n"},
    {"an indented list", "nodes =\n  a:1\n  b:2\ntimeout = 2s\nprefix = app:\npassword = # none\n"},
    {"JSON", "nodes = [\"a:1\", \"b:2\"]\ntimeout = 2s\nprefix = app:\n"},
    {"indented JSON", "[\n  \"a:1\", # first\n  \"b:2\"\n]\ntimeout = 2s\nprefix = app:\n"},
    {"YAML", "---\nnodes:\n  - a:1\n  - 'b:2'\ntimeout = 2s\nprefix = app:\n"},
    {"YAML on one line", "nodes: [a:1, b:2]\ntimeout = 2s\nprefix = app:\n"},
    {"an env file", "REDLOCK_NODES=a:1,b:2\ntimeout = 2s\nprefix = app:\n"},
    {"JSON in an env file",
     "export REDLOCK_NODES='[\"a:1\",\"b:2\"]'\ntimeout = 2s\nprefix = app:\n"},
    {"an @ in comments", "redis://a:1 # ask ops@example.com\nredis://b:2 #redis://:pw@c:3\n"
                         "timeout = 2s\nprefix = app:\n"},
    {"no-break spaces around names",
     u8"\u00a0\u00a0a:1\n\u200bb:2\n\u00a0# note\ntimeout\u00a0= 2s\nprefix \u202f= app:\n"},
    {"Latin-1's no-break space", "a:1\nb:2\ntimeout\xa0= 2s\nprefix = app:\n"},
};

START_TEST(a_file_reads_alike_however_it_was_saved)
{
    ck_assert_ok(redlock_config_set(config, "nodes", "a:1,b:2"));
    ck_assert_ok(redlock_config_set(config, "timeout", "2000ms"));
    ck_assert_ok(redlock_config_set(config, "prefix", "app:"));
    const char *clean = settings_of(config);
    config_reset();
    ck_assert_msg(load(savings[_i].text) == REDLOCK_OK, "%s: %s", savings[_i].name,
                  redlock_last_error());
    ck_assert_str_eq(settings_of(config), clean);
}
END_TEST

static const struct {
    const char *written;
    const char *value;
} values[] = {
    {" a#b", "a#b"},
    {"#ab", "#ab"},
    {" a b;c,d=e", "a b;c,d=e"},
    {" 'a ;b'", "a ;b"},
    {" a # b ;c", "a"},
    {" it's", "it's"},
    {" \" a #b \"", " a #b "},
    {" 'a\"b'", "a\"b"},
    {" \"a\"b\"#\"", "a\"b\"#"},
    {" \"a\\n%20$HOME\\\"", "a\\n%20$HOME\\"},
    {" p\xc3\xa4ss", "p\xc3\xa4ss"},
    {" \"\xc2\xa0\"", "\xc2\xa0"},
};

START_TEST(a_value_is_taken_literally)
{
    ck_assert_ok(load(format("password =%s\n", values[_i].written)));
    ck_assert_str_eq(config->password, values[_i].value);
}
END_TEST

static const struct {
    const char *line;
    const char *cause;
} faults[] = {
    {"Production nodes", "not a node (host:port or a URL), a setting"},
    {"SECRET", "not a node"},
    {"[redlock]", "not a node"},
    {"host 6379", "not a node"},
    {"host,port", "not a node"},
    {"requirepass SECRET", "not a node"},
    {"Updated 12:30", "no port"},
    {"timeout 500ms", "write timeout = VALUE"},
    {"timeout:500", "write timeout = VALUE"},
    {"nodes:6379", "write nodes = VALUE"},
    {"password SECRET", "write password = VALUE"},
    {"password SECRET=x", "unknown setting;"},
    {"c2SECRET==", "unknown setting, with no value"},
    {"c2SECRET=", "unknown setting, with no value"},
    {"prefix = a: ; note", "a comment starts with #"},
    {"prefix = ; note", "a comment starts with #"},
    {"b:2 # one\xe2\x80\xa8z:3", "line separator"},
    {"# one\xe2\x80\xa9z:3", "line separator"},
    {"# one\xc2\x85z:3", "line separator"},
    {"pasword = SECRET", "unknown setting \"pasword\"; the settings are nodes, timeout,"},
    {"= 1", "unknown setting"},
    {"timeout = 500", "bad timeout \"500\": a duration needs its unit"},
    {"timeout =", "bad timeout"},
    {"timeout = 1s password = SECRET", "bad timeout"},
    {"b:99999", "node 2: the port must be"},
    {"b:2 SECRET", "node 3: it has no port"},
    {"a:1", "duplicate of node 1"},
    {"b:2#c:3", "too many colons"},
    {"; b:2", "a comment starts with #"},
    {"// b:2", "a comment starts with #"},
    {"/* b:2", "a socket"},
    {"\"b:2", "quote"},
    {"password = \"SECRET", "must end with one"},
    {"password = \"SECRET\" SECRET", "must end with one"},
    {"password = #SECRET", "must be in quotes"},
    {"prefix = \xe2\x80\x9cx\xe2\x80\x9d", "curly quote"},
    {"prefix = x\xc2\xa0", "invisible space"},
    {"prefix = \"x\xc2\xa0\"", "byte 2 starts an invisible character"},
    {"tls-ca = f", "unknown setting \"tls-ca\"; the settings are"},
    {u8"prefix\u00a0app:", "write prefix = VALUE"},
    {u8"timeout\u00a0:500", "write timeout = VALUE"},
    {u8"time\u00adout = 1s", "the setting's name has a curly quote, or an invisible character"},
    {u8"timeout = 1\u00a0s", "bad timeout: it has a curly quote, or an invisible character"},
    {u8"export\u00a0REDLOCK_NODES=b:2", "invisible character"},
    {"nodes = b:2,\xc2\xa0z:3", "no-break space"},
    {"Owner = you", "owner is already set on line 2"},
    {"redis://SECRET:12 #SECRET@b", "# as %23"},
    {"nodes = redis://:x@SECRET # SECRET@b:2", "# as %23"},
};

START_TEST(a_bad_line_is_refused_with_file_line_and_cause_and_changes_nothing)
{
    ck_assert_ok(load("c:3\nowner = before\n"));
    const char *before = settings_of(config);
    ck_assert_status(load(format("a:1\r\nowner = me\r\n\r\n%s\r\nd:4\r\n", faults[_i].line)),
                     REDLOCK_INVALID);
    ck_assert_error_says("locks.conf:4: ");
    ck_assert_error_says(faults[_i].cause);
    ck_assert_ptr_null(strcasestr(redlock_last_error(), "secret"));
    ck_assert_str_eq(settings_of(config), before);
}
END_TEST

START_TEST(a_list_that_was_cut_short_is_refused)
{
    ck_assert_status(load("[\n\"a:1\",\n\"b:2\",\n"), REDLOCK_INVALID);
    ck_assert_error_says("locks.conf:3: a [ in the node list is not closed");
}
END_TEST

START_TEST(a_file_gives_the_password_in_one_way)
{
    ck_assert_status(load("password = a\npassword_file = b\n"), REDLOCK_INVALID);
    ck_assert_error_says(":2: password is already set on line 1");
}
END_TEST

START_TEST(a_nul_byte_does_not_end_the_list)
{
    static const char bytes[] = "a:1\nb:2\0\nc:3\n";
    ck_assert_status(redlock_config_load(config, scratch_bytes("f", bytes, sizeof bytes - 1)),
                     REDLOCK_INVALID);
    ck_assert_error_says("f:2: the line has a NUL byte");
}
END_TEST

START_TEST(utf_16_is_named)
{
    static const char bytes[] = {'\xff', '\xfe', 'a', 0, ':', 0, '1', 0};
    ck_assert_status(redlock_config_load(config, scratch_bytes("f", bytes, sizeof bytes)),
                     REDLOCK_INVALID);
    ck_assert_error_says("UTF-16");
}
END_TEST

START_TEST(a_file_replaces_the_nodes_only_if_it_has_some)
{
    ck_assert_ok(load("a:1\nb:2\ntimeout = 2s\n"));
    ck_assert_ok(load(""));
    ck_assert_ok(load("retry_delay = 3s\n"));
    ck_assert_uint_eq(config->nodes.count, 2);
    ck_assert_ok(load("b:2\n"));
    ck_assert_str_eq(nodes_of(config), "redis://b:2/0");
    ck_assert_int_eq(config->timeout_ms, 2000);
    ck_assert_int_eq(config->retry_delay_ms, 3000);
}
END_TEST

START_TEST(an_unreadable_file_is_named_safely)
{
    ck_assert_status(redlock_config_load(config, scratch_path("no\033ne")), REDLOCK_INVALID);
    ck_assert_error_says("no\\x1bne: no such file");
    ck_assert_status(redlock_config_load(config, scratch_path(".")), REDLOCK_INVALID);
    ck_assert_error_says("is a directory");
    ck_assert_status(redlock_config_load(config, ""), REDLOCK_INVALID);
    ck_assert_error_says("path is empty");
    ck_assert_status(redlock_config_load(config, "redis://:SECRET@db1"), REDLOCK_INVALID);
    ck_assert_lacks(redlock_last_error(), "SECRET");
}
END_TEST

START_TEST(a_file_may_be_one_mebibyte)
{
    ck_assert_ok(load(repeated("# a comment....\n", 65536)));
    ck_assert_status(load(format("%s\n", repeated("# a comment....\n", 65536))), REDLOCK_INVALID);
    ck_assert_error_says("the limit is 1048576 bytes");
    ck_assert_status(redlock_config_load(config, "/dev/zero"), REDLOCK_INVALID);
    ck_assert_error_says("too large");
}
END_TEST

START_TEST(a_line_may_be_64_kibibytes)
{
    ck_assert_ok(load(format("%s\r\n", repeated("#", 65536))));
    ck_assert_status(load(format("a:1\n%s", repeated("#", 65537))), REDLOCK_INVALID);
    ck_assert_error_says(":2: the line is too long: the limit is 65536 bytes");
}
END_TEST

START_TEST(the_limit_on_nodes_spans_lines)
{
    const char *text = "";
    for (int port = 1; port <= 32; port++) {
        text = format("%sa:%d\n", text, port);
    }
    ck_assert_status(load(text), REDLOCK_INVALID);
    ck_assert_error_says(":32: node 32: too many nodes");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = config_suite("settings files");
    suite_add_loop(suite, a_file_reads_alike_however_it_was_saved, 0, COUNT_OF(savings));
    suite_add_loop(suite, a_value_is_taken_literally, 0, COUNT_OF(values));
    suite_add_loop(suite, a_bad_line_is_refused_with_file_line_and_cause_and_changes_nothing, 0,
                   COUNT_OF(faults));
    suite_add(suite, a_list_that_was_cut_short_is_refused);
    suite_add(suite, a_file_gives_the_password_in_one_way);
    suite_add(suite, a_nul_byte_does_not_end_the_list);
    suite_add(suite, utf_16_is_named);
    suite_add(suite, a_file_replaces_the_nodes_only_if_it_has_some);
    suite_add(suite, an_unreadable_file_is_named_safely);
    suite_add(suite, a_file_may_be_one_mebibyte);
    suite_add(suite, a_line_may_be_64_kibibytes);
    suite_add(suite, the_limit_on_nodes_spans_lines);
    return suite;
}
