/* events_file.c: the file that a user's program appends to, read into the history as it grows. */

#include "events_file.h"

#include "common/array.h"
#include "common/text.h"
#include "line.h"
#include "program.h"

#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_LINES = 5000000,
    MAX_FILE_MB = 500,
    /* A write's notice follows its bytes, and on a busy machine by long. A hold's first line seldom
     * shares a write with the line before, so its notice is worth a longer wait. */
    NOTICE_WAIT_MS = 5,
    FIRST_NOTICE_WAIT_MS = 200, /* less than the monitor takes for a stall of the machine */
    STILL_WRITING_US = 20000
};

struct events_file {
    const struct run *run;
    int fd;
    int inotify;
    off_t offset; /* of the first byte that is not part of a recorded line */
    int64_t lines;
    int64_t last_line_us;
    json_t *holds; /* each word, with [its hold, its token] */

    /* The start of the file. If it changes, the program has overwritten it. */
    char start[LINE_MAX_SIZE];
    size_t start_size;

    /* One notice for each write, in order. */
    _Alignas(struct inotify_event) char notices[16384];
    size_t notices_size;
    size_t notices_used;
    bool awaits_notices;
    int writer; /* of the latest line */
};

struct events_path events_file_path(const struct run *run, int worker)
{
    struct events_path path;
    snprintf(path.text, sizeof path.text, "%s/events/%d", cluster_directory(run->testbed.cluster),
             worker + 1);
    return path;
}

struct events_file *events_file_create(const struct run *run)
{
    const struct events_path first = events_file_path(run, 0);
    struct events_path directory = first;
    directory.text[strlen(first.text) - strlen("/1")] = '\0';
    mkdir(directory.text, 0700);

