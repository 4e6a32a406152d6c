/* history.c: `redlock history`: who held what, and how that ended. */

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "../cli/arguments.h"
#include "../cli/json.h"
#include "../cli/subcommands.h"
#include "base/text.h"

#define ROW "%-19s  %-19s  %-24s  %-20s  %-16s  %s\n"

/* One whose holder left no word had ended by the time that another had the lock. */
static int64_t latest_end_ms(const redlock_history *history, size_t index)
{
    const redlock_history_row *row = history->rows[index];
    for (size_t i = index + 1; row->end == REDLOCK_END_UNKNOWN && i < history->row_count; i++) {
        const redlock_history_row *next = history->rows[i];
        if (next->start_ms != REDLOCK_UNKNOWN && next->slot == row->slot &&
            !(next->shared && row->shared) && strcmp(next->name, row->name) == 0) {
            return next->start_ms;
        }
    }
    return row->end_ms != REDLOCK_UNKNOWN ? row->end_ms : times_now_ms();
}

static bool is_wanted(const struct arguments *arguments, const redlock_history *history,
                      size_t index)
{
    const redlock_history_row *row = history->rows[index];
    const struct period at = arguments->at;
    const int64_t start_ms = row->start_ms != REDLOCK_UNKNOWN ? row->start_ms : row->end_ms;
    const int64_t end_ms = latest_end_ms(history, index);
    const bool at_first = start_ms < at.first_ms + at.length_ms && end_ms >= at.first_ms;
    const bool at_last = start_ms < at.last_ms + at.length_ms && end_ms >= at.last_ms;
    return (arguments->since_ms == 0 || end_ms >= times_now_ms() - arguments->since_ms) &&
           (at.length_ms == 0 || at_first || at_last);
}

static int print_as_json(const redlock_history_row *row)
{
    static const char *const ends[] = {[REDLOCK_END_UNKNOWN] = "unknown",
                                       [REDLOCK_END_NOT_YET] = "held",
                                       [REDLOCK_END_RELEASED] = "released",
                                       [REDLOCK_END_LOST] = "lost",
                                       [REDLOCK_END_BROKEN] = "broken"};
    const bool is_broken = row->end == REDLOCK_END_BROKEN;
    // clang-format off
    return write_json(json_pack("{so si sb so so so so so ss so so so}",
        "name", text_to_json(row->name),
        "slot", (int)row->slot,
        "shared", row->shared,
        "owner", text_to_json(row->owner),
        "value", text_to_json(row->value),
        "fence", number_to_json(row->fence != 0 ? (int64_t)row->fence : REDLOCK_UNKNOWN),
        "start", number_to_json(row->start_ms),
        "end", number_to_json(row->end_ms),
        "outcome", ends[row->end],
        "exit_status", number_to_json(row->exit_status >= 0 ? row->exit_status : REDLOCK_UNKNOWN),
        "cause", text_to_json(is_broken ? "" : row->cause),
        "broken_by", text_to_json(is_broken ? row->cause : "")));
    // clang-format on
}

/* A cause's lines about nodes are joined into one. */
static struct escaped outcome_text(const redlock_history_row *row)
{
    static const char *const starts[] = {[REDLOCK_END_UNKNOWN] = "no word from its holder",
                                         [REDLOCK_END_NOT_YET] = "still held",
                                         [REDLOCK_END_RELEASED] = "released",
                                         [REDLOCK_END_LOST] = "lost: ",
                                         [REDLOCK_END_BROKEN] = "broken by "};
    struct escaped out = escape_text(starts[row->end]);
    for (const char *line = row->cause; *line != '\0'; line += strspn(line, "\n ")) {
        const size_t size = strcspn(line, "\n");
        redlock__text_append(out.text, sizeof out.text, "%s%s", line != row->cause ? "; " : "",
                             escape(line, size).text);
        line += size;
    }
    if (row->exit_status >= 0) {
        redlock__text_append(out.text, sizeof out.text, ", exit status %d", row->exit_status);
    }
    return out;
}

static void print_row(const redlock_history_row *row)
{
    struct escaped name = escape_text(row->name);
    if (row->slot > 0 || row->shared) {
        redlock__text_append(name.text, sizeof name.text, " (%s)",
                             row->shared ? "shared" : phrase("slot %u", row->slot).text);
    }
    printf(ROW, times_text(row->start_ms).text, times_text(row->end_ms).text, name.text,
           row->owner[0] != '\0' ? escape_text(row->owner).text : "-",
           row->fence != 0 ? phrase("%" PRIu64, row->fence).text : "-", outcome_text(row).text);
}

int subcommand_history(redlock_client *client, const struct arguments *arguments)
{
    if (arguments->name != NULL && arguments->name[0] == '\0') {
        say("the lock's name is empty; leave it out to see all names");
        return STATUS_USAGE;
    }
    redlock_history *history = NULL;
    int status = report(redlock_history_read(client, arguments->name, &history));
    if (status != 0) {
        return status;
    }
    size_t shown = 0;
    for (size_t i = 0; status == 0 && i < history->row_count; i++) {
        if (!is_wanted(arguments, history, i)) {
            continue;
        }
        if (shown++ == 0 && !arguments->json) {
            printf(ROW, "START", "END", "NAME", "OWNER", "TOKEN", "OUTCOME");
        }
        if (arguments->json) {
            status = print_as_json(history->rows[i]);
        } else {
            print_row(history->rows[i]);
        }
    }
    status = status != 0 ? status : flush_output();
    if (history->missing[0] != '\0') {
        say("the history may be incomplete:\n%s", history->missing);
    } else if (shown == 0 && !arguments->json) {
        say("no such hold is recorded; nodes forget the history with their other data, and a "
            "program writes it only with history = on");
    }
    status = status == 0 && history->nodes_read < history->quorum ? STATUS_NO_QUORUM : status;
    redlock_history_free(history);
    return status;
}
