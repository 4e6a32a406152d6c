/* invisible.c: what word processors, web pages and keyboards put into text unseen. */

#include "config/invisible.h"

#include <string.h>

/* UTF-8 sorts as its code points do, so a range needs no decoding. Both ends are equally long. */
struct range {
    const char *first;
    const char *last;
};

static const struct range invisibles[] = {
    {"\t", "\r"},                     /* tabs and line ends */
    {"\xc2\x80", u8"\u00a0"},         /* controls, and the no-break space */
    {u8"\u00ad", u8"\u00ad"},         /* soft hyphen */
    {u8"\u034f", u8"\u034f"},         /* grapheme joiner */
    {u8"\u061c", u8"\u061c"},         /* Arabic letter mark */
    {u8"\u115f", u8"\u1160"},         /* Hangul fillers */
    {u8"\u1680", u8"\u1680"},         /* Ogham space */
    {u8"\u180e", u8"\u180e"},         /* Mongolian vowel separator */
    {u8"\u2000", u8"\u200b"},         /* spaces of other widths */
    {"\xe2\x80\x8e", "\xe2\x80\x8f"}, /* marks of direction */
    {u8"\u2028", u8"\u202f"},         /* line separators, embeddings, narrow no-break space */
    {u8"\u205f", u8"\u206f"},         /* mathematical space, word joiner, isolates */
    {u8"\u2800", u8"\u2800"},         /* blank Braille pattern */
    {u8"\u3000", u8"\u3000"},         /* ideographic space */
    {u8"\u3164", u8"\u3164"},         /* Hangul filler */
    {u8"\ufeff", u8"\ufeff"},         /* byte-order mark */
    {u8"\uffa0", u8"\uffa0"},         /* half-width Hangul filler */
};

/* After a character that is not ASCII, these are part of it, or of an emoji or a Persian word. */
static const struct range invisibles_after_ascii[] = {
    {"\xa0", "\xa0"},         /* the no-break space of Latin-1 and Windows-1252 */
    {u8"\u200c", u8"\u200d"}, /* joiners */
    {u8"\ufe00", u8"\ufe0f"}, /* variation selectors */
};

static const struct range curly_quotes[] = {{u8"\u2018", u8"\u201f"}};

/* The length of the character at `at` if one of the ranges has it, or else 0. */
static size_t length_within(const struct range *ranges, size_t count, const char *at)
{
    for (size_t i = 0; i < count; i++) {
        const size_t length = strlen(ranges[i].first);
        if (strncmp(at, ranges[i].first, length) >= 0 && strncmp(at, ranges[i].last, length) <= 0) {
            return length;
        }
    }
    return 0;
}

#define LENGTH_WITHIN(ranges, at) length_within(ranges, sizeof(ranges) / sizeof *(ranges), at)

static size_t invisible_length(const char *text, const char *at)
{
    const size_t length = LENGTH_WITHIN(invisibles, at);
    const bool after_ascii = at == text || (unsigned char)at[-1] <= 0x7f;
    return length == 0 && after_ascii ? LENGTH_WITHIN(invisibles_after_ascii, at) : length;
}

const char *redlock__invisible_find(const char *text)
{
    for (const char *at = text; *at != '\0'; at++) {
        if (invisible_length(text, at) > 0) {
            return at;
        }
    }
    return NULL;
}

size_t redlock__invisible_span(const char *text)
{
    const char *at = text;
    for (size_t length = 1; length > 0; at += length) {
        length = *at == ' ' ? 1 : invisible_length(at, at);
    }
    return (size_t)(at - text);
}

bool redlock__invisible_or_curly_at_an_end(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        const size_t length =
            invisible_length(text, text + i) + LENGTH_WITHIN(curly_quotes, text + i);
        if (length > 0 && (i == 0 || i + length == size)) {
            return true;
        }
    }
    return false;
}

bool redlock__invisible_is_mistyped(const char *text)
{
    for (const char *at = text; *at != '\0'; at++) {
        if ((unsigned char)*at > 0x7f &&
            invisible_length(text, at) + LENGTH_WITHIN(curly_quotes, at) > 0) {
            return true;
        }
    }
    return false;
}
