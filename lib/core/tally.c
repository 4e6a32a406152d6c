/* tally.c: files a node's vote, with whether its server is old enough to be trusted. */

#include "core/guard.h"
#include "core/judges.h"

void redlock__tally_record(struct round *round, const struct reply *reply)
{
    const nodeset node = nodeset_of(reply->node);
    if (reply->answer == ANSWER_YES) {
        round->yes |= node;
        round->no &= ~node;
    } else {
        round->no |= node;
    }
    round->number[reply->node] = reply->number;
    round->started_ns[reply->node] = reply->started_ns;
    /* Judged at the round's start: the command may have run at any time since. */
    if (reply->started_ns <= redlock__guard_old_by(round->rules, round->ttl_ns, round->start_ns)) {
        round->old |= node;
    } else {
        round->old &= ~node;
    }
}
