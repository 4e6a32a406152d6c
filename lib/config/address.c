/* address.c: one node, in any of its written forms. */

#include "config/address.h"

#include <arpa/inet.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/un.h>

#include "base/text.h"
#include "config/ascii.h"

#define DEFAULT_PORT "6379"
#define HOST_CHARACTERS LETTERS DIGITS "-._"

bool redlock__address_unescape(char *text)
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
    out->database = number_up_to(text, INT_MAX);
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

/* `host` is what stood in brackets. A URL writes the % before a zone as %25. */
static const char *check_ipv6(char *host, bool in_url)
{
    char *zone = cut_at(host, '%');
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

static const char *check_name(const char *host)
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
    return NULL;
}

bool redlock__address_is_host(const char *text)
{
    struct in6_addr binary;
    return check_name(text) == NULL || inet_pton(AF_INET6, text, &binary) == 1;
}

static const char *parse_host_and_port(char *text, bool in_url, struct address *out)
{
    const bool bracketed = *text == '[';
    const char *port = NULL;
    if (bracketed) {
        const char *after = cut_at(text, ']');
        if (after == NULL || (*after != '\0' && *after != ':')) {
            return "an IPv6 node is written [::1]:6379";
        }
        port = *after == ':' ? after + 1 : NULL;
    } else {
        port = cut_at(text, ':');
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
    for (char *letter = out->host; !bracketed && *letter != '\0'; letter++) {
        *letter = ascii_lower(*letter);
    }
    port = port != NULL ? port : DEFAULT_PORT;
    const int port_number = number_up_to(port, UINT16_MAX);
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
    char *password = cut_at(username, ':');
    if (password == NULL) {
        /* Some clients read a lone word as the user, and some as the password. */
        return "credentials are written user:password@ or :password@";
    }
    if (!redlock__address_unescape(username) || !redlock__address_unescape(password)) {
        return BAD_ESCAPE;
    }
    out->username = *username != '\0' ? username : NULL;
    out->password = *password != '\0' ? password : NULL;
    return NULL;
}

/* Symfony puts the database behind the path: redis:///run/redis.sock/2. */
static const char *parse_redis_socket(char *path, struct address *out)
{
    char *last = strrchr(path, '/');
    if (out->transport == TRANSPORT_TLS || (last == path && consists_of(last + 1, DIGITS))) {
        return "the host is missing";
    }
    const char *problem = NULL;
    if (last[1] != '\0' && consists_of(last + 1, DIGITS)) {
        *last = '\0';
        problem = parse_database(last + 1, out);
    }
    return problem != NULL ? problem : parse_path(path, out);
}

/* `text` is what a URL has between its credentials and its query. */
static const char *parse_location(char *text, struct address *out)
{
    if (out->transport == TRANSPORT_UNIX || *text == '/') {
        if (!redlock__address_unescape(text)) {
            return BAD_ESCAPE;
        }
        return out->transport == TRANSPORT_UNIX ? parse_path(text, out)
                                                : parse_redis_socket(text, out);
    }
    const char *database = cut_at(text, '/');
    const char *problem = parse_host_and_port(text, true, out);
    return problem == NULL && database != NULL && *database != '\0' ? parse_database(database, out)
                                                                    : problem;
}

/* Whether `text` has the shape host[:port][/database]?name= or /path?name=. */
static bool is_location_with_query(const char *text)
{
    if (*text == '/') {
        text += strcspn(text, "?@:");
    } else {
        const char *host = text;
        text += *text == '[' ? strcspn(text, "]@") : strspn(text, HOST_CHARACTERS);
        text += *host == '[' && *text == ']';
        if (text == host) {
            return false;
        }
        text += *text == ':' ? 1 + strspn(text + 1, DIGITS) : 0;
        text += *text == '/' ? 1 + strspn(text + 1, DIGITS) : 0;
    }
    return *text == '?' && starts_with_option(text + 1);
}

/* Returns the @ that ends the credentials, or NULL. As in RFC 3986, an @ in a query does
 * not. But people leave @, /, ? and # in passwords unescaped, so a query is
 * one only if a host or a path stands before it and an option in it. */
static char *find_credentials_end(char *text, enum transport transport)
{
    if (transport == TRANSPORT_UNIX) {
        return *text != '/' ? strstr(text, "@/") : NULL;
    }
    char *end = NULL;
    for (char *at = strchr(text, '@'); at != NULL && !is_location_with_query(text);
         at = strchr(text, '@')) {
        end = at;
        text = at + 1;
    }
    return end;
}

/* `text` is what follows the scheme. */
static const char *parse_url(char *text, struct address *out, char **query)
{
    char *at = find_credentials_end(text, out->transport);
    if (at != NULL) {
        *at = '\0';
        const char *problem = parse_credentials(text, out);
        if (problem != NULL) {
            return problem;
        }
        text = at + 1;
    }
    *query = cut_at(text, '?');
    if ((*query != NULL && strchr(*query, '#') != NULL) ||
        (out->transport != TRANSPORT_UNIX && strchr(text, '#') != NULL)) {
        return "a URL takes nothing after #; write # itself as %23";
    }
    return parse_location(text, out);
}

/* Returns the length of the scheme that starts `text`, with its slashes, or 0. */
static size_t parse_scheme(const char *text, struct address *out)
{
    static const struct {
        const char *start;
        enum transport transport;
    } schemes[] = {
        {"redis://", TRANSPORT_TCP},         {"valkey://", TRANSPORT_TCP},
        {"tcp://", TRANSPORT_TCP},           {"rediss://", TRANSPORT_TLS},
        {"valkeys://", TRANSPORT_TLS},       {"tls://", TRANSPORT_TLS},
        {"unix://", TRANSPORT_UNIX},         {"redis+unix://", TRANSPORT_UNIX},
        {"valkey+unix://", TRANSPORT_UNIX},  {"redis+socket://", TRANSPORT_UNIX},
        {"redis-socket://", TRANSPORT_UNIX}, {"socket://", TRANSPORT_UNIX},
    };
    for (size_t i = 0; i < sizeof schemes / sizeof *schemes; i++) {
        const size_t size = strlen(schemes[i].start);
        if (is_word(text, size, schemes[i].start)) {
            out->transport = schemes[i].transport;
            return size;
        }
    }
    /* With its slash, since "unix:6379" is a host and a port. */
    if (is_word(text, strlen("unix:/"), "unix:/")) {
        out->transport = TRANSPORT_UNIX;
        return strlen("unix:");
    }
    return 0;
}

const char *redlock__address_parse(char *text, struct address *out, char **query)
{
    *out = (struct address){.transport = TRANSPORT_TCP, .database = DATABASE_UNSET};
    *query = NULL;
    const size_t scheme_size = parse_scheme(text, out);
    if (scheme_size > 0) {
        return parse_url(text + scheme_size, out, query);
    }
    if (strstr(text, "://") != NULL) {
        return "the scheme must be redis://, rediss://, valkey://, valkeys:// or unix://; "
               "sentinels and clusters cannot be nodes";
    }
    if (*text == '/') {
        *query = cut_at(text, '?');
        return parse_path(text, out);
    }
    if (strpbrk(text, "@/?{") != NULL) {
        return "a node is host:port, redis://user:password@host:port/db or /path/to/socket";
    }
    out->plain_by_default = true;
    return parse_host_and_port(text, false, out);
}
