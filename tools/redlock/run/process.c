/* process.c: finding a job's processes in /proc, and signalling them. */

#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"

#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif

/* ---- One process ---- */

/* What /proc/ID/stat says. All is 0 if there is no such process. */
struct facts {
    struct process process;
    pid_t parent;
    pid_t group;
    char state; /* 0 once its last thread has ended */
    char name[16];
};

static int open_directory(pid_t id)
{
    char path[32];
    char *start = path + sizeof path - 1;
    for (*start = '\0'; id > 0; id /= 10) {
        *--start = (char)('0' + id % 10);
    }
    start -= strlen("/proc/");
    memcpy(start, "/proc/", strlen("/proc/")); // NOLINT(bugprone-not-null-terminated-result)
    return open(start, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static struct facts read_facts(int directory, const char *file)
{
    enum { PARENT = 4, GROUP = 5, THREADS = 20, START = 22 }; /* numbered as in proc(5) */
    struct facts facts = {0};
    char text[512] = ""; /* "ID (NAME) STATE PARENT GROUP ..." */
    const int fd = openat(directory, file, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return facts;
    }
    const ssize_t size = read(fd, text, sizeof text - 4);
    close(fd);
    const char *name = size > 0 ? strchr(text, '(') : NULL;
    char *name_end = strrchr(text, ')');
    if (name == NULL || name_end == NULL) {
        return facts;
    }
    int64_t fields[START + 1] = {0};
    char *rest = name_end + 3;
    for (int field = PARENT; field <= START; field++) {
        fields[field] = strtoll(rest, &rest, 10);
    }
    facts = (struct facts){.process = {(pid_t)strtol(text, NULL, 10), fields[START]},
                           .parent = (pid_t)fields[PARENT],
                           .group = (pid_t)fields[GROUP]};
    if (strchr("ZX", name_end[2]) == NULL || fields[THREADS] > 1) {
        facts.state = name_end[2];
    }
    *name_end = '\0';
    memcpy(facts.name, name + 1, strnlen(name + 1, sizeof facts.name - 1));
    return facts;
}

static struct facts facts_of(pid_t id)
{
    struct facts facts = {0};
    const int directory = id > 0 ? open_directory(id) : -1;
    if (directory >= 0) {
        facts = read_facts(directory, "stat");
        close(directory);
    }
    return facts;
}

static bool is_same(struct process a, struct process b)
{
    return a.id != 0 && a.id == b.id && a.start_ticks == b.start_ticks;
}

struct process process_self(void)
{
    return read_facts(AT_FDCWD, "/proc/self/stat").process;
}

char process_state(struct process process)
{
    const struct facts facts = facts_of(process.id);
    return (char)(is_same(facts.process, process) ? facts.state : 0);
}

bool process_is_stopped(struct process process)
{
    const char state = process_state(process);
    return state == 'T' || state == 't';
}

/* An open directory of /proc stays with its process. Where the kernel cannot signal through one, as
 * before Linux 5.1, the number is used straight after the check. */
void process_signal(struct process process, int signal)
{
    const int directory = open_directory(process.id);
    if (directory < 0) {
        return;
    }
    if (is_same(read_facts(directory, "stat").process, process) &&
        syscall(SYS_pidfd_send_signal, directory, signal, NULL, 0) != 0 &&
        (errno == ENOSYS || errno == EPERM) && process_self().id == getpid()) {
        kill(process.id, signal);
    }
    close(directory);
}

/* Whether the parents lead from `facts` to `root`, through no process that began before `since`. */
static bool leads_to(const struct facts *facts, struct process root, int64_t since_ticks)
{
    struct facts child = *facts;
    while (child.process.id != 0 && child.process.start_ticks >= since_ticks) {
        const struct facts parent = facts_of(child.parent);
        if (is_same(parent.process, root)) {
            return true;
        }
        if (parent.process.id != 0 && parent.process.start_ticks <= child.process.start_ticks) {
            child = parent;
        } else if (facts_of(child.process.id).parent == child.parent) {
            return false; /* it has no parent that we may see */
        } else {
            child = facts_of(facts->process.id); /* the line has changed: follow it again */
            if (!is_same(child.process, facts->process)) {
                return false;
            }
        }
    }
    return false;
}

bool process_descends_from(struct process process, struct process ancestor)
{
    const struct facts facts = facts_of(process.id);
    return is_same(facts.process, process) && leads_to(&facts, ancestor, ancestor.start_ticks);
}

/* ---- A family ---- */

/* An entry as getdents64 gives it. opendir would allocate. */
struct entry {
    uint64_t inode;
    int64_t offset;
    unsigned short size;
    unsigned char type;
    char name[];
};

static bool is_member(const struct facts *facts, const struct family *family, bool has_keeper)
{
    const struct process keeper = family->keeper;
    if (facts->state == 0 || has_keeper) {
        return facts->state != 0 && leads_to(facts, keeper, keeper.start_ticks);
    }
    const bool is_older =
        facts->process.start_ticks == keeper.start_ticks && facts->process.id < keeper.id;
    return !is_older && facts->process.id != family->watchdog &&
           leads_to(facts, family->run, keeper.start_ticks);
}

static size_t visit_family(const struct family *family,
                           void (*visit)(void *context, const struct facts *member), void *context)
{
    const int all = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (all < 0) {
        return 0;
    }
    const bool has_keeper = process_state(family->keeper) != 0;
    size_t count = 0;
    _Alignas(struct entry) char entries[1024] = "";
    for (long size; (size = syscall(SYS_getdents64, all, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size;) {
            const struct entry *entry = (const void *)(entries + at);
            const struct facts facts = facts_of((pid_t)strtol(entry->name, NULL, 10));
            if (is_member(&facts, family, has_keeper)) {
                visit(context, &facts);
                count++;
            }
            at += entry->size;
        }
    }
    close(all);
    return count;
}

/* Processes are found first and signalled afterwards, so that what a handler of TERM starts in
 * order to clean up does not get TERM too. */
struct targets {
    int signal;
    pid_t group;
    size_t count;
    struct process each[4096];
};

static void signal_targets(struct targets *targets)
{
    for (size_t i = 0; i < targets->count; i++) {
        process_signal(targets->each[i], targets->signal);
        if (targets->signal == SIGTERM) {
            process_signal(targets->each[i], SIGCONT);
        }
    }
    targets->count = 0;
}

static void add_target(void *context, const struct facts *member)
{
    struct targets *targets = context;
    if (targets->group == 0 || member->group != targets->group) {
        targets->each[targets->count++] = member->process;
    }
    if (targets->signal == SIGKILL ||
        targets->count == sizeof targets->each / sizeof *targets->each) {
        signal_targets(targets);
    }
}

size_t process_signal_family(const struct family *family, pid_t group, int signal)
{
    struct targets targets = {.signal = signal, .group = group};
    const size_t count = visit_family(family, add_target, &targets);
    if (group != 0) {
        kill(-group, signal);
        kill(-group, SIGCONT);
    }
    signal_targets(&targets);
    return count;
}

struct list {
    char *text;
    size_t capacity;
};

static void add_name(void *context, const struct facts *member)
{
    const struct list *list = context;
    redlock__text_append(list->text, list->capacity, "%s%s (pid %d)",
                         list->text[0] != '\0' ? ", " : "", member->name, (int)member->process.id);
}

void process_list_family(const struct family *family, char *out, size_t capacity)
{
    out[0] = '\0';
    visit_family(family, add_name, &(struct list){out, capacity});
}
