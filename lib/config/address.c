/* address.c: one node, in any of its written forms. */

#include "config/address.h"

#include <arpa/inet.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>

#include "base/text.h"
#include "config/ascii.h"
#include "config/copy.h"

enum { DEFAULT_PORT = 6379 };

#define HOST_CHARACTERS LETTERS DIGITS "-._"
#define BAD_ESCAPE "a % must start an escape from %01 to %FF; write % itself as %25"

/* Ends `text` at its first `mark`, and returns what followed that, or NULL. */
static char *cut(char *text, char mark)
{
    char *at = strchr(text, mark);
    if (at == NULL) {
        return NULL;
    }
    *at = '\0';
    return at + 1;
}

/* Returns -1 unless `text` is a number from 0 to `max`. */
static int number(const char *text, int max)
{
    const long long value =
        *text != '\0' && consists_of(text, DIGITS) ? strtoll(text, NULL, 10) : -1;
    return value <= max ? (int)value : -1;
}

static bool percent_decode(char *text)
{
    char *to = text;
    for (const char *from = text; *from != '\0'; from++) {
        if (*from != '%') {
            *to++ = *from;
            continue;
        }
        char hex[3] = "";
        strncat(hex, from + 1, 2);
        const long byte = strspn(hex, DIGITS "abcdefABCDEF") == 2 ? strtol(hex, NULL, 16) : 0;
        if (byte == 0) {
            return false;
        }
        *to++ = (char)byte;
        from += 2;
    }
    *to = '\0';
    return true;
}

static const char *parse_database(const char *text, struct address *out)
{
    out->database = number(text, INT_MAX);
    return out->database < 0 ? "the database must be a number, with nothing after it" : NULL;
}

static const char *parse_path(char *path, struct address *out)
{
    const size_t size = strlen(path);
    if (path[0] != '/' || path[1] == '/' || path[1] == '*' || path[size - 1] == '/') {
        return "a socket is written /path/to/socket or unix:///path/to/socket";
    }
    if (size >= sizeof((struct sockaddr_un){0}.sun_path)) {
        return "a socket's path may be at most 107 bytes";
    }
    out->transport = TRANSPORT_UNIX;
    out->host = path;
    redlock__text_escape(out->label, sizeof out->label, path, size);
    return NULL;
}

static const char *parse_unix_url(char *path, struct address *out)
{
    const char *query = cut(path, '?');
    if (query != NULL && !is_word(query, strlen("db="), "db=")) {
        return "a socket's only option is ?db=N";
    }
    const char *problem = query != NULL ? parse_database(query + strlen("db="), out) : NULL;
    if (problem != NULL) {
        return problem;
    }
    return percent_decode(path) ? parse_path(path, out) : BAD_ESCAPE;
}

/* `host` is what stood in brackets. A URL writes the % before a zone as %25. */
static const char *check_ipv6(char *host, bool in_url)
{
    char *zone = cut(host, '%');
    struct in6_addr binary;
    if (inet_pton(AF_INET6, host, &binary) != 1) {
        return "brackets must hold an IPv6 address, as in [::1]:6379";
    }
    if (zone == NULL) {
        return NULL;
    }
    zone[-1] = '%';
    if (in_url && starts_with(zone, "25")) {
        memmove(zone, zone + 2, strlen(zone + 2) + 1);
    }
    const bool named = *zone != '\0' && strlen(zone) < IF_NAMESIZE;
    return named && consists_of(zone, HOST_CHARACTERS) ? NULL : "the IPv6 zone is not an interface";
}

static const char *check_name(char *host)
{
    struct in_addr binary;
    if (*host == '\0') {
        return "the host is missing";
    }
    if (!consists_of(host, HOST_CHARACTERS) || is_one_of(*host, "-.") ||
        strstr(host, "..") != NULL) {
        return "a host name is made of ASCII letters, digits, - and _, with single dots between";
    }
    if (strlen(host) > HOST_MAX) {
        return "a host name may be at most 253 bytes";
    }
    /* The resolver would take the 12 of "12:30" for 0.0.0.12, and 010 for 8. */
    if (consists_of(host, DIGITS ".") && inet_pton(AF_INET, host, &binary) != 1) {
        return "a numeric host is four numbers from 0 to 255, without leading zeros";
    }
    for (; *host != '\0'; host++) {
        *host = ascii_lower(*host);
    }
    return NULL;
}

