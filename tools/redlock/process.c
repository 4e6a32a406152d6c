/* process.c: what /proc says of other processes. */

#include "process.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

struct process {
    char name[64];
    char state; /* as ps shows it; 0 if there is no such process */
};

struct process_file process_file_of(pid_t pid)
{
    struct process_file file;
    snprintf(file.path, sizeof file.path, "/proc/%d/stat", (int)pid);
    return file;
}

static struct process read_process(const struct process_file *file)
{
    struct process process = {0};
    char text[sizeof process.name] = ""; /* "PID (NAME) STATE ..." */
    const int fd = open(file->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return process;
    }
    const ssize_t size = read(fd, text, sizeof text - 3);
    close(fd);
    const char *name_start = size > 0 ? strchr(text, '(') : NULL;
    const char *name_end = name_start != NULL ? strrchr(name_start, ')') : NULL;
    if (name_end != NULL) {
        memcpy(process.name, name_start + 1, (size_t)(name_end - name_start - 1));
        process.state = name_end[2];
    }
    return process;
}

bool process_is_running(const struct process_file *file)
{
    const char state = read_process(file).state;
    return state != 0 && state != 'T' && state != 't';
}

void process_list_group(pid_t group, char *out, size_t capacity)
{
    out[0] = '\0';
    DIR *all = opendir("/proc");
    if (all == NULL) {
        return;
    }
    for (const struct dirent *entry = readdir(all); entry != NULL; entry = readdir(all)) {
        const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid <= 0 || getpgid(pid) != group) {
            continue;
        }
        const struct process_file file = process_file_of(pid);
        const struct process process = read_process(&file);
        if (process.state != 0 && process.state != 'Z') {
            redlock__text_append(out, capacity, "%s%s (pid %d)", out[0] != '\0' ? ", " : "",
                                 process.name, (int)pid);
        }
    }
    closedir(all);
}
