/* text.c: bounded strings, and other people's bytes made safe to print. */

/* For the standard strerror_r: _GNU_SOURCE gives another one in glibc, but not in musl. */
#undef _GNU_SOURCE
#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#include "base/text.h"

#include <ctype.h>
#include <locale.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

/* The length of the printable character at `bytes`, or 0. */
static size_t printable_length(const char *bytes, size_t size)
{
    mbstate_t state = {0};
    wchar_t character = 0;
    const size_t length = mbrtowc(&character, bytes, size, &state);
    const bool reorders = (character >= 0x202a && character <= 0x202e) ||
                          (character >= 0x2066 && character <= 0x2069);
    return length <= size && iswprint((wint_t)character) && !reorders ? length : 0;
}

static bool is_ascii(const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if ((unsigned char)bytes[i] > 0x7f) {
            return false;
        }
    }
    return true;
}

const char *redlock__text_escape(char *out, size_t capacity, const char *bytes, size_t size)
{
    /* Loading a locale reads files, which ASCII is spared. uselocale(0) changes nothing. */
    locale_t utf8 = is_ascii(bytes, size) ? NULL : newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t before = uselocale(utf8);
    size_t used = 0;
    size_t at = 0;
    while (at < size && used + sizeof "\\xNN..." <= capacity) {
        const size_t length = printable_length(bytes + at, size - at);
        if (length > 0) {
            memcpy(out + used, bytes + at, length);
            used += length;
            at += length;
        } else {
            used += (size_t)snprintf(out + used, capacity - used, "\\x%02x",
                                     (unsigned char)bytes[at++]);
        }
    }
    snprintf(out + used, capacity - used, "%s", at < size ? "..." : "");
    uselocale(before);
    if (utf8 != NULL) {
        freelocale(utf8);
    }
    return out;
}

const char *redlock__text_errno(char *out, size_t capacity, int error)
{
    strerror_r(error, out, capacity);
    out[0] = (char)tolower((unsigned char)out[0]);
    return out;
}

void redlock__text_append(char *out, size_t capacity, const char *format, ...)
{
    const size_t used = strlen(out);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(out + used, capacity - used, format, arguments);
    va_end(arguments);
}

void redlock__text_hex(char *out, const unsigned char *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < size; i++) {
        *out++ = digits[bytes[i] >> 4];
        *out++ = digits[bytes[i] & 0xf];
    }
}

uint64_t redlock__text_hash(const char *bytes, size_t size)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++) {
        hash = (hash ^ (unsigned char)bytes[i]) * UINT64_C(0x100000001b3);
    }
    return hash;
}
