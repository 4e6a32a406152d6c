/* lab.c: running redlock-lab, and seeing what it starts and writes. */

#include "lab/lab.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

/* Returns the state of a process, 'Z' if there is none. */
static char read_state(pid_t pid, pid_t *parent)
{
    char text[512];
    snprintf(text, sizeof text, "/proc/%d/stat", (int)pid);
    FILE *file = fopen(text, "re");
    if (file == NULL) {
        return 'Z';
    }
    const char *name_end = fgets(text, sizeof text, file) != NULL ? strrchr(text, ')') : NULL;
    fclose(file);
    if (name_end == NULL) {
        return 'Z';
    }
    *parent = (pid_t)strtol(name_end + 3, NULL, 10);
    return name_end[2];
}

bool process_is_gone(pid_t pid)
{
    pid_t parent = 0;
    return read_state(pid, &parent) == 'Z';
}

/* Reads /proc only once: that is slow on a busy machine, and a caller must not miss a pause. */
struct family family_of(pid_t head)
{
    glob_t paths;
    ck_assert_int_eq(glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &paths), 0);
    const size_t count = paths.gl_pathc;
    struct process {
        pid_t pid;
        pid_t parent;
        char state;
    } *all = calloc(count, sizeof *all);
    ck_assert_ptr_nonnull(all);
    for (size_t i = 0; i < count; i++) {
        all[i].pid = (pid_t)strtol(paths.gl_pathv[i] + strlen("/proc/"), NULL, 10);
        all[i].state = read_state(all[i].pid, &all[i].parent);
    }
    globfree(&paths);

    struct family family = {0};
    for (int i = -1; i < family.count; i++) {
        for (size_t j = 0; j < count; j++) {
            if (all[j].state != 'Z' && all[j].parent == (i < 0 ? head : family.pids[i])) {
                ck_assert_int_lt(family.count, COUNT_OF(family.pids));
                family.states[family.count] = all[j].state;
                family.pids[family.count++] = all[j].pid;
            }
        }
    }
    free(all);
    return family;
}

json_t *history_read(const char *path)
{
    json_t *history = json_array();
    for (const char *line = file_text(path); *line != '\0';) {
        const size_t length = strcspn(line, "\n");
        json_t *event = json_loadb(line, length, JSON_REJECT_DUPLICATES, NULL);
        ck_assert_msg(json_is_object(event) && line[length] == '\n', "bad line: %.200s", line);
        json_array_append_new(history, event);
        line += length + 1;
    }
    return history;
}

int history_count(const json_t *history, const char *pattern)
{
    char *text = format("%s", pattern);
    for (char *quote; (quote = strchr(text, '\'')) != NULL;) {
        *quote = '"';
    }
    json_t *fields = json_loads(text, 0, NULL);
    ck_assert_ptr_nonnull(fields);
    int count = 0;
    for (size_t i = 0; i < json_array_size(history); i++) {
        json_t *merged = json_copy(json_array_get(history, i));
        json_object_update(merged, fields);
        count += json_equal(merged, json_array_get(history, i));
        json_decref(merged);
    }
    json_decref(fields);
    return count;
}
