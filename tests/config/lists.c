/* lists.c: every way to write a node, and what must not pass for one. */

#include "fixture.h"

#define SOCKET(database) "unix:///r.sock?db=" #database
#define FORMS "a node is host:port, redis://user:password@host:port/db or /path/to/socket"
#define TWO "redis://a:1/0,redis://b:2/0"

static const struct {
    const char *text;
    const char *nodes;
    const char *first_label;
} forms[] = {
    {"db1:6379", "redis://db1:6379/0", "db1:6379"},
    {"DB_1.Example.COM.:65535", "redis://db_1.example.com.:65535/0", "db_1.example.com.:65535"},
    {"192.0.2.1:1", "redis://192.0.2.1:1/0", "192.0.2.1:1"},
    {"[::1]:7000", "redis://[::1]:7000/0", "[::1]:7000"},
    {"[fe80::1%eth0]:1", "redis://[fe80::1%25eth0]:1/0", "[fe80::1%eth0]:1"},
    {"redis://[fe80::1%25eth0]", "redis://[fe80::1%25eth0]:6379/0", "[fe80::1%eth0]:6379"},
    {"redis://db1", "redis://db1:6379/0", "db1:6379"},
    {"redis://db1/", "redis://db1:6379/0", "db1:6379"},
    {"REDIS://db1:7000/15", "redis://db1:7000/15", "db1:7000"},
    {"rediss://[::1]/3", "rediss://[::1]:6379/3", "[::1]:6379"},
    {"valkey://a,ValkeyS://b", "redis://a:6379/0,rediss://b:6379/0", "a:6379"},
    {"redis://:pw@db1", "redis://:pw@db1:6379/0", "db1:6379"},
    {"redis://me:@db1", "redis://me:@db1:6379/0", "db1:6379"},
    {"redis://m%3ae:%2c+%25@db1", "redis://m%3Ae:%2C%2B%25@db1:6379/0", "db1:6379"},
    {"redis://me:@:/?#=\"@db1/2", "redis://me:%40%3A%2F%3F%23%3D%22@db1:6379/2", "db1:6379"},
    {"/run/Redis@1/r%20.sock", "unix:///run/Redis%401/r%2520.sock?db=0", "/run/Redis@1/r%20.sock"},
    {"unix:///run/a%20b.sock?db=4", "unix:///run/a%20b.sock?db=4", "/run/a b.sock"},
    {"unix:///a%1b%ff", "unix:///a%1B%FF?db=0", "/a\\x1b\\xff"},
    {"a:1,b:2", TWO, "a:1"},
    {"a:1;b:2;", TWO, "a:1"},
    {" a:1 ,, \t b:2,\r\n", TWO, "a:1"},
    {"a:1\nb:2", TWO, "a:1"},
    {"\"a:1\",'b:2'", TWO, "a:1"},
    {"\" a:1, b:2 \"", TWO, "a:1"},
    {"a:1 a:2", "redis://a:1/0,redis://a:2/0", "a:1"},
    {"unix:1,redis:2,my.socket:3", "redis://unix:1/0,redis://redis:2/0,redis://my.socket:3/0",
     "unix:1"},

    /* JSON, YAML and env files. */
    {"[\"a:1\", \"b:2\"]", TWO, "a:1"},
    {"[\n  \"a:1\",\n  \"b:2\"\n]\n", TWO, "a:1"},
    {"'[\"a:1\",\"b:2\"]'", TWO, "a:1"},
    {"[ a:1, 'b:2' ]", TWO, "a:1"},
    {"[a:1]", "redis://a:1/0", "a:1"},
    {"---\n- a:1\n  - \"b:2\"", TWO, "a:1"},
    {"[\"redis:\\/\\/a:1\\/0\",\"b:2\"]", TWO, "a:1"},
    {"[[::1]:1,redis://[::2],redis://[::3]]",
     "redis://[::1]:1/0,redis://[::2]:6379/0,redis://[::3]:6379/0", "[::1]:1"},
    {"\"redis://:\\/]@a:1\"", "redis://:%5C%2F%5D@a:1/0", "a:1"},

    /* Sockets. */
    {"unix:/r.sock", SOCKET(0), "/r.sock"},
    {"/r.sock?db=1", SOCKET(1), "/r.sock"},
    {"redis+unix:///r.sock?db=1", SOCKET(1), "/r.sock"},
    {"redis+socket:///r.sock?virtual_host=1", SOCKET(1), "/r.sock"},
    {"redis-socket:///r.sock?database=1", SOCKET(1), "/r.sock"},
    {"redis:///r.sock", SOCKET(0), "/r.sock"},
    {"redis:///r.sock/2", SOCKET(2), "/r.sock"},
    {"unix://me:p@w@/r.sock", "unix://me:p%40w@/r.sock?db=0", "/r.sock"},
    {"redis://:pw@/r.sock", "unix://:pw@/r.sock?db=0", "/r.sock"},
    {"unix:///r.sock?password=p@/w", "unix://:p%40%2Fw@/r.sock?db=0", "/r.sock"},

    /* Connection strings. */
    {"h:6380,password=k+/%=,ssl=True,abortConnect=False", "rediss://:k%2B%2F%25%3D@h:6380/0",
     "h:6380"},
    {"a:1, b:2, user=u, password=p, defaultDatabase=3", "redis://u:p@a:1/3,redis://u:p@b:2/3",
     "a:1"},
    {"a:1,password=p,b:2,password=q", "redis://:p@a:1/0,redis://:q@b:2/0", "a:1"},
    {"a:1;b:2,password=q;c:3", "redis://a:1/0,redis://:q@b:2/0,redis://c:3/0", "a:1"},
    {"[\"a:1\",\"b:2,password=q\",\"c:3\"]", "redis://a:1/0,redis://:q@b:2/0,redis://c:3/0", "a:1"},

    /* Options of URLs. */
    {"redis://a:1?db=2", "redis://a:1/2", "a:1"},
    {"redis://a:1/2?db=2&", "redis://a:1/2", "a:1"},
    {"redis://a:1?ssl=true", "rediss://a:1/0", "a:1"},
    {"rediss://a:1/?ssl_cert_reqs=CERT_REQUIRED&skip_verify=false", "rediss://a:1/0", "a:1"},
    {"redis://a:1?protocol=3&dial_timeout=3s&family=0&clientName=x&lazy=1", "redis://a:1/0", "a:1"},
    {"redis://a:1?username=u&password=%26+", "redis://u:%26%2B@a:1/0", "a:1"},
    {"rediss://a:1?tls_verify=ca&ssl%5Bpeer_name%5D=b&ssl_ca_certs=/c",
     "rediss://a:1/0?tls_server_name=b&tls_verify=ca&tls_ca=/c", "a:1"},
    {"rediss://a:1?ssl_certfile=/c&ssl_keyfile=/k", "rediss://a:1/0?tls_cert=/c&tls_key=/k", "a:1"},

    /* An @ in the query, and a ? in the password. */
    {"redis://a:1?password=Zq7@k9", "redis://:Zq7%40k9@a:1/0", "a:1"},
    {"redis://u:@[::1]/2?password=p@b:2", "redis://u:p%40b%3A2@[::1]:6379/2", "[::1]:6379"},
    {"redis:///r.sock?password=p@w", "unix://:p%40w@/r.sock?db=0", "/r.sock"},
    {"redis:///u:p@a:1", "redis://%2Fu:p@a:1/0", "a:1"},
    {"redis://me:12?x@a:1", "redis://me:12%3Fx@a:1/0", "a:1"},
    {"redis://:p?db=2@a:1?db=3", "redis://:p%3Fdb%3D2@a:1/3", "a:1"},
};

