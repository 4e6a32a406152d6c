/* ascii.h: the characters of the settings' grammar, which no locale may change, and small steps
 * in taking its strings apart. */

#ifndef REDLOCK_CONFIG_ASCII_H
#define REDLOCK_CONFIG_ASCII_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define BLANKS " \t\n\v\f\r"
#define NAME_PUNCTUATION "_-.[]"
#define QUOTES "\"'"

static inline char ascii_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static inline bool is_one_of(char c, const char *set)
{
    return c != '\0' && strchr(set, c) != NULL;
}

static inline bool consists_of(const char *text, const char *set)
{
    return text[strspn(text, set)] == '\0';
}

static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Whether `text` starts with a name and an equals sign. */
static inline bool starts_with_option(const char *text)
{
    return is_one_of(*text, LETTERS) && text[strspn(text, LETTERS DIGITS NAME_PUNCTUATION)] == '=';
}

/* Whether the first `size` bytes of `text` are the lower-case `word`, in any case. */
static inline bool is_word(const char *text, size_t size, const char *word)
{
    size_t at = 0;
    while (at < size && word[at] != '\0' && ascii_lower(text[at]) == word[at]) {
        at++;
    }
    return at == size && word[at] == '\0';
}

/* The length of the first `size` bytes of `text` without the blanks that end them. */
static inline size_t trimmed_size(const char *text, size_t size)
{
    while (size > 0 && is_one_of(text[size - 1], BLANKS)) {
        size--;
    }
    return size;
}

/* Ends `text` at its first `mark`, and returns what followed that, or NULL. */
static inline char *cut_at(char *text, char mark)
{
    char *at = strchr(text, mark);
    if (at == NULL) {
        return NULL;
    }
    *at = '\0';
    return at + 1;
}

/* Returns -1 unless `text` is a number from 0 to `max`. */
static inline int number_up_to(const char *text, int max)
{
    const long long value =
        *text != '\0' && consists_of(text, DIGITS) ? strtoll(text, NULL, 10) : -1;
    return value <= max ? (int)value : -1;
}

#endif
