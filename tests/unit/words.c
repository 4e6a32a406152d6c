/* words.c: a command's bytes are those that hiredis would send. */

#include "node/words.h"

#include <hiredis/hiredis.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "unit/unit.h"

enum { COUNT_MAX = 1001 };

static void check_as_hiredis(struct words *words, int count, const char **texts,
                             const size_t *sizes)
{
    char *expected = NULL;
    const size_t size = (size_t)redisFormatCommandArgv(&expected, count, texts, sizes);
    ck_assert(redlock__words_end(words));
    ck_assert_uint_eq(words->size, size);
    ck_assert_mem_eq(words->bytes, expected, size);
    redisFreeCommand(expected);
    free(words->bytes);
}

static const int counts[] = {1, 9, 10, 99, 100, COUNT_MAX};

START_TEST(words_of_every_size_and_byte_are_formatted_as_by_hiredis)
{
    static char bytes[2 * COUNT_MAX];
    static const char *texts[COUNT_MAX];
    static size_t sizes[COUNT_MAX];
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = (char)i;
    }
    struct words words = {0};
    for (int i = 0; i < counts[_i]; i++) {
        texts[i] = bytes + i;
        sizes[i] = (size_t)i;
        redlock__words_add_bytes(&words, texts[i], sizes[i]);
    }
    check_as_hiredis(&words, counts[_i], texts, sizes);
}
END_TEST

static const int64_t numbers[] = {0, 9, 10, -1, -10, INT64_MAX, INT64_MIN};

START_TEST(a_number_and_a_joined_word_are_formatted_as_by_hiredis)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%" PRId64, numbers[_i]);
    struct words words = {0};
    redlock__words_add(&words, "SET");
    redlock__words_add_joined(&words, "key", ":tail and more", 5);
    redlock__words_add_number(&words, numbers[_i]);
    check_as_hiredis(&words, 3, (const char *[]){"SET", "key:tail", digits},
                     (const size_t[]){3, 8, strlen(digits)});
}
END_TEST

void add_words_tests(Suite *suite)
{
    suite_add_loop(suite, words_of_every_size_and_byte_are_formatted_as_by_hiredis, 0,
                   sizeof counts / sizeof *counts);
    suite_add_loop(suite, a_number_and_a_joined_word_are_formatted_as_by_hiredis, 0,
                   sizeof numbers / sizeof *numbers);
}
