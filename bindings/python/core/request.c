/* request.c: one call of the library: submitting it, waiting for it, and cancelling it. */

#include "core.h"

#include <time.h>

/* A waiter wakes this often, to deliver the log and to run the handler of a signal that did not
 * interrupt it. */
#define TICK_S 0.25

struct request *request_new(struct connection *connection, struct dispatcher *shared)
{
    struct request *self = (void *)PyType_GenericAlloc(request_type, 0);
    if (self != NULL) {
        Py_INCREF(connection);
        Py_XINCREF(shared);
        self->connection = connection;
        self->dispatcher = shared;
        self->is_shared = shared != NULL;
    }
    return self;
}

static PyObject *construct(PyTypeObject *Py_UNUSED(type), PyObject *arguments,
                           PyObject *Py_UNUSED(keywords))
{
    struct connection *connection = NULL;
    struct dispatcher *shared = NULL;
    return PyArg_ParseTuple(arguments, "O!|O!", connection_type, &connection, dispatcher_type,
                            &shared)
               ? (PyObject *)request_new(connection, shared)
               : NULL;
}

static void request_free(struct request *self)
{
    if (self->job != NULL) {
        job_leave(self->job);
    }
    if (self->dispatcher != NULL && !self->is_shared) {
        dispatcher_give_back(self->connection, self->dispatcher);
    } else {
        Py_XDECREF(self->dispatcher);
    }
    redlock_canceller_free(self->canceller);
    outcome_clear(&self->outcome);
    Py_XDECREF(self->holder);
    Py_DECREF(self->connection);
    object_free(self);
}

/* ---- Callbacks. They run no Python code, so nothing can reach the dispatcher meanwhile. ---- */

static void report(struct request *self, redlock_status status, bool is_last)
{
    outcome_set(&self->outcome, status);
    if (!self->is_reported) {
        Py_INCREF(self);
        self->is_reported = true;
        self->next_reported = self->dispatcher->reported;
        self->dispatcher->reported = self;
    }
    if (is_last) {
        self->is_pending = false;
        self->dispatcher->pending--;
        Py_DECREF(self);
    }
}

static void on_done(void *context, redlock_status status, redlock_lock *lock)
{
    struct request *self = context;
    self->outcome.lock = self->holder != NULL ? lock : NULL;
    report(self, status, true);
}

static void on_view(void *context, redlock_status status, const redlock_view *view)
{
    struct request *self = context;
    if (view != NULL) {
        outcome_add_view(&self->outcome, "", view);
    }
    report(self, status, view == NULL);
}

void request_settle(struct request *request)
{
    redlock_lock *lock = request->outcome.lock;
    if (lock == NULL) {
        return;
    }
    request->outcome.lock = NULL;
    if (!request->is_cancelled && holder_give(request->holder, request->connection, lock)) {
        request->serial = request->holder->serial;
        return;
    }
    redlock_release_async(NULL, lock, NULL, NULL);
    request->outcome.status = REDLOCK_INVALID;
    request->outcome.message = strdup("this Lock is in use: call client.lock() for each holder");
}

/* ---- Submitting ---- */

static bool prepare(struct request *self, bool needs_canceller)
{
    if (!connection_check(self->connection)) {
        return false;
    }
    if (needs_canceller && redlock_canceller_new(&self->canceller) != REDLOCK_OK) {
        return fail(REDLOCK_SYSTEM, NULL);
    }
    if (self->dispatcher == NULL) {
        self->dispatcher = dispatcher_borrow(self->connection);
    }
    return self->dispatcher != NULL;
}

static PyObject *submitted(struct request *self, redlock_status status)
{
    if (status != REDLOCK_OK) {
        return fail(status, NULL);
    }
    Py_INCREF(self);
    self->is_pending = true;
    self->dispatcher->pending++;
    return none();
}

