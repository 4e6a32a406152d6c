/* scanner.c: the words of a node list, without the quotes, brackets and dashes that shells, JSON
 * and YAML put around them. These count only at a word's ends, so a password may contain them. */

#include "config/scanner.h"

void redlock__scanner_feed(struct scanner *scanner, const char *text)
{
    scanner->next = text;
    scanner->at_line_start = true;
    scanner->after_word = false;
}

static bool awaits(const struct scanner *scanner, char mark)
{
    return memchr(scanner->awaited, mark, scanner->depth) != NULL;
}

bool redlock__scanner_in_quotes(const struct scanner *scanner)
{
    return awaits(scanner, '"') || awaits(scanner, '\'');
}

bool redlock__scanner_in_brackets(const struct scanner *scanner)
{
    return awaits(scanner, ']');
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

bool redlock__scanner_next(struct scanner *scanner, struct word *word)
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
        word->in_json = redlock__scanner_in_brackets(scanner) && is_innermost(scanner, '"');
        strip_closing_marks(scanner, word);
    } while (word->size == 0);
    return true;
}
