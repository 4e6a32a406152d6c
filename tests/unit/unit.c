/* unit.c: the tests of the library's parts, which need no server. */

#include "unit/unit.h"

Suite *test_suite(void)
{
    Suite *suite = suite_create("unit");
    add_acquire_tests(suite);
    add_adopt_tests(suite);
    add_containers_tests(suite);
    add_extend_tests(suite);
    add_fence_tests(suite);
    add_guard_tests(suite);
    add_info_tests(suite);
    add_os_tests(suite);
    add_reclaim_tests(suite);
    add_release_tests(suite);
    add_text_tests(suite);
    add_words_tests(suite);
    add_turn_tests(suite);
    return suite;
}