bool read_options(PyObject *tuple, redlock_options *options)
{
    *options = (redlock_options)REDLOCK_OPTIONS_INIT;
    return PyArg_ParseTuple(tuple, "LLILKKL", &options->ttl_ms, &options->wait_ms, &options->flags,
                            &options->max_hold_ms, &options->slots, &options->reentry,
                            &options->cooldown_ms);
}

static PyObject *acquire(PyObject *object, PyObject *arguments)
{
    struct request *self = (struct request *)object;
    struct holder *holder = NULL;
    PyObject *names = NULL;
    PyObject *tuple = NULL;
    redlock_options options;
    if (!PyArg_ParseTuple(arguments, "O!O!O", holder_type, &holder, &PyTuple_Type, &names,
                          &tuple) ||
        !read_options(tuple, &options)) {
        return NULL;
    }
    /* Freeing the dispatcher would report a grant that is due, and so start its cooldown. */
    if (!prepare(self, self->is_shared || options.cooldown_ms > 0)) {
        return NULL;
    }
    const Py_ssize_t count = PyTuple_Size(names);
    const char **texts = calloc((size_t)count + 1, sizeof *texts);
    if (texts == NULL) {
        return PyErr_NoMemory();
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        texts[i] = PyBytes_AsString(PyTuple_GetItem(names, i));
    }
    Py_INCREF(holder);
    self->holder = holder;
    options.canceller = self->canceller;
    const redlock_status status = redlock_acquire_async(self->dispatcher->handle, texts,
                                                        (size_t)count, &options, on_done, self);
    free(texts);
    return submitted(self, status);
}

/* With a ttl it extends the holder's lock, and without one it waits for its loss. */
static PyObject *follow(PyObject *object, PyObject *arguments)
{
    struct request *self = (struct request *)object;
    struct holder *holder = NULL;
    long long ttl_ms = -1;
    if (!PyArg_ParseTuple(arguments, "O!|L", holder_type, &holder, &ttl_ms) ||
        !prepare(self, false)) {
        return NULL;
    }
    redlock_dispatcher *dispatcher = self->dispatcher->handle;
    redlock_lock *lock = holder_lock(holder);
    if (lock == NULL) {
        return fail(REDLOCK_LOST, "the lock has been released");
    }
    return submitted(self, ttl_ms < 0
                               ? redlock_on_loss(dispatcher, lock, on_done, self)
                               : redlock_extend_async(dispatcher, lock, ttl_ms, on_done, self));
}

PyObject *request_release(struct request *request, PyObject *holder)
{
    if (!PyObject_TypeCheck(holder, holder_type)) {
        return PyErr_Format(PyExc_TypeError, "only a Lock can be released");
    }
    const bool can_wait = connection_is_open(request->connection) && prepare(request, false);
    PyErr_Clear();
    redlock_lock *lock = holder_take((struct holder *)holder);
    if (lock == NULL) {
        return none();
    }
    if (can_wait) {
        return submitted(
            request, redlock_release_async(request->dispatcher->handle, lock, on_done, request));
    }
    /* The client is closed, or descriptors have run out. Neither may keep the handle alive. */
    PyThreadState *thread = PyEval_SaveThread();
    const redlock_status status = redlock_release(lock);
    PyEval_RestoreThread(thread);
    outcome_set(&request->outcome, status);
    return none();
}

static PyObject *release(PyObject *self, PyObject *holder)
{
    return request_release((struct request *)self, holder);
}

static PyObject *watch(PyObject *object, PyObject *name)
{
    struct request *self = (struct request *)object;
    const char *text = PyBytes_AsString(name);
    if (text == NULL || !prepare(self, self->is_shared)) {
        return NULL;
    }
    return submitted(self,
                     redlock_watch(self->dispatcher->handle, text, self->canceller, on_view, self));
}

static PyObject *start(PyObject *object, PyObject *arguments)
{
    struct request *self = (struct request *)object;
    PyObject *call = NULL;
    struct holder *holder = NULL;
    if (!PyArg_ParseTuple(arguments, "O!|O!", &PyTuple_Type, &call, holder_type, &holder)) {
        return NULL;
    }
    Py_XINCREF(holder);
    self->holder = holder;
    self->job = job_start(self->connection, call);
    return self->job != NULL ? none() : NULL;
}

