/* nodes.c: the list of nodes, whose length decides the quorum. */

#include "config/nodes.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"
#include "config/address.h"
#include "config/ascii.h"
#include "config/copy.h"
#include "config/invisible.h"
#include "config/options.h"

#define SEPARATORS ",;" BLANKS

/* ---- Words, without the quotes, brackets and dashes that shells, JSON and YAML put around them.
 * These count only at a word's ends, so a password may contain them. ---- */

struct word {
    const char *text; /* not terminated */
    size_t size;
    bool joined;  /* only a comma and spaces part it from the word before */
    bool in_json; /* it stands in double quotes within brackets */
};

static bool awaits(const struct scanner *scanner, char mark)
{
    return memchr(scanner->awaited, mark, scanner->depth) != NULL;
}

static bool is_innermost(const struct scanner *scanner, char mark)
{
    return scanner->depth > 0 && scanner->awaited[scanner->depth - 1] == mark;
}

/* Tells the bracket of "[::1]:6379" from that of "[db1:6379]". */
static bool opens_a_list(const char *text)
{
    if (*text++ != '[') {
        return false;
    }
    const size_t size = strcspn(text, "[]/" QUOTES SEPARATORS);
    return memchr(text, ':', size) == memrchr(text, ':', size) && !starts_with(text + size, "]:");
}

static void strip_opening_marks(struct scanner *scanner, struct word *word)
{
    while (word->size > 0 && scanner->depth < sizeof scanner->awaited) {
        const char first = *word->text;
        const bool opens_quote = is_one_of(first, QUOTES) && !is_innermost(scanner, first);
        if (!opens_quote && !opens_a_list(word->text)) {
            return;
        }
        scanner->awaited[scanner->depth++] = (char)(opens_quote ? first : ']');
        word->text++;
        word->size--;
        word->joined = false;
    }
}

/* Whether the word's last `count` characters close that many of the open marks. */
static bool closes(const struct scanner *scanner, const struct word *word, size_t count)
{
    if (count > word->size) {
        return false;
    }
    const size_t kept = word->size - count;
    for (size_t i = 0; i < count; i++) {
        if (word->text[kept + i] != scanner->awaited[scanner->depth - 1 - i]) {
            return false;
        }
    }
    /* The bracket that ends "redis://[::1]" is the address's own. */
    const char *own = memrchr(word->text, '[', kept);
    return word->text[kept] != ']' || own == NULL ||
           memchr(own, ']', (size_t)(word->text + kept - own)) != NULL;
}

static void strip_closing_marks(struct scanner *scanner, struct word *word)
{
    size_t count = scanner->depth;
    while (count > 0 && !closes(scanner, word, count)) {
        count--;
    }
    scanner->depth -= count;
    word->size -= count;
    scanner->after_word = count == 0 && word->size > 0;
}

/* YAML starts an item with "-", and a document with "---". */
static bool is_yaml_mark(const struct word *word)
{
    return is_word(word->text, word->size, "-") || is_word(word->text, word->size, "---");
}

/* Returns false at the end of the text. */
static bool next_word(struct scanner *scanner, struct word *word)
{
    do {
        const char *gap = scanner->next;
        const size_t gap_size = strspn(gap, SEPARATORS);
        const bool starts_line = scanner->at_line_start || memchr(gap, '\n', gap_size) != NULL;
        *word = (struct word){
            .text = gap + gap_size,
            .size = strcspn(gap + gap_size, SEPARATORS),
            .joined = scanner->after_word && strspn(gap, ", \t") == gap_size &&
                      memchr(gap, ',', gap_size) != NULL,
        };
        scanner->next = word->text + word->size;
        scanner->at_line_start = false;
        if (word->size == 0) {
            return false;
        }
        if (starts_line && is_yaml_mark(word)) {
            word->size = 0;
        }
        strip_opening_marks(scanner, word);
        word->in_json = awaits(scanner, ']') && is_innermost(scanner, '"');
        strip_closing_marks(scanner, word);
    } while (word->size == 0);
    return true;
}

/* ---- Nodes ---- */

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

