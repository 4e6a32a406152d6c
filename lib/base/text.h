/* text.h: bounded strings, and other people's bytes made safe to print. */

#ifndef REDLOCK_BASE_TEXT_H
#define REDLOCK_BASE_TEXT_H

#include <stddef.h>
#include <stdint.h>

/* Copies `size` bytes to `out` as a string, with \xNN for control characters and for
 * bytes that are not UTF-8. What does not fit becomes "...". Returns `out`, which must
 * have room for at least 8 bytes. */
const char *redlock__text_escape(char *out, size_t capacity, const char *bytes, size_t size);

/* Describes an errno in `out`, to stand inside a sentence. Returns `out`. */
const char *redlock__text_errno(char *out, size_t capacity, int error);

/* Adds to the string in `out`, as far as it fits. */
__attribute__((format(printf, 3, 4))) void redlock__text_append(char *out, size_t capacity,
                                                                const char *format, ...);

/* Writes two lower-case digits for each byte, and no NUL. */
void redlock__text_hex(char *out, const unsigned char *bytes, size_t size);

/* FNV-1a. Clients of every version must agree on it: it picks the queue's node. */
uint64_t redlock__text_hash(const char *bytes, size_t size);

#endif
