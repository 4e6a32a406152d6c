/* unit.h: the parts of the unit suite. */

#ifndef REDLOCK_TESTS_UNIT_H
#define REDLOCK_TESTS_UNIT_H

#include "support/support.h"

void add_acquire_tests(Suite *suite);
void add_adopt_tests(Suite *suite);
void add_containers_tests(Suite *suite);
void add_extend_tests(Suite *suite);
void add_fence_tests(Suite *suite);
void add_guard_tests(Suite *suite);
void add_info_tests(Suite *suite);
void add_os_tests(Suite *suite);
void add_reclaim_tests(Suite *suite);
void add_release_tests(Suite *suite);
void add_text_tests(Suite *suite);
void add_words_tests(Suite *suite);
void add_turn_tests(Suite *suite);

#endif