static redlock_status add_node(struct node_list *list, const struct address *node)
{
    for (size_t i = 0; i < list->count; i++) {
        if (is_same_server(&list->items[i], node)) {
            return FAIL(REDLOCK_INVALID,
                        "it is a duplicate of node %zu; no server may be listed twice", i + 1);
        }
    }
    if (list->count == NODES_MAX) {
        return FAIL(REDLOCK_INVALID, "too many nodes: at most %d may be listed", NODES_MAX);
    }
    return append(list, node);
}

/* One node as it is written. Both parts point into the list's text. */
struct entry {
    struct word address;
    struct word options; /* of a connection string; empty for any other entry */
    bool after_url;      /* some entry before it is a URL, whose password it may be part of */
};

static bool is_host_and_port(const struct word *word)
{
    return memchr(word->text, '/', word->size) == NULL && !starts_with_option(word->text);
}

/* In a connection string, "a:1,b:2,password=x,ssl=true", the options are for every host before
 * them. `ahead` stands behind one of the hosts. */
static struct word find_options(struct scanner ahead)
{
    struct word word;
    bool joined = false;
    do {
        joined = next_word(&ahead, &word) && word.joined;
    } while (joined && is_host_and_port(&word));
    struct word options = {.text = word.text, .in_json = word.in_json};
    while (joined && starts_with_option(word.text)) {
        options.size = (size_t)(word.text + word.size - options.text);
        joined = next_word(&ahead, &word) && word.joined;
    }
    return options;
}

/* The caller frees *out, even after a failure. Some writers of JSON escape every slash. */
static redlock_status copy_word(const struct word *word, char **out)
{
    *out = strndup(word->text, word->size);
    if (*out == NULL) {
        return FAIL_NO_MEMORY();
    }
    char *to = *out;
    for (const char *from = *out; *from != '\0'; from++) {
        if (word->in_json && *from == '\\' && *++from != '/') {
            return FAIL(REDLOCK_INVALID, "of JSON's escapes only \\/ is read: write the character "
                                         "itself, or in a URL its %%NN");
        }
        *to++ = *from;
    }
    *to = '\0';
    return REDLOCK_OK;
}

/* Whether an @ that may end a URL's password comes at or after `text`. */
static bool precedes_an_at_sign(const char *text)
{
    const char *at = strchr(text, '@');
    return at != NULL && memmem(text, (size_t)(at - text), "://", strlen("://")) == NULL;
}

static redlock_status parse_address(const struct entry *entry, char *text, struct address *node)
{
    const char *at = strrchr(text, '@');
    if (entry->after_url && *text == '/' && at != NULL) {
        return FAIL(REDLOCK_INVALID,
                    "after a URL, a socket whose path has an @ is written unix:///path");
    }
    const bool mistyped = redlock__invisible_is_mistyped(text);
    char *query = NULL;
    const char *problem = redlock__address_parse(text, node, &query);
    if (problem != NULL) {
        return FAIL(REDLOCK_INVALID, "%s", mistyped ? "it " MISTYPED : problem);
    }
    return query == NULL
               ? REDLOCK_OK
               : redlock__options_apply(node, query, OPTIONS_QUERY,
                                        !precedes_an_at_sign(entry->address.text + (query - text)));
}

/* Sets a message that does not yet say which entry is meant. */
static redlock_status add_entry(struct node_list *list, const struct entry *entry)
{
    char *address = NULL;
    char *options = NULL;
    struct address node;
    redlock_status status = copy_word(&entry->address, &address);
    if (status == REDLOCK_OK) {
        status = copy_word(&entry->options, &options);
    }
    if (status == REDLOCK_OK) {
        status = parse_address(entry, address, &node);
    }
    if (status == REDLOCK_OK) {
        const bool may_name = !entry->after_url || !precedes_an_at_sign(entry->options.text);
        status = redlock__options_apply(&node, options, OPTIONS_COMMA_LIST, may_name);
    }
    if (status == REDLOCK_OK) {
        node.database = node.database != DATABASE_UNSET ? node.database : 0;
        status = add_node(list, &node);
    }
    free(address);
    free(options);
    return status;
}

