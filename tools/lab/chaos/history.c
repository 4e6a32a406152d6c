/* history.c: the record of a run, which every process appends to. */

#include "history.h"

#include "common/array.h"
#include "common/text.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(4096 % sizeof(struct event) == 0, "KILL can cut short a write that spans two pages");

/* A file never makes a writer wait, and keeps what a killed one wrote. */
static int create_file(const char *directory, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    const int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0) {
        err(EX_OSERR, "cannot create %s", path);
    }
    return fd;
}

struct journal history_create(const char *directory)
{
    return (struct journal){create_file(directory, "history"), create_file(directory, "words")};
}

static void append(int fd, const void *record, size_t size)
{
    if (write(fd, record, size) != (ssize_t)size) {
        err(EX_OSERR, "cannot add to the history");
    }
}

void history_append(const struct journal *journal, const struct event *event)
{
    append(journal->events, event, sizeof *event);
}

void history_name_hold(const struct journal *journal, const char *word)
{
    struct hold_word shown = {""};
    text_escape(shown.text, sizeof shown.text, word, strlen(word));
    append(journal->words, &shown, sizeof shown);
}

static int by_time(const void *left, const void *right)
{
    const struct event *a = left;
    const struct event *b = right;
    if (a->at_us != b->at_us) {
        return a->at_us < b->at_us ? -1 : 1;
    }
    return (int)a->type - (int)b->type;
}

/* Closes the file. The caller frees its records. */
static void *load(int fd, size_t record_size, size_t *count)
{
    struct stat status;
    if (fstat(fd, &status) < 0) {
        err(EX_OSERR, "cannot read the history");
    }
    *count = (size_t)status.st_size / record_size;
    void *records = array_new(*count, record_size);
    if (pread(fd, records, *count * record_size, 0) != status.st_size) {
        err(EX_OSERR, "cannot read the history");
    }
    close(fd);
    return records;
}

struct history history_load(const struct journal *journal)
{
    struct history history;
    size_t word_count = 0;
    history.events = load(journal->events, sizeof(struct event), &history.count);
    history.words = load(journal->words, sizeof(struct hold_word), &word_count);
    qsort(history.events, history.count, sizeof(struct event), by_time);
    return history;
}

void history_free(const struct history *history)
{
    free(history->events);
    free(history->words);
}

struct fault history_fault(const struct event *event)
{
    return (struct fault){.kind = (enum fault_kind)event->detail,
                          .worker = event->worker,
                          .nodes = event->nodes,
                          .at_ms = event->at_us / 1000,
                          .duration_ms = (event->until_us - event->at_us) / 1000,
                          .delay_ms = event->amount};
}
