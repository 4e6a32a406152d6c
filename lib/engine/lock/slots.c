/* slots.c: finds, in one round trip, a slot that a quorum has free or holds a given value in. */

#include "engine/lock/slots.h"

#include <stdlib.h>

struct slot_tally {
    unsigned char votes;
    bool excluded;
};

struct slot_search {
    struct slot_finder *finder;
    slot_fn *found;
    struct listener listener;
    unsigned quorum;
    unsigned answers;
    unsigned count;
    struct slot_tally tallies[];
};

/* One at random of those with the most votes, so that contenders seldom want the same. */
static struct slot_choice choose(struct engine *engine, const struct slot_search *search,
                                 unsigned *most_votes)
{
    struct slot_choice choice = {.certain = search->answers >= search->quorum};
    unsigned ties = 0;
    *most_votes = 0;
    for (unsigned slot = 0; slot < search->count; slot++) {
        const unsigned votes = search->tallies[slot].votes;
        ties = votes > *most_votes ? 0 : ties;
        if (votes >= *most_votes && engine_random(engine) % ++ties == 0) {
            *most_votes = votes;
            choice.slot = slot;
        }
        choice.matches += votes >= search->quorum;
    }
    return choice;
}

static void answered(struct engine *engine, struct listener *listener, unsigned node,
                     const struct result *result)
{
    (void)node;
    struct slot_search *search = CONTAINER_OF(listener, struct slot_search, listener);
    if (result->answer == ANSWER_YES) {
        search->answers++;
        for (unsigned slot = 0; slot < search->count; slot++) {
            struct slot_tally *tally = &search->tallies[slot];
            tally->votes =
                (unsigned char)(tally->votes + (result->text[slot] == '1' && !tally->excluded));
        }
    }
    const unsigned pending = nodeset_count(listener->pending);
    if (search->answers < search->quorum && search->answers + pending >= search->quorum) {
        return;
    }
    unsigned most_votes = 0;
    const struct slot_choice choice = choose(engine, search, &most_votes);
    if (choice.matches > 0 || most_votes + pending < search->quorum) {
        redlock__listener_stop(engine, listener);
        search->found(engine, search->finder, choice);
    }
}

bool redlock__slots_find(struct engine *engine, struct slot_finder *finder,
                         const struct target *target, int64_t timeout_ns, slot_fn *found)
{
    if (finder->search == NULL) {
        finder->search =
            calloc(1, sizeof *finder->search + target->slots * sizeof(struct slot_tally));
    }
    struct slot_search *search = finder->search;
    const struct command command = {.verb = VERB_FIND_SLOT, .target = *target};
    if (search == NULL || !redlock__ask(engine, &search->listener, &command,
                                        engine_rules(engine)->all, timeout_ns, answered)) {
        return false;
    }
    search->finder = finder;
    search->found = found;
    search->quorum = engine_rules(engine)->quorum;
    search->answers = 0;
    search->count = target->slots;
    for (unsigned slot = 0; slot < search->count; slot++) {
        search->tallies[slot].votes = 0;
    }
    return true;
}

void redlock__slots_exclude(struct slot_finder *finder, unsigned slot)
{
    finder->search->tallies[slot].excluded = true;
}

void redlock__slots_stop(struct engine *engine, struct slot_finder *finder)
{
    if (finder->search != NULL) {
        redlock__listener_stop(engine, &finder->search->listener);
        free(finder->search);
        finder->search = NULL;
    }
}
