/* worker.c: what the processes that do a trial's work have in common. */

#include "worker.h"

#include <err.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/text.h"

enum { STACK_SIZE = 512 * 1024 };

static double cpu_s(int who)
{
    struct rusage usage = {0};
    getrusage(who, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

void meter_start(struct meter *meter, const struct job *job)
{
    char go;
    if (dprintf(STDOUT_FILENO, "ready\n") < 0 || read(STDIN_FILENO, &go, 1) != 1) {
        _exit(EXIT_FAILURE);
    }
    meter->figures = json_object();
    meter->cpu_at_start_s = cpu_s(RUSAGE_SELF) + cpu_s(RUSAGE_CHILDREN);
    meter->start_us = clock_now_us();
    meter->end_us = meter->start_us + job->plan->duration_ms * 1000;
}

void meter_set(struct meter *meter, enum figure figure, double value)
{
    json_object_set_new(meter->figures, FIGURES[figure].key, json_real(value));
}

double meter_seconds(const struct meter *meter)
{
    return (double)(clock_now_us() - meter->start_us) / 1e6;
}

double meter_cpu_s(const struct meter *meter)
{
    return cpu_s(RUSAGE_SELF) + cpu_s(RUSAGE_CHILDREN) - meter->cpu_at_start_s;
}

void meter_report(struct meter *meter, int threads)
{
    json_int_t end_us = clock_now_us();
    double cpu = meter_cpu_s(meter);
    json_t *cycles = json_array();
    for (int i = 0; i < threads; i++) {
        json_array_append_new(cycles, json_integer(meter->cycles[i]));
    }
    json_t *report = json_pack("{sI sI sf so so so}", "start_us", (json_int_t)meter->start_us,
                               "end_us", end_us, "cpu_s", cpu, "cycles", cycles, "times_us",
                               histogram_to_json(&meter->times), "figures", meter->figures);
    char *line = json_dumps(report, JSON_COMPACT);
    if (line == NULL || dprintf(STDOUT_FILENO, "%s\n", line) < 0) {
        worker_fail("cannot report: %s", strerror(errno));
    }
    free(line);
    json_decref(report);
}

void worker_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vwarnx(format, arguments);
    va_end(arguments);
    _exit(EXIT_FAILURE);
}

void worker_check(redlock_status status)
{
    if (status != REDLOCK_OK) {
        worker_fail("%s", library.last_error());
    }
}

int worker_lock_count(const struct job *job)
{
    return job->plan->locks / (job->trial->is_tenth ? 10 : 1);
}

/* Each build of the library needs a config of its own making. */
static redlock_config *make_config(const struct plan *plan)
{
    redlock_config *config;
    worker_check(library.config_new(&config));
    for (const char *const *setting = plan->settings; *setting != NULL; setting++) {
        const int size = (int)strcspn(*setting, "=");
        char key[64];
        snprintf(key, sizeof key, "%.*s", size, *setting);
        worker_check(library.config_set(config, key, *setting + size + 1));
    }
    return config;
}

redlock_client *worker_open(const struct job *job)
{
    redlock_config *config = make_config(job->plan);
    redlock_client *client;
    worker_check(library.open(job->nodes, config, &client));
    library.config_free(config);
    int64_t deadline_us = clock_now_us() + PATIENCE_MS * INT64_C(1000);
    while (library.count(client, REDLOCK_COUNT_CONNECTED_NOW) < (uint64_t)job->usable_nodes) {
        if (clock_now_us() > deadline_us) {
            worker_fail("cannot connect to the %d nodes that answered before", job->usable_nodes);
        }
        clock_sleep_ms(5);
    }
    return client;
}

pthread_t worker_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int error = pthread_create(&thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    if (error != 0) {
        worker_fail("cannot start a thread: %s", strerror(error));
    }
    return thread;
}

static long status_field(const char *status, const char *label)
{
    const char *field = strstr(status, label);
    if (field == NULL) {
        worker_fail("/proc/self/status does not give the memory and the threads");
    }
    return strtol(field + strlen(label), NULL, 10);
}

struct footprint worker_footprint(void)
{
    char status[8192];
    text_read_proc(getpid(), "status", status, sizeof status);
    return (struct footprint){.memory_kib = (double)status_field(status, "\nVmRSS:"),
                              .threads = (int)status_field(status, "\nThreads:")};
}