/* ---- Waiting ---- */

static int fd_of(const struct request *self)
{
    return self->job != NULL ? job_fd(self->job) : redlock_dispatcher_fd(self->dispatcher->handle);
}

static bool is_ready(const struct request *self)
{
    return self->job == NULL && !self->is_reported &&
           (!self->is_pending || self->outcome.rows != NULL);
}

static void collect(struct request *self)
{
    if (self->job != NULL && job_finish(self->job, &self->outcome)) {
        job_leave(self->job);
        self->job = NULL;
        request_settle(self);
    } else if (self->is_pending && !self->is_shared) {
        dispatcher_run(self->dispatcher, false, NULL);
    }
}

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Whatever can raise comes before collecting: a grant that is not collected starts no cooldown. */
int request_wait(struct request *request, double seconds)
{
    const double deadline_s = now_s() + seconds;
    do {
        if (!is_ready(request) && seconds > 0 &&
            !wait_readable(fd_of(request), seconds < TICK_S ? seconds : TICK_S)) {
            return -1;
        }
        if (PyErr_CheckSignals() != 0 || !log_deliver()) {
            return -1;
        }
        collect(request);
        if (is_ready(request)) {
            return 1;
        }
        if (request->connection->forks != forks) {
            fail(REDLOCK_CANCELLED, "the call was made by the process that forked this one");
            return -1;
        }
        seconds = deadline_s - now_s();
    } while (seconds > 0);
    return 0;
}

static PyObject *wait_for(PyObject *self, PyObject *seconds)
{
    const double limit_s = PyFloat_AsDouble(seconds);
    const int result = PyErr_Occurred() ? -1 : request_wait((struct request *)self, limit_s);
    return result < 0 ? NULL : PyBool_FromLong(result);
}

static PyObject *result(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    return outcome_take(&((struct request *)self)->outcome);
}

static PyObject *own_fd(PyObject *object, PyObject *Py_UNUSED(nothing))
{
    const struct request *self = (struct request *)object;
    return self->is_shared || is_ready(self) ? none() : PyLong_FromLong(fd_of(self));
}

/* ---- Cancelling ---- */

static PyObject *cancel(PyObject *object, PyObject *Py_UNUSED(ignored))
{
    struct request *self = (struct request *)object;
    self->is_cancelled = true;
    redlock_cancel(self->canceller);
    if (self->job != NULL) {
        job_leave(self->job);
        self->job = NULL;
    } else if (self->is_pending && !self->is_shared) {
        dispatcher_run(self->dispatcher, true, NULL);
    }
    if (self->serial != 0 && self->serial == self->holder->serial) {
        redlock_release_async(NULL, holder_take(self->holder), NULL, NULL);
    }
    return none();
}

static PyObject *enter(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    Py_INCREF(self);
    return self;
}

static PyMethodDef methods[] = {
    {"acquire", acquire, METH_VARARGS, NULL},
    {"extend", follow, METH_VARARGS, NULL},
    {"on_loss", follow, METH_VARARGS, NULL},
    {"release", release, METH_O, NULL},
    {"watch", watch, METH_O, NULL},
    {"start", start, METH_VARARGS, NULL},
    {"wait", wait_for, METH_O, NULL},
    {"result", result, METH_NOARGS, NULL},
    {"own_fd", own_fd, METH_NOARGS, NULL},
    {"cancel", cancel, METH_NOARGS, NULL},
    {"__enter__", enter, METH_NOARGS, NULL},
    {"__exit__", cancel, METH_VARARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, SLOT(construct)},
    {Py_tp_dealloc, SLOT(request_free)},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec request_spec = {"redlock._core.Request", sizeof(struct request), 0, Py_TPFLAGS_DEFAULT,
                            slots};
