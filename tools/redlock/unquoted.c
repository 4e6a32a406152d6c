/* unquoted.c: telling the rest of an unquoted node list from a lock's name. */

#include "unquoted.h"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { NO_PORT = -1, DEFAULT_PORT = 6379 };

struct address {
    char host[256];
    long port;
};

static bool matches(const char *pattern, const char *word)
{
    return fnmatch(pattern, word, FNM_CASEFOLD) == 0;
}

bool is_node_url(const char *word)
{
    return matches("redis*://*", word) || matches("valkey*://*", word) || matches("unix:/*", word);
}

/* Splits what stands before the first of `ends`. */
static struct address split(const char *text, const char *ends)
{
    struct address address = {.port = NO_PORT};
    snprintf(address.host, sizeof address.host, "%.*s", (int)strcspn(text, ends), text);
    char *colon = strrchr(address.host, ':');
    if (colon != NULL && colon[1] != '\0' && colon[1 + strspn(colon + 1, "0123456789")] == '\0') {
        address.port = strtol(colon + 1, NULL, 10);
        *colon = '\0';
    }
    return address;
}

static struct address last_address(const char *list)
{
    const char *start = list;
    for (const char *at = list; *at != '\0'; at++) {
        if (strchr(", \t\n@", *at) != NULL && at[1] != '\0') {
            start = at + 1;
        } else if (strncmp(at, "://", 3) == 0) {
            start = at + 3;
        }
    }
    return split(start, ", \t\n/?");
}

static bool is_numeric(const char *host)
{
    struct in_addr ignored;
    return inet_pton(AF_INET, host, &ignored) == 1 || matches("\\[*:*]", host);
}

bool looks_like_node(const char *list, const char *word)
{
    if (word[0] == '/') { /* flock(1)'s users name their locks by paths */
        struct stat file;
        return matches("*.sock", word) || (stat(word, &file) == 0 && S_ISSOCK(file.st_mode));
    }
    if (is_node_url(word) || matches("*:*@*", word)) {
        return true;
    }
    const struct address before = last_address(list);
    const struct address next = split(word, ",");
    if (next.port == NO_PORT) {
        return before.port == NO_PORT && is_numeric(before.host) && is_numeric(next.host);
    }
    return is_numeric(next.host) || strcasecmp(next.host, before.host) == 0 ||
           matches("*,", list) ||
           next.port == (before.port != NO_PORT ? before.port : DEFAULT_PORT);
}
