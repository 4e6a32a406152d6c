/* core.h: the objects of redlock._core, which redlock/_core.pyi describes from Python's side.
 *
 * The interpreter's lock guards every field here. It is kept during the library's calls that do not
 * block, so no use of a handle can overlap the call that ends it. That cannot deadlock, because no
 * thread of the library ever asks for it. */

#ifndef REDLOCK_PYTHON_CORE_H
#define REDLOCK_PYTHON_CORE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <pthread.h>
#include <redlock.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <structmember.h>
#include <unistd.h>

#pragma GCC visibility push(hidden)

/* A type's slots are functions stored as `void *`, which POSIX allows and ISO C does not. */
#define SLOT(function) (__extension__(void *)(function))

enum { IDLE_MAX = 8 };

struct dispatcher {
    PyObject base;
    redlock_dispatcher *handle; /* NULL once closed */
    struct request *reported;   /* those whose callbacks have just run, each with a reference */
    Py_ssize_t pending;
};

struct connection {
    PyObject base;
    redlock_client *client; /* NULL once closed */
    unsigned forks;
    bool is_closing;
    pthread_mutex_t close_mutex;       /* for `client`, once it is closing */
    struct connection *next;           /* in the list of all that exist */
    struct dispatcher *idle[IDLE_MAX]; /* kept for the next blocking calls */
    size_t idle_count;
};

struct holder {
    PyObject base;
    redlock_lock *lock;            /* read it through holder_lock */
    struct connection *connection; /* that of `lock` */
    unsigned long long serial;     /* counts the grants, to tell one from the next */
    PyObject *value;
    unsigned long long fence;
    unsigned slot;
};

/* What a call has reported. It is plain C, so that a callback or a job's thread can fill it in. */
struct outcome {
    redlock_status status;
    char *message;
    redlock_lock *lock;
    struct rows *rows;
};

/* One call, from its submission to its result. It is made first and submitted afterwards, so that
 * Python has something to cancel wherever an interrupt falls. */
struct request {
    PyObject base;
    struct connection *connection;
    struct dispatcher *dispatcher; /* NULL for a job */
    bool is_shared;                /* the dispatcher is an event loop's, which dispatches it */
    redlock_canceller *canceller;  /* may be NULL */
    struct job *job;
    struct holder *holder;     /* who gets the grant */
    unsigned long long serial; /* the holder's, for the grant that this gave it */
    bool is_pending;           /* the library has a reference to it */
    bool is_reported;          /* it is in the dispatcher's list */
    bool is_cancelled;
    struct request *next_reported;
    struct outcome outcome;
};

/* ---- module.c ---- */

extern PyTypeObject *connection_type, *dispatcher_type, *holder_type, *request_type;

/* How many forks lie between the import and this process. A pid would not tell a process from its
 * ancestors, since pids are used again. */
extern unsigned forks;

/* Py_RETURN_NONE of later Pythons' headers leaves out a reference that earlier Pythons need. */
PyObject *none(void);
void object_free(void *object);

/* Sets the exception for `status`, and returns NULL. With no `message`, it has the last error. */
PyObject *fail(redlock_status status, const char *message);

/* Waits for a short while, as gevent or eventlet want if they are in use. False is an exception. */
bool wait_readable(int fd, double seconds);

/* ---- log.c ---- */

redlock_log_fn log_queue;

/* Hands the queued lines to `logging`. False is an exception. */
bool log_deliver(void);

/* ---- connection.c ---- */

extern PyType_Spec connection_spec;

PyObject *config_new(PyObject *module, PyObject *settings);
redlock_config *config_read(PyObject *settings);
bool connection_is_open(const struct connection *connection);

/* As connection_is_open, but false is an exception. */
bool connection_check(const struct connection *connection);
void connections_close(void);

/* ---- dispatcher.c ---- */

extern PyType_Spec dispatcher_spec;

struct dispatcher *dispatcher_borrow(struct connection *connection);
void dispatcher_give_back(struct connection *connection, struct dispatcher *dispatcher);

/* Runs the callbacks that are due, or with `closes` all of them. Adds their requests to the list
 * `reported`, unless that is NULL. */
void dispatcher_run(struct dispatcher *dispatcher, bool closes, PyObject *reported);

/* ---- request.c ---- */

extern PyType_Spec request_spec;

struct request *request_new(struct connection *connection, struct dispatcher *shared);

/* Does what a callback may not, since it can run any Python code. */
void request_settle(struct request *request);
PyObject *request_release(struct request *request, PyObject *holder);

/* Returns 1 once there is a result, 0 after `seconds`, or -1 for an exception. */
int request_wait(struct request *request, double seconds);
bool read_options(PyObject *tuple, redlock_options *options);

/* ---- holder.c ---- */

extern PyType_Spec holder_spec;

/* The set of holders that have a lock, which keeps them from the garbage collector. */
extern PyObject *holders;

/* Returns NULL if it has none, or only that of the process which forked this one. */
redlock_lock *holder_lock(const struct holder *holder);

/* Returns false if it has a lock already. */
bool holder_give(struct holder *holder, struct connection *connection, redlock_lock *lock);

/* Returns holder_lock, which the caller must end. */
redlock_lock *holder_take(struct holder *holder);

/* ---- job.c ---- */

/* Starts the call that `arguments` name. */
struct job *job_start(struct connection *connection, PyObject *arguments);
int job_fd(const struct job *job);

/* Moves the outcome to `out`, if there is one yet. */
bool job_finish(struct job *job, struct outcome *out);
void job_leave(struct job *job);

/* ---- outcome.c ---- */

/* Keeps the status, and for a failure this thread's last error. */
void outcome_set(struct outcome *outcome, redlock_status status);
void outcome_clear(struct outcome *outcome);

/* Each adds a row, which is a line of JSON. */
void outcome_add_view(struct outcome *outcome, const char *name, const redlock_view *view);
void outcome_add_health(struct outcome *outcome, const redlock_health *health);
void outcome_add_history(struct outcome *outcome, const redlock_history *history);

/* Raises the failure, or else returns the rows so far as bytes and forgets them. */
PyObject *outcome_take(struct outcome *outcome);

#pragma GCC visibility pop

#endif