START_TEST(every_form_of_node_is_read)
{
    ck_assert_ok(redlock_config_set(config, "nodes", forms[_i].text));
    ck_assert_str_eq(nodes_of(config), forms[_i].nodes);
    ck_assert_str_eq(config->nodes.items[0].label, forms[_i].first_label);
}
END_TEST

static const struct {
    const char *text;
    const char *cause;
} faults[] = {
    {"", "empty"},
    {" ,; ", "empty"},
    {"a:1,localhost", "node 2 (\"localhost\"): it has no port: write host:port"},
    {"host 6379", "no port"},
    {"timeout 500ms", "no port"},
    {"a:1 # b:2", "node 2: it has no port"},
    {"[::1]", "no port"},
    {":6379", "host is missing"},
    {"redis://", "host is missing"},
    {"redis://:pw@", "host is missing"},
    {"a:", "1 to 65535"},
    {"a:0", "1 to 65535"},
    {"a:65536", "1 to 65535"},
    {"a:99999", "node 1 (\"a:99999\"): the port must be a number from 1 to 65535"},
    {"a:4294967297", "1 to 65535"},
    {"a:18446744073709551617", "1 to 65535"},
    {"a:+1", "1 to 65535"},
    {"a:1.0", "1 to 65535"},
    {"::1:6379", "[::1]:port"},
    {"[::1:6379", "[::1]:6379"},
    {"[::1]6379", "[::1]:6379"},
    {"[db1]:6379", "IPv6 address"},
    {"[fe80::1%]:1", "zone"},
    {"12:30", "four numbers"},
    {"192.0.2.256:1", "four numbers"},
    {"192.0.2.010:1", "leading zeros"},
    {"a..b:1", "host name"},
    {"-a:1", "host name"},
    {"#a:1", "host name"},
    {"a:1\xc2\xa0", "no-break space"},
    {u8"a:1,\u00a0redis://:p@b", "node 2: it has a curly quote, or an invisible character"},
    {u8"redis://a/0\u200b", "invisible character"},
    {u8"\u201ca:1\u201d", "curly quote"},
    {"a:1/2", FORMS},
    {"pw@a:1", FORMS},
    {"http://a:1", "scheme"},
    {"redis://pw@a", ":password@"},
    {"redis://:100%@a", "%25"},
    {"redis://:%4@a", "%25"},
    {"redis://:%00@a", "%01"},
    {"redis://a/x", "database"},
    {"redis://a/-1", "database"},
    {"redis://a/2147483648", "database"},
    {"redis://a#b", "nothing after #"},
    {"redis://a?password=x#y", "%23"},
    {"redis://a?colour=red", "unknown option \"colour\""},
    {"redis://:p@a?colour=red,redis://:p@b", "unknown option \"colour\""},
    {"a:1,password=p@q,colour=red", "unknown option \"colour\""},
    {"redis://a:1?pasword=Zq7@k9", "? as %3F"},
    {"redis://me:?x=y@a", "? as %3F"},
    {"redis://a?db", "needs a value"},
    {"redis://a/1?db=2", "the option db contradicts"},
    {"redis://:p@a?password=q", "the option password contradicts"},
    {"rediss://a?ssl=false", "the option ssl contradicts"},
    {"redis://a?ssl=maybe", "true or false"},
    {"rediss://a?ssl_cert_reqs=none", "ssl_cert_reqs would weaken"},
    {"rediss://a?ssl_cert_reqs=", "ssl_cert_reqs would weaken"},
    {"rediss://a?ssl_check_hostname=False", "ssl_check_hostname would weaken"},
    {"rediss://a?skip_verify=true", "skip_verify would weaken"},
    {"rediss://a?ssl[verify_peer]=0", "ssl[verify_peer] would weaken"},
    {"rediss://a?tls_verify=none", "cannot be switched off"},
    {"rediss://a?tls_server_name=.b", "host name"},
    {"redis://a?ssl_cert_reqs=required", "write rediss://"},
    {"redis://a?keyPrefix=app:", "the setting prefix"},
    {"redis://a?redis_sentinel=main", "independent primary"},
    {"redis+sentinel://a", "sentinels"},
    {"redis:?host[a:1]&host[b:2]", FORMS},
    {"a:1?db=2", FORMS},
    {"redis://a,password=p", "an option, not a node"},
    {"a:1 password=p", "an option, not a node"},
    {"a:1,password=p,b:2", "node 2: it is not clear"},
    {"[\"a:1\", \"b:2\"", "[ in the node list is not closed"},
    {"a:1,b:2]", "1 to 65535"},
    {"[]", "empty"},
    {"a:1 - b:2", "node 2"},
    {"[{\"host\": \"a\", \"port\": 1}]", FORMS},
    {"- host: a\n  port: 1", "1 to 65535"},
    {"[\"redis://a?db=1\\u0026x=y\"]", "JSON's escapes"},
    {"redis:///0", "host is missing"},
    {"rediss:///r.sock", "host is missing"},
    {"./r.sock", FORMS},
    {"unix://", "unix:///path"},
    {"unix://run/r.sock", "unix:///path"},
    {"unix:///r.sock?db=", "database"},
    {"unix:///r%.sock", "%25"},
    {"a:1 / b:2", "node 2: a socket"},
    {"//a:1", "a socket"},
    {"\"a:1,b:2", "quote"},
    {"a:1,b:2,A:1", "node 3 (\"A:1\"): it is a duplicate of node 1"},
    {"a:6379,rediss://a/2", "duplicate"},
    {"[::1]:1,[0:0::0001]:1", "duplicate"},
    {"/r.sock,unix:///r.sock?db=1", "duplicate"},
};

