/* containers.c: the heap and the list. */

#include <stdlib.h>

#include "base/duration.h"
#include "base/heap.h"
#include "base/list.h"
#include "unit/unit.h"

enum { FEW = 40, MANY = 200000 };

START_TEST(the_heap_agrees_with_a_plain_search)
{
    struct heap heap = {0};
    struct heap_entry entries[FEW] = {0};
    int64_t moments[FEW];
    for (int i = 0; i < FEW; i++) {
        moments[i] = NEVER;
    }
    unsigned seed = 1;
    bool agrees = true;
    for (int step = 0; step < 50000 && agrees; step++) {
        const int action = rand_r(&seed) % 4;
        const bool pops = action == 0 && heap.earliest != NULL;
        const ptrdiff_t at = pops ? heap.earliest - entries : rand_r(&seed) % FEW;
        if (action < 2) {
            moments[at] = NEVER;
            redlock__heap_remove(&heap, &entries[at]);
        } else {
            moments[at] = rand_r(&seed) % 50;
            redlock__heap_set(&heap, &entries[at], moments[at]);
        }
        int64_t earliest_ns = NEVER;
        for (int i = 0; i < FEW; i++) {
            agrees = agrees && redlock__heap_holds(&heap, &entries[i]) == (moments[i] != NEVER);
            earliest_ns = min(earliest_ns, moments[i]);
        }
        agrees = agrees && (heap.earliest != NULL ? heap.earliest->at_ns : NEVER) == earliest_ns;
    }
    ck_assert(agrees);
}
END_TEST

enum { RISING, FALLING };

/* Sorted input gives a pairing heap its widest and its deepest tree. */
START_TEST(a_large_heap_filled_in_order_empties_in_order)
{
    static struct heap_entry entries[MANY];
    struct heap heap = {0};
    for (int i = 0; i < MANY; i++) {
        redlock__heap_set(&heap, &entries[i], _i == RISING ? i : MANY - 1 - i);
    }
    int taken = 0;
    for (; heap.earliest != NULL && heap.earliest->at_ns == taken; taken++) {
        redlock__heap_remove(&heap, heap.earliest);
    }
    ck_assert_int_eq(taken, MANY);
    ck_assert_ptr_null(heap.earliest);
}
END_TEST

struct letter {
    char name;
    struct list link;
};

static const char *spelling(struct list *list)
{
    const char *word = "";
    LIST_EACH (link, list) {
        word = format("%s%c", word, CONTAINER_OF(link, struct letter, link)->name);
    }
    return word;
}

START_TEST(a_list_keeps_its_order_and_forgives_a_second_removal)
{
    struct letter letters[] = {{.name = 'a'}, {.name = 'b'}, {.name = 'c'}};
    struct list list;
    list_init(&list);
    ck_assert(list_is_empty(&list));
    for (int i = 0; i < COUNT_OF(letters); i++) {
        list_append(&list, &letters[i].link);
    }
    list_remove(&letters[1].link);
    list_remove(&letters[0].link);
    list_remove(&letters[1].link);
    list_append(&list, &letters[1].link);
    ck_assert_str_eq(spelling(&list), "cb");
    ck_assert(!list_is_empty(&list));
}
END_TEST

void add_containers_tests(Suite *suite)
{
    suite_add(suite, the_heap_agrees_with_a_plain_search);
    suite_add_loop(suite, a_large_heap_filled_in_order_empties_in_order, RISING, FALLING + 1);
    suite_add(suite, a_list_keeps_its_order_and_forgives_a_second_removal);
}
