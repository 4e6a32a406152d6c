/* parse.c: small steps in taking a string apart, in place. */

#include "config/parse.h"

#include <stdlib.h>

#include "config/ascii.h"

char *redlock__parse_cut(char *text, char mark)
{
    char *at = strchr(text, mark);
    if (at == NULL) {
        return NULL;
    }
    *at = '\0';
    return at + 1;
}

int redlock__parse_number(const char *text, int max)
{
    const long long value =
        *text != '\0' && consists_of(text, DIGITS) ? strtoll(text, NULL, 10) : -1;
    return value <= max ? (int)value : -1;
}

bool redlock__parse_percents(char *text)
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

bool redlock__parse_is_same_name(const char *known, size_t size, const char *name)
{
    for (size_t i = 0; i < size; i++) {
        name += strspn(name, NAME_PUNCTUATION);
        if (!is_one_of(known[i], NAME_PUNCTUATION) &&
            ascii_lower(known[i]) != ascii_lower(*name++)) {
            return false;
        }
    }
    return consists_of(name, NAME_PUNCTUATION);
}