START_TEST(a_bad_list_is_refused_with_its_cause_and_changes_nothing)
{
    ck_assert_ok(redlock_config_set(config, "nodes", "a:1,b:2"));
    ck_assert_status(redlock_config_set(config, "nodes", faults[_i].text), REDLOCK_INVALID);
    ck_assert_error_says(faults[_i].cause);
    ck_assert_str_eq(nodes_of(config), TWO);
}
END_TEST

static const char *const with_secrets[] = {
    "redis://:SECRET@db1:99999",
    "redis://me:SECRET",
    "redis://SECRET@db1",
    "redis:/me:SECRET@db1",
    "reds://me:SECRET@db1",
    "me:SECRET@db1:6379",
    "redis://:SECRET,SECRET@db1",
    "redis://me:12;SECRET SECRET@db1",
    "redis://:x@SECRET,SECRET:6379,SECRET:6379,x@db1",
    "redis://me:12,/SECRET@db1:6379",
    "redis://db1?password=SECRET&SECRET",
    "redis://db1?password=SECRET&db=SECRET",
    "redis://me:12?SECRET=SECRET@db1",
    "redis://me:12?SECRET=SECRET,SECRET@db1",
    "redis://me:12,a:1,SECRET=SECRET@db1",
    "unix://:SECRET@/r.sock?password=SECRET2",
    "db1:6379,password=SECRET,SECRET",
    "db1:6379,SECRET==",
    "db1,password=SECRET",
    "db1:6379:SECRET",
    "password:SECRET",
    "redis://:SECRET@db1,redis://:SECRET@db1",
};