    struct events_file *file = array_new(1, sizeof *file);
    file->run = run;
    file->holds = json_object();
    file->fd = open(first.text, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    bool ok = file->fd >= 0 && file->holds != NULL;
    for (int worker = 1; ok && worker < run->plan->workers; worker++) {
        ok = link(first.text, events_file_path(run, worker).text) == 0;
    }
    /* inotify merges equal notices that are next to each other. The second watch puts a nameless
     * one after each write, so that none is merged. */
    file->inotify = ok ? inotify_init1(IN_CLOEXEC | IN_NONBLOCK) : -1;
    if (file->inotify < 0 || inotify_add_watch(file->inotify, directory.text, IN_MODIFY) < 0 ||
        inotify_add_watch(file->inotify, first.text, IN_MODIFY) < 0) {
        err(EX_OSERR, "cannot make the events file in %s, and watch it", directory.text);
    }
    return file;
}

void events_file_free(struct events_file *file)
{
    if (file != NULL) {
        close(file->fd);
        close(file->inotify);
        json_decref(file->holds);
        free(file);
    }
}

int events_file_fd(const struct events_file *file)
{
    return file->inotify;
}

/* ---- Whose a line is ---- */

static bool read_notices(struct events_file *file, int wait_ms)
{
    poll(&(struct pollfd){.fd = file->inotify, .events = POLLIN}, 1, wait_ms);
    const ssize_t size = read(file->inotify, file->notices, sizeof file->notices);
    file->notices_size = size > 0 ? (size_t)size : 0;
    file->notices_used = 0;
    return size > 0;
}

/* A line with no notice of its own came in one write with the line before. */
static int next_writer(struct events_file *file, bool begins_hold)
{
    const int wait_ms = begins_hold ? FIRST_NOTICE_WAIT_MS : NOTICE_WAIT_MS;
    while (file->notices_used < file->notices_size ||
           read_notices(file, file->awaits_notices ? wait_ms : 0)) {
        const struct inotify_event *notice = (const void *)(file->notices + file->notices_used);
        file->notices_used += sizeof *notice + notice->len;
        const long number = notice->len > 0 ? strtol(notice->name, NULL, 10) : 0;
        if (number >= 1 && number <= file->run->plan->workers) {
            return (int)number - 1;
        }
    }
    file->awaits_notices = false;
    return file->writer;
}

/* ---- Lines ---- */

static void refuse_line(const struct events_file *file, const char *bytes, size_t size,
                        const char *problem)
{
    char shown[80];
    text_escape(shown, sizeof shown, bytes, size);
    program_give_up(
        file->run->shared,
        "line %" PRId64 " of $REDLOCK_LAB_EVENTS %s: \"%s\". A line is one word that "
        "is unique to the hold, then if it has one a space and its fencing token, and a "
        "newline",
        file->lines, problem, shown);
}

/* Returns the word's [hold, token]. A new word is a new hold. */
static const json_t *find_hold(struct events_file *file, const struct line *line, int64_t at_us)
{
    json_t *known = json_object_get(file->holds, line->word);
    if (known != NULL) {
        return known;
    }
    const uint32_t hold = file->run->shared->grants++;
    known = json_pack("[II]", (json_int_t)hold, (json_int_t)line->token);
    if (json_object_set_new_nocheck(file->holds, line->word, known) != 0) {
        errx(EX_OSERR, "out of memory for the holds");
    }
    history_name_hold(&file->run->journal, line->word);
    history_append(&file->run->journal, &(struct event){.type = EVENT_GRANT,
                                                        .at_us = at_us,
                                                        .since_us = at_us,
                                                        .until_us = at_us,
                                                        .token = line->token,
                                                        .worker = file->writer,
                                                        .hold = hold});
    return known;
}

static void record_line(struct events_file *file, const char *bytes, size_t size)
{
    struct shared *shared = file->run->shared;
    file->lines++;
    struct line line;
    const char *problem = line_parse(bytes, size, &line);
    file->writer =
        next_writer(file, line.word[0] != '\0' && json_object_get(file->holds, line.word) == NULL);
    if (problem != NULL) {
        refuse_line(file, bytes, size, problem);
    }
    if (problem != NULL || line.word[0] == '\0') {
        return;
    }
    /* No two lines share a time, so that the history keeps their order. */
    file->last_line_us = max64(shared_now_us(shared), file->last_line_us + 1);
    const json_t *known = find_hold(file, &line, file->last_line_us);
    const uint32_t hold = (uint32_t)json_integer_value(json_array_get(known, 0));
    if (line.token != (uint64_t)json_integer_value(json_array_get(known, 1))) {
        refuse_line(file, bytes, size, "has the word of an earlier line, but not its token");
        return;
    }
    history_append(&file->run->journal, &(struct event){.type = EVENT_LINE,
                                                        .at_us = file->last_line_us,
                                                        .amount = file->lines,
                                                        .token = line.token,
                                                        .worker = file->writer,
                                                        .hold = hold});
    shared->writers = 1U << file->writer;
    shared->first_hold_writes += hold == 0;
    shared->writes++;
}

/* Records the whole lines in the next block, and says whether there were any. */
static bool read_block(struct events_file *file, bool last)
{
    char block[16 * LINE_MAX_SIZE];
    const ssize_t size = pread(file->fd, block, sizeof block, file->offset);
    const char *end = block + (size > 0 ? size : 0);
    const char *rest = block;
    for (const char *newline; (newline = memchr(rest, '\n', (size_t)(end - rest))) != NULL;
         rest = newline + 1) {
        record_line(file, rest, (size_t)(newline - rest));
    }
    if (rest == block && size > 0 && (size > LINE_MAX_SIZE || last)) {
        file->lines++;
        refuse_line(file, block, (size_t)size, "does not end");
    }
    file->offset += rest - block;
    return rest > block;
}

static bool is_sound(struct events_file *file)
{
    struct shared *shared = file->run->shared;
    struct stat status = {0};
    char start[sizeof file->start];
    const ssize_t size = pread(file->fd, start, sizeof start, 0);
    fstat(file->fd, &status);
    if (status.st_size < file->offset || size < (ssize_t)file->start_size ||
        memcmp(start, file->start, file->start_size) != 0 ||
        status.st_nlink < (nlink_t)file->run->plan->workers) {
        program_give_up(shared, "the program overwrote or replaced $REDLOCK_LAB_EVENTS. It must "
                                "append to it, as >> does");
    } else if (file->lines > MAX_LINES || status.st_size > (off_t)MAX_FILE_MB * 1000000) {
        program_give_up(shared,
                        "the program wrote more than %d lines or %d MB to $REDLOCK_LAB_EVENTS. A "
                        "line every 10 ms is enough",
                        MAX_LINES, MAX_FILE_MB);
    } else {
        file->start_size = (size_t)size;
        memcpy(file->start, start, file->start_size);
    }
    return !shared->unusable;
}

void events_file_read(struct events_file *file, bool last)
{
    /* Any notice that the last call left over was of a write that it had already read. */
    read_notices(file, 0);
    file->awaits_notices = true;
    while (is_sound(file) && read_block(file, last)) {
    }
    if (shared_now_us(file->run->shared) - file->last_line_us > STILL_WRITING_US) {
        file->run->shared->writers = 0;
    }
}
