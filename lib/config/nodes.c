/* nodes.c: the list of nodes, whose length decides the quorum. */

#include "config/nodes.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"
#include "config/address.h"
#include "config/ascii.h"

#define SEPARATORS ",;" BLANKS

static redlock_status append(struct node_list *list, const struct address *node)
{
    struct address *items = realloc(list->items, (list->count + 1) * sizeof *items);
    if (items == NULL) {
        return FAIL_NO_MEMORY();
    }
    list->items = items;
    if (!redlock__address_copy(&items[list->count], node)) {
        return FAIL_NO_MEMORY();
    }
    list->count++;
    return REDLOCK_OK;
}

/* Another database or scheme is still the same server, and must not vote twice. */
static bool is_same_server(const struct address *a, const struct address *b)
{
    struct in6_addr first;
    struct in6_addr second;
    if (inet_pton(AF_INET6, a->host, &first) == 1 && inet_pton(AF_INET6, b->host, &second) == 1) {
        return a->port == b->port && IN6_ARE_ADDR_EQUAL(&first, &second);
    }
    return a->port == b->port && strcmp(a->host, b->host) == 0;
}

static bool has_non_ascii(const char *text)
{
    while (*text != '\0' && (unsigned char)*text <= 0x7f) {
        text++;
    }
    return *text != '\0';
}

/* Sets a message that does not yet say which entry is meant. */
static redlock_status add_entry(struct node_list *list, char *entry, bool follows_url)
{
    if (follows_url && *entry == '/' && strchr(entry, '@') != NULL) {
        return FAIL(REDLOCK_INVALID, "after a URL, a socket whose path has an @ is written "
                                     "unix:///path");
    }
    const char *credentials_end = strrchr(entry, '@');
    const bool foreign = has_non_ascii(credentials_end != NULL ? credentials_end : entry);
    struct address node;
    const char *problem = redlock__address_parse(entry, &node);
    if (problem != NULL) {
        return FAIL(REDLOCK_INVALID, "%s%s", problem,
                    foreign ? "; it holds a character that is not ASCII, perhaps a no-break "
                              "space or a curly quote"
                            : "");
    }
    for (size_t i = 0; i < list->count; i++) {
        if (is_same_server(&list->items[i], &node)) {
            return FAIL(REDLOCK_INVALID,
                        "it is a duplicate of node %zu; no server may be "
                        "listed twice",
                        i + 1);
        }
    }
    if (list->count == NODES_MAX) {
        return FAIL(REDLOCK_INVALID, "too many nodes: at most %d may be listed", NODES_MAX);
    }
    return append(list, &node);
}

/* Any piece of a list that has URLs or options in it may be a piece of a password. */
static bool is_quotable(const char *text, const char *entry, size_t size)
{
    const char *colon = memrchr(entry, ':', size);
    return consists_of(text, LETTERS DIGITS "-._:[]" QUOTES SEPARATORS) &&
           (colon == NULL || (colon + 1 + strspn(colon + 1, DIGITS) == entry + size &&
                              (*entry == '[' || colon == strchr(entry, ':'))));
}

/* Says in the message which entry it is about: the `size` bytes at `entry`, within `text`. */
static redlock_status blame(size_t number, const char *text, const char *entry, size_t size,
                            bool may_quote)
{
    char shown[80] = "";
    if (may_quote && is_quotable(text, entry, size)) {
        char escaped[64];
        snprintf(shown, sizeof shown, " (\"%s\")",
                 redlock__text_escape(escaped, sizeof escaped, entry, size));
    }
    const bool maybe_cut = strstr(text, "://") != NULL && strchr(entry, '@') != NULL;
    return FAIL(REDLOCK_INVALID, "node %zu%s: %s%s", number, shown, redlock_last_error(),
                maybe_cut ? " (in a password, write a comma as %2C, a semicolon as %3B and a "
                            "space as %20)"
                          : "");
}

/* Quotes may stand around one entry or several. `open` is the quote that awaits its pair. */
static void unquote(const char **entry, size_t *size, char *open)
{
    if (*open == '\0' && is_one_of(**entry, QUOTES)) {
        *open = *(*entry)++;
        --*size;
    }
    if (*size > 0 && (*entry)[*size - 1] == *open) {
        *open = '\0';
        --*size;
    }
}

redlock_status redlock__nodes_add(struct node_list *list, const char *text, bool may_quote)
{
    if (strnlen(text, LIST_MAX + 1) > LIST_MAX) {
        return FAIL(REDLOCK_INVALID, "the node list is longer than %d bytes", LIST_MAX);
    }
    const char *first_url = strstr(text, "://");
    char open_quote = '\0';
    const char *next = text + strspn(text, SEPARATORS);
    while (*next != '\0') {
        const char *entry = next;
        size_t size = strcspn(entry, SEPARATORS);
        next += size + strspn(entry + size, SEPARATORS);
        unquote(&entry, &size, &open_quote);
        if (size == 0) {
            continue;
        }
        char *scratch = strndup(entry, size);
        if (scratch == NULL) {
            return FAIL_NO_MEMORY();
        }
        const redlock_status status =
            add_entry(list, scratch, first_url != NULL && first_url < entry);
        free(scratch);
        if (status != REDLOCK_OK) {
            return status == REDLOCK_INVALID ? blame(list->count + 1, text, entry, size, may_quote)
                                             : status;
        }
    }
    return open_quote == '\0' ? REDLOCK_OK
                              : FAIL(REDLOCK_INVALID, "a quote in the node list is not closed");
}

redlock_status redlock__nodes_replace(struct node_list *list, const char *text)
{
    struct node_list fresh = {0};
    redlock_status status = redlock__nodes_add(&fresh, text, true);
    if (status == REDLOCK_OK && fresh.count == 0) {
        status = FAIL(REDLOCK_INVALID, "the node list is empty: give nodes such as "
                                       "db1:6379,db2:6379,db3:6379");
    }
    if (status != REDLOCK_OK) {
        redlock__nodes_clear(&fresh);
        return status;
    }
    redlock__nodes_clear(list);
    *list = fresh;
    return REDLOCK_OK;
}

redlock_status redlock__nodes_copy(struct node_list *to, const struct node_list *from)
{
    redlock_status status = REDLOCK_OK;
    for (size_t i = 0; i < from->count && status == REDLOCK_OK; i++) {
        status = append(to, &from->items[i]);
    }
    return status;
}

void redlock__nodes_clear(struct node_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        redlock__address_clear(&list->items[i]);
    }
    free(list->items);
    *list = (struct node_list){0};
}