/* Any piece of a list that has URLs or options in it may be a piece of a password. */
static bool is_quotable(const char *text, const char *entry, size_t size)
{
    const char *colon = memrchr(entry, ':', size);
    return consists_of(text, LETTERS DIGITS "-._:[]" QUOTES SEPARATORS) &&
           (colon == NULL || (colon + 1 + strspn(colon + 1, DIGITS) == entry + size &&
                              (*entry == '[' || colon == strchr(entry, ':'))));
}

/* Says in the message which entry it is about: the `word` within `text`. */
static redlock_status blame(size_t number, const char *text, const struct word *word,
                            bool may_quote)
{
    char shown[80] = "";
    if (may_quote && is_quotable(text, word->text, word->size)) {
        char escaped[64];
        snprintf(shown, sizeof shown, " (\"%s\")",
                 redlock__text_escape(escaped, sizeof escaped, word->text, word->size));
    }
    /* A separator or a ? ends a URL's address, even in the middle of its password. */
    const bool is_cut = strstr(text, "://") != NULL &&
                        precedes_an_at_sign(word->text + strcspn(word->text, "?" SEPARATORS));
    return FAIL(REDLOCK_INVALID, "node %zu%s: %s%s", number, shown, redlock_last_error(),
                is_cut ? " (in a password, write a comma as %2C, a semicolon as %3B, a space as "
                         "%20 and ? as %3F)"
                       : "");
}

/* Adds the node that starts with entry->address, and leaves its options in the entry, which
 * comes with those of the node before. */
static redlock_status read_entry(struct node_list *list, const struct scanner *scanner,
                                 struct entry *entry)
{
    if (starts_with_option(entry->address.text)) {
        return FAIL(REDLOCK_INVALID, "name=value is an option, not a node: it follows host:port "
                                     "and a comma, or a URL and a ?");
    }
    const bool is_host = is_host_and_port(&entry->address);
    const bool after_options = entry->address.joined && entry->options.size > 0;
    entry->options = is_host ? find_options(*scanner) : (struct word){.text = ""};
    if (is_host && after_options && entry->options.size == 0) {
        return FAIL(
            REDLOCK_INVALID,
            "it is not clear whether the options before it are also for it: put it before them, "
            "or after a semicolon; a password with a comma needs a URL");
    }
    return add_entry(list, entry);
}

redlock_status redlock__nodes_add(struct node_list *list, struct scanner *scanner, const char *text,
                                  bool may_quote)
{
    if (strnlen(text, LIST_MAX + 1) > LIST_MAX) {
        return FAIL(REDLOCK_INVALID, "the node list is longer than %d bytes", LIST_MAX);
    }
    const char *first_url = strstr(text, "://");
    struct entry entry = {0};
    const struct word *word = &entry.address;
    scanner->next = text;
    scanner->at_line_start = true;
    scanner->after_word = false;
    while (next_word(scanner, &entry.address)) {
        const struct word *options = &entry.options;
        if (options->size > 0 && word->text >= options->text &&
            word->text < options->text + options->size) {
            continue; /* the hosts before it have taken it */
        }
        entry.after_url = first_url != NULL && first_url < word->text;
        const redlock_status status = read_entry(list, scanner, &entry);
        if (status != REDLOCK_OK) {
            return status == REDLOCK_INVALID ? blame(list->count + 1, text, word, may_quote)
                                             : status;
        }
    }
    return awaits(scanner, '"') || awaits(scanner, '\'')
               ? FAIL(REDLOCK_INVALID, "a quote in the node list is not closed")
               : REDLOCK_OK;
}

redlock_status redlock__nodes_finish(const struct scanner *scanner)
{
    return awaits(scanner, ']')
               ? FAIL(REDLOCK_INVALID,
                      "a [ in the node list is not closed, so nodes may be missing")
               : REDLOCK_OK;
}

redlock_status redlock__nodes_replace(struct node_list *list, const char *text)
{
    struct node_list fresh = {0};
    struct scanner scanner = {0};
    redlock_status status = redlock__nodes_add(&fresh, &scanner, text, true);
    if (status == REDLOCK_OK) {
        status = redlock__nodes_finish(&scanner);
    }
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
