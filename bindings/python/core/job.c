/* job.c: runs a call that the library has only in a blocking form, on a thread of its own. So the
 * caller waits on a descriptor here too, and can switch to other work or be interrupted. */

#include "core.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>

typedef redlock_status call_fn(redlock_client *client, struct job *job);

struct job {
    atomic_uint references; /* the thread's and the request's */
    atomic_bool is_finished;
    int fd;
    redlock_client *client;
    redlock_dispatcher *anchor; /* keeps the client's memory, should it close before the call */
    call_fn *call;
    redlock_config *config;
    redlock_options options;
    struct outcome outcome;
    size_t count;
    char *texts[]; /* `count` of them, and then NULL */
};

/* ---- The calls ---- */

static redlock_status adopt(redlock_client *client, struct job *job)
{
    return redlock_adopt_all(client, (const char *const *)job->texts + 1, job->count - 1,
                             job->texts[0], &job->options, &job->outcome.lock);
}

static redlock_status break_lock(redlock_client *client, struct job *job)
{
    return redlock_break(client, job->texts[0], job->texts[1]);
}

static redlock_status clear_cooldown(redlock_client *client, struct job *job)
{
    return redlock_clear_cooldown(client, job->texts[0], job->texts[1]);
}

static redlock_status read_history(redlock_client *client, struct job *job)
{
    redlock_history *history = NULL;
    const redlock_status status = redlock_history_read(client, job->texts[0], &history);
    if (status == REDLOCK_OK) {
        outcome_add_history(&job->outcome, history);
    }
    redlock_history_free(history);
    return status;
}

static redlock_status inspect(redlock_client *client, struct job *job)
{
    redlock_view *view = NULL;
    const redlock_status status = redlock_inspect(client, job->texts[0], &view);
    if (status == REDLOCK_OK) {
        outcome_add_view(&job->outcome, job->texts[0], view);
    }
    redlock_view_free(view);
    return status;
}

static int add_listed(void *context, const char *name, const redlock_view *view)
{
    struct job *job = context;
    outcome_add_view(&job->outcome, name, view);
    return job->references == 1;
}

static redlock_status list(redlock_client *client, struct job *job)
{
    return redlock_list(client, job->texts[0], add_listed, job);
}

static redlock_status list_cooldowns(redlock_client *client, struct job *job)
{
    return redlock_list_cooldowns(client, job->texts[0], add_listed, job);
}

static redlock_status probe(redlock_client *client, struct job *job)
{
    redlock_health *health = NULL;
    const redlock_status status = redlock_probe(client, job->texts[0], &health);
    if (status == REDLOCK_OK) {
        outcome_add_health(&job->outcome, health);
    }
    redlock_health_free(health);
    return status;
}

static redlock_status ready(redlock_client *client, struct job *Py_UNUSED(job))
{
    return redlock_ready(client);
}

static redlock_status reconfigure(redlock_client *client, struct job *job)
{
    return redlock_reconfigure(client, NULL, job->config);
}

static redlock_status trust(redlock_client *client, struct job *job)
{
    return redlock_trust(client, job->texts[0] != NULL);
}

static const struct {
    const char *name;
    call_fn *call;
} calls[] = {
    {"adopt", adopt},
    {"break", break_lock},
    {"clear_cooldown", clear_cooldown},
    {"history", read_history},
    {"inspect", inspect},
    {"list", list},
    {"list_cooldowns", list_cooldowns},
    {"probe", probe},
    {"ready", ready},
    {"reconfigure", reconfigure},
    {"trust", trust},
};

/* ---- A job's life ---- */

void job_leave(struct job *job)
{
    if (atomic_fetch_sub(&job->references, 1) > 1) {
        return;
    }
    redlock_detach(job->outcome.lock); /* an adoption that nobody waited for changes nothing */
    outcome_clear(&job->outcome);
    redlock_config_free(job->config);
    for (size_t i = 0; i < job->count; i++) {
        free(job->texts[i]);
    }
    if (job->fd >= 0) {
        close(job->fd);
    }
    free(job);
}

static void *run(void *context)
{
    struct job *job = context;
    outcome_set(&job->outcome, job->call(job->client, job));
    redlock_dispatcher_free(job->anchor);
    job->is_finished = true;
    eventfd_write(job->fd, 1);
    job_leave(job);
    return NULL;
}

/* The thread takes no signal, since one is meant to interrupt the program's own. */
static bool start_thread(struct job *job)
{
    sigset_t all;
    sigset_t before;
    pthread_t thread = {0};
    if (redlock_dispatcher_new(job->client, &job->anchor) != REDLOCK_OK) {
        return fail(REDLOCK_SYSTEM, NULL);
    }
    job->references++;
    job->fd = eventfd(0, EFD_CLOEXEC);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = job->fd < 0 ? errno : pthread_create(&thread, NULL, run, job);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error == 0) {
        pthread_detach(thread);
        return true;
    }
    job->references--;
    redlock_dispatcher_free(job->anchor);
    return fail(REDLOCK_SYSTEM, strerror(error));
}

/* Bytes are a text, a tuple is the options, and a list is settings. */
static bool add_argument(struct job *job, PyObject *argument)
{
    if (PyTuple_Check(argument)) {
        return read_options(argument, &job->options);
    }
    if (PyList_Check(argument)) {
        return (job->config = config_read(argument)) != NULL;
    }
    const char *text = PyBytes_AsString(argument);
    return text != NULL && ((job->texts[job->count++] = strdup(text)) || PyErr_NoMemory());
}

struct job *job_start(struct connection *connection, PyObject *arguments)
{
    const Py_ssize_t count = PyTuple_Size(arguments);
    struct job *job = calloc(1, sizeof *job + ((size_t)count + 1) * sizeof *job->texts);
    if (job == NULL) {
        PyErr_NoMemory();
        return NULL;
    }
    *job = (struct job){.references = 1, .fd = -1, .client = connection->client};
    for (size_t i = 0; count > 0 && i < sizeof calls / sizeof *calls; i++) {
        if (PyUnicode_CompareWithASCIIString(PyTuple_GetItem(arguments, 0), calls[i].name) == 0) {
            job->call = calls[i].call;
        }
    }
    bool is_well = job->call != NULL || fail(REDLOCK_INVALID, "there is no such call");
    for (Py_ssize_t i = 1; is_well && i < count; i++) {
        is_well = add_argument(job, PyTuple_GetItem(arguments, i));
    }
    if (is_well && connection_check(connection) && start_thread(job)) {
        return job;
    }
    job_leave(job);
    return NULL;
}

int job_fd(const struct job *job)
{
    return job->fd;
}

bool job_finish(struct job *job, struct outcome *out)
{
    if (!job->is_finished) {
        return false;
    }
    *out = job->outcome;
    job->outcome = (struct outcome){0};
    return true;
}
