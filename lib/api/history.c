/* history.c: the call that reads the history, and merges the nodes' events into a row for each
 * hold. */

#include "engine/inspect/history.h"

#include <stdlib.h>

#include "api/arguments.h"
#include "api/wait.h"
#include "engine/lock/record.h"

/* One allocation, which starts with what the caller sees. The rows' pointers follow the rows. */
struct merged {
    redlock_history history;
    char *events; /* which the rows point into */
    char missing[ERROR_SIZE];
    redlock_history_row rows[];
};

static int64_t take_number(char **text)
{
    return max(min(strtoll(*text, text, 10), INT64_C(1) << 53), -1);
}

/* Makes a row of one event. Returns false for what is no event of ours. */
static bool read_event(char *const fields[4], redlock_history_row *row)
{
    char *id = fields[0];
    char *event = fields[3];
    const char kind = event[0];
    if (kind == '\0' || strchr("snrlb", kind) == NULL) {
        return false;
    }
    size_t name_size = strlen(fields[1]);
    *row = (redlock_history_row){.name = fields[1],
                                 .value = fields[2],
                                 .owner = redlock__value_owner(fields[2]),
                                 .slot = redlock__key_slot(fields[1], &name_size)};
    fields[1][name_size] = '\0';
    row->end = kind == HISTORY_RELEASED ? REDLOCK_END_RELEASED
               : kind == HISTORY_LOST   ? REDLOCK_END_LOST
               : kind == HISTORY_BROKEN ? REDLOCK_END_BROKEN
               : id[0] == '+'           ? REDLOCK_END_NOT_YET
                                        : REDLOCK_END_UNKNOWN;
    event++;
    const int64_t at_ms = take_number(&id);
    const int64_t held_ms = take_number(&event);
    row->fence = (uint64_t)max(take_number(&event), 0);
    const int64_t ago_ms = take_number(&event);
    row->shared = take_number(&event) == 1;
    row->exit_status = (int)min(take_number(&event), INT32_MAX);
    row->cause = event + (event[0] == ' ');
    row->start_ms = held_ms >= 0 ? at_ms - held_ms : REDLOCK_UNKNOWN;
    row->end_ms = row->end >= REDLOCK_END_RELEASED ? at_ms - ago_ms : REDLOCK_UNKNOWN;
    return true;
}

static int by_hold(const void *left, const void *right)
{
    const redlock_history_row *a = left;
    const redlock_history_row *b = right;
    const int order = strcmp(a->value, b->value);
    return order != 0 ? order : strcmp(a->name, b->name);
}

static int by_time(const void *left, const void *right)
{
    const redlock_history_row *a = left;
    const redlock_history_row *b = right;
    const int64_t a_ms = a->start_ms != REDLOCK_UNKNOWN ? a->start_ms : a->end_ms;
    const int64_t b_ms = b->start_ms != REDLOCK_UNKNOWN ? b->start_ms : b->end_ms;
    return a_ms != b_ms ? (a_ms > b_ms) - (a_ms < b_ms) : by_hold(a, b);
}

/* A write is dated when it arrives, so the earliest date is the best. */
static int64_t earlier(int64_t a_ms, int64_t b_ms)
{
    return a_ms == REDLOCK_UNKNOWN || b_ms == REDLOCK_UNKNOWN ? max(a_ms, b_ms) : min(a_ms, b_ms);
}

/* A later value of redlock_end outweighs an earlier: a holder may not know that it was broken. */
static void merge(redlock_history_row *row, const redlock_history_row *other)
{
    if (other->end > row->end || (other->end == row->end && other->end_ms < row->end_ms)) {
        row->end = other->end;
        row->end_ms = other->end_ms;
        row->cause = other->cause;
    }
    row->start_ms = earlier(row->start_ms, other->start_ms);
    row->fence = row->fence != 0 ? row->fence : other->fence;
    row->shared |= other->shared;
    row->exit_status = (int)max(row->exit_status, other->exit_status);
}

/* Returns how many rows there are. */
static size_t make_rows(const struct history_read *read, redlock_history_row *rows)
{
    char *fields[4];
    size_t events = 0;
    for (size_t at = 0, strings = 0; at < read->size; strings++) {
        fields[strings % 4] = read->events + at;
        at += strlen(read->events + at) + 1;
        events += strings % 4 == 3 && read_event(fields, &rows[events]);
    }
    qsort(rows, events, sizeof *rows, by_hold);
    size_t count = 0;
    for (size_t i = 0; i < events; i++) {
        if (count > 0 && by_hold(&rows[count - 1], &rows[i]) == 0) {
            merge(&rows[count - 1], &rows[i]);
        } else {
            rows[count++] = rows[i];
        }
    }
    qsort(rows, count, sizeof *rows, by_time);
    return count;
}

/* Takes the events over, unless it returns NULL for lack of memory. */
static redlock_history *make_history(const struct history_read *read)
{
    size_t strings = 0;
    for (size_t at = 0; at < read->size; at++) {
        strings += read->events[at] == '\0';
    }
    const size_t most = strings / 4;
    struct merged *merged = malloc(sizeof *merged + most * (sizeof *merged->rows + sizeof(void *)));
    if (merged == NULL) {
        return NULL;
    }
    const redlock_history_row **rows = (const redlock_history_row **)(void *)(merged->rows + most);
    merged->events = read->events;
    memcpy(merged->missing, read->missing, sizeof merged->missing);
    merged->history = (redlock_history){.row_count = make_rows(read, merged->rows),
                                        .rows = rows,
                                        .quorum = read->quorum,
                                        .nodes_read = read->nodes_read,
                                        .missing = merged->missing + (read->missing[0] == '\n')};
    for (size_t i = 0; i < merged->history.row_count; i++) {
        rows[i] = &merged->rows[i];
    }
    return &merged->history;
}

redlock_status redlock_history_read(redlock_client *client, const char *name, redlock_history **out)
{
    if (out == NULL) {
        return FAIL(REDLOCK_INVALID, "out is NULL");
    }
    *out = NULL;
    char key[KEY_CAPACITY];
    struct target target;
    redlock_status status = name != NULL && name[0] != '\0'
                                ? redlock__read_name(client, name, NULL, key, &target)
                                : redlock__check_client(client);
    if (status != REDLOCK_OK) {
        return status;
    }
    struct history_read read;
    redlock__history_read_init(&read, name);
    status = redlock__wait_for(client, &read.request);
    if (status == REDLOCK_OK && (*out = make_history(&read)) != NULL) {
        return REDLOCK_OK;
    }
    free(read.events);
    return status != REDLOCK_OK ? status : FAIL_NO_MEMORY();
}

void redlock_history_free(redlock_history *history)
{
    if (history != NULL) {
        free(((struct merged *)history)->events);
        free(history);
    }
}
