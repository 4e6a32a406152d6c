/* log.c: keeps the library's log lines until the program next calls into the package. */

#include "core.h"

enum { LINES_MAX = 1000 };

struct line {
    struct line *next;
    unsigned forks; /* a forked child leaves its parent's lines to the parent */
    redlock_log_level level;
    char text[];
};

/* Any thread adds to this stack. It has no mutex, which a fork could leave locked. */
static _Atomic(struct line *) newest;
static atomic_uint line_count;

/* Lines taken from the stack, in order. The interpreter's lock guards it. */
static struct line *oldest;

void log_queue(void *context, redlock_log_level level, const char *message)
{
    (void)context;
    const unsigned count = atomic_load(&line_count);
    if (count >= LINES_MAX) {
        level = REDLOCK_LOG_WARNING;
        message = "log lines were dropped, since the program made no call that could deliver them";
    }
    const size_t size = strlen(message) + 1;
    struct line *line = count <= LINES_MAX ? malloc(sizeof *line + size) : NULL;
    if (line != NULL) {
        *line = (struct line){.next = atomic_load(&newest), .forks = forks, .level = level};
        memcpy(line->text, message, size);
        atomic_fetch_add(&line_count, 1);
        while (!atomic_compare_exchange_weak(&newest, &line->next, line)) {
        }
    }
}

static struct line *next_line(void)
{
    if (oldest == NULL && atomic_load(&newest) != NULL) {
        for (struct line *next, *line = atomic_exchange(&newest, NULL); line != NULL; line = next) {
            next = line->next;
            line->next = oldest;
            oldest = line;
        }
    }
    struct line *line = oldest;
    if (line != NULL) {
        oldest = line->next;
        atomic_fetch_sub(&line_count, 1);
    }
    return line;
}

static bool deliver(const struct line *line)
{
    PyObject *errors = PyImport_ImportModule("redlock._errors");
    PyObject *result =
        errors != NULL ? PyObject_CallMethod(errors, "log", "iy", line->level, line->text) : NULL;
    Py_XDECREF(errors);
    Py_XDECREF(result);
    return result != NULL;
}

bool log_deliver(void)
{
    bool is_well = true;
    for (struct line *line; is_well && (line = next_line()) != NULL; free(line)) {
        is_well = line->forks != forks || deliver(line);
    }
    return is_well;
}
