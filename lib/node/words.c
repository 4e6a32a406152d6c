/* words.c: puts a command together, word by word, as a node is sent it.
 *
 * hiredis's formatter calls sprintf for every word, which takes an eighth of a busy client's time.
 */

#include "node/words.h"

#include <stdlib.h>
#include <string.h>

/* Room for a number with its sign, and for a header: its mark, a number and a line's end. */
enum { NUMBER_SIZE = 20, HEADER_SIZE = 1 + NUMBER_SIZE + 2 };

/* So that a connection that has been made can renew locks when there is no more memory. */
enum { CAPACITY_MIN = 100000 };

/* Writes the number so that it ends at `end`, and returns where it begins. */
static char *put_number(char *end, int64_t number)
{
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        *--end = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (number < 0) {
        *--end = '-';
    }
    return end;
}

/* Both return where they end. */
static char *put_bytes(char *out, const char *bytes, size_t size)
{
    return size > 0 ? (char *)memcpy(out, bytes, size) + size : out;
}

static inline char *put_header(char *out, char mark, size_t count)
{
    char *end = out + 2;
    for (size_t rest = count; rest >= 10; rest /= 10) {
        end++;
    }
    *out = mark;
    put_number(end, (int64_t)count);
    return put_bytes(end, "\r\n", 2);
}

/* Leaves room for the command's own header too, which is written last. */
static bool make_room(struct words *words, size_t word_size)
{
    const size_t needed =
        words->size + words->open_size + HEADER_SIZE + word_size + 2 + HEADER_SIZE;
    if (needed > words->capacity && !words->failed) {
        char *bytes = realloc(words->bytes, 2 * needed + CAPACITY_MIN);
        words->failed = bytes == NULL;
        words->bytes = bytes != NULL ? bytes : words->bytes;
        words->capacity = bytes != NULL ? 2 * needed + CAPACITY_MIN : words->capacity;
    }
    return !words->failed;
}

static inline void add_parts(struct words *words, const char *first, size_t first_size,
                             const char *second, size_t second_size)
{
    if (make_room(words, first_size + second_size)) {
        char *open = words->bytes + words->size + HEADER_SIZE;
        char *at = put_header(open + words->open_size, '$', first_size + second_size);
        at = put_bytes(at, first, first_size);
        at = put_bytes(at, second, second_size);
        at = put_bytes(at, "\r\n", 2);
        words->open_size = (size_t)(at - open);
        words->count++;
    }
}

void redlock__words_add(struct words *words, const char *text)
{
    add_parts(words, text, strlen(text), "", 0);
}

void redlock__words_add_bytes(struct words *words, const char *bytes, size_t size)
{
    add_parts(words, bytes, size, "", 0);
}

void redlock__words_add_number(struct words *words, int64_t number)
{
    char digits[NUMBER_SIZE];
    const char *first = put_number(digits + sizeof digits, number);
    add_parts(words, first, (size_t)(digits + sizeof digits - first), "", 0);
}

void redlock__words_add_joined(struct words *words, const char *text, const char *bytes,
                               size_t size)
{
    add_parts(words, text, strlen(text), bytes, size);
}

bool redlock__words_end(struct words *words)
{
    const bool is_whole = !words->failed && words->count > 0;
    if (is_whole) {
        char *start = words->bytes + words->size;
        char *end = put_header(start, '*', words->count);
        memmove(end, start + HEADER_SIZE, words->open_size);
        words->size += (size_t)(end - start) + words->open_size;
    }
    words->open_size = 0;
    words->count = 0;
    words->failed = false;
    return is_whole;
}