static const char *parse_host_and_port(char *text, bool in_url, struct address *out)
{
    const bool bracketed = *text == '[';
    const char *port = NULL;
    if (bracketed) {
        const char *after = cut(text, ']');
        if (after == NULL || (*after != '\0' && *after != ':')) {
            return "an IPv6 node is written [::1]:6379";
        }
        port = *after == ':' ? after + 1 : NULL;
    } else {
        port = cut(text, ':');
        if (port != NULL && strchr(port, ':') != NULL) {
            return "it has too many colons: write host:port, or [::1]:port for IPv6";
        }
    }
    if (port == NULL && !in_url) {
        return "it has no port: write host:port, such as localhost:6379, or a redis:// URL";
    }
    out->host = text + bracketed;
    const char *problem = bracketed ? check_ipv6(out->host, in_url) : check_name(out->host);
    if (problem != NULL) {
        return problem;
    }
    const int port_number = port != NULL ? number(port, UINT16_MAX) : DEFAULT_PORT;
    if (port_number < 1) {
        return "the port must be a number from 1 to 65535";
    }
    out->port = (uint16_t)port_number;
    snprintf(out->label, sizeof out->label, bracketed ? "[%s]:%d" : "%s:%d", out->host,
             port_number);
    return NULL;
}

static const char *parse_credentials(char *username, struct address *out)
{
    char *password = cut(username, ':');
    if (password == NULL) {
        /* Some clients read a lone word as the user, and some as the password. */
        return "credentials are written user:password@ or :password@";
    }
    if (!percent_decode(username) || !percent_decode(password)) {
        return BAD_ESCAPE;
    }
    out->username = *username != '\0' ? username : NULL;
    out->password = *password != '\0' ? password : NULL;
    return NULL;
}

static const char *parse_tcp_url(char *text, struct address *out)
{
    /* The last @, so that a password's unescaped @, /, ? or # is not read as a host. */
    char *at = strrchr(text, '@');
    const char *problem = NULL;
    if (at != NULL) {
        *at = '\0';
        problem = parse_credentials(text, out);
        text = at + 1;
    }
    if (problem != NULL) {
        return problem;
    }
    if (strpbrk(text, "?#") != NULL) {
        return "a URL takes nothing after ? or #: write redis://user:password@host:port/db";
    }
    const char *database = cut(text, '/');
    problem = parse_host_and_port(text, true, out);
    return problem == NULL && database != NULL && *database != '\0' ? parse_database(database, out)
                                                                    : problem;
}

static const char *parse_url(char *text, size_t scheme_size, struct address *out)
{
    static const struct {
        const char *name;
        enum transport transport;
    } schemes[] = {
        {"redis", TRANSPORT_TCP},   {"rediss", TRANSPORT_TLS}, {"valkey", TRANSPORT_TCP},
        {"valkeys", TRANSPORT_TLS}, {"unix", TRANSPORT_UNIX},
    };
    char *rest = text + scheme_size + strlen("://");
    for (size_t i = 0; i < sizeof schemes / sizeof *schemes; i++) {
        if (is_word(text, scheme_size, schemes[i].name)) {
            out->transport = schemes[i].transport;
            return out->transport == TRANSPORT_UNIX ? parse_unix_url(rest, out)
                                                    : parse_tcp_url(rest, out);
        }
    }
    return "the scheme must be redis://, rediss://, valkey://, valkeys:// or unix://";
}

const char *redlock__address_parse(char *text, struct address *out)
{
    *out = (struct address){.transport = TRANSPORT_TCP};
    const char *scheme_end = strstr(text, "://");
    if (scheme_end != NULL) {
        return parse_url(text, (size_t)(scheme_end - text), out);
    }
    if (*text == '/') {
        return strchr(text, '?') != NULL ? "a socket with a database is written unix:///path?db=N"
                                         : parse_path(text, out);
    }
    if (strpbrk(text, "@/") != NULL) {
        return "credentials and a database need a URL: redis://user:password@host:port/db";
    }
    out->plain_by_default = true;
    return parse_host_and_port(text, false, out);
}

#define STRINGS_OF(address)                                                                        \
    {                                                                                              \
        &(address)->host, &(address)->username, &(address)->password, &(address)->password_file,   \
            &(address)->tls_ca, &(address)->tls_cert, &(address)->tls_key,                         \
            &(address)->tls_server_name                                                            \
    }

bool redlock__address_copy(struct address *to, const struct address *from)
{
    *to = *from;
    char **const strings[] = STRINGS_OF(to);
    bool copied = true;
    /* To the end even after a failure: no string may stay shared with the original. */
    for (size_t i = 0; i < sizeof strings / sizeof *strings; i++) {
        copied = redlock__copy_text(strings[i], *strings[i]) && copied;
    }
    if (!copied) {
        redlock__address_clear(to);
    }
    return copied;
}

void redlock__address_clear(struct address *address)
{
    char **const strings[] = STRINGS_OF(address);
    for (size_t i = 0; i < sizeof strings / sizeof *strings; i++) {
        free(*strings[i]);
        *strings[i] = NULL;
    }
}