START_TEST(no_password_reaches_a_message)
{
    ck_assert_status(redlock_config_set(config, "nodes", with_secrets[_i]), REDLOCK_INVALID);
    ck_assert_ptr_null(strcasestr(redlock_last_error(), "secret"));
    ck_assert_status(load(with_secrets[_i]), REDLOCK_INVALID);
    ck_assert_ptr_null(strcasestr(redlock_last_error(), "secret"));
}
END_TEST

START_TEST(a_password_cut_in_two_gets_the_way_out)
{
    ck_assert_status(redlock_config_set(config, "nodes", "redis://:a,b@db1"), REDLOCK_INVALID);
    ck_assert_error_says("a comma as %2C");
}
END_TEST

START_TEST(a_list_has_at_most_31_nodes)
{
    const char *list = "";
    for (int port = 1; port <= 31; port++) {
        list = format("%s a:%d", list, port);
    }
    ck_assert_ok(redlock_config_set(config, "nodes", list));
    ck_assert_uint_eq(config->nodes.count, 31);
    ck_assert_status(redlock_config_set(config, "nodes", format("%s a:32", list)), REDLOCK_INVALID);
    ck_assert_error_says("at most 31");
}
END_TEST

static const struct {
    const char *before;
    const char *filler;
    size_t most;
    const char *after;
    const char *cause;
} lengths[] = {
    {"", "h", 253, ":1", "253 bytes"},
    {"/", "p", 106, "", "107 bytes"},
    {"a:1", " ", 65533, "", "65536 bytes"},
};

START_TEST(each_length_is_accepted_up_to_its_limit)
{
    const char *longest =
        format("%s%s", lengths[_i].before, repeated(lengths[_i].filler, lengths[_i].most));
    ck_assert_ok(redlock_config_set(config, "nodes", format("%s%s", longest, lengths[_i].after)));
    const char *beyond = format("%s%s%s", longest, lengths[_i].filler, lengths[_i].after);
    ck_assert_status(redlock_config_set(config, "nodes", beyond), REDLOCK_INVALID);
    ck_assert_error_says(lengths[_i].cause);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = config_suite("node lists");
    suite_add_loop(suite, every_form_of_node_is_read, 0, COUNT_OF(forms));
    suite_add_loop(suite, a_bad_list_is_refused_with_its_cause_and_changes_nothing, 0,
                   COUNT_OF(faults));
    suite_add_loop(suite, no_password_reaches_a_message, 0, COUNT_OF(with_secrets));
    suite_add(suite, a_password_cut_in_two_gets_the_way_out);
    suite_add(suite, a_list_has_at_most_31_nodes);
    suite_add_loop(suite, each_length_is_accepted_up_to_its_limit, 0, COUNT_OF(lengths));
    return suite;
}
