/* holder.c: the base of Lock. It has the handle, and the methods that end one. They are in C since
 * an interrupt can fall on the first instruction of a Python function, before any `try`. */

#include "core.h"

#include <math.h>

PyObject *holders;

redlock_lock *holder_lock(const struct holder *holder)
{
    return holder->lock != NULL && holder->connection->forks == forks ? holder->lock : NULL;
}

bool holder_give(struct holder *holder, struct connection *connection, redlock_lock *lock)
{
    if (holder_lock(holder) != NULL) {
        return false;
    }
    const char *text = redlock_value(lock);
    PyObject *value = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape");
    if (value == NULL || PySet_Add(holders, &holder->base) != 0) {
        Py_XDECREF(value);
        PyErr_Clear();
        return false;
    }
    PyObject *old_value = holder->value;
    struct connection *old_connection = holder->connection;
    Py_INCREF(connection);
    holder->lock = lock;
    holder->connection = connection;
    holder->serial++;
    holder->value = value;
    holder->fence = redlock_fence(lock);
    holder->slot = redlock_slot(lock);
    Py_XDECREF(old_value);
    Py_XDECREF(old_connection);
    return true;
}

redlock_lock *holder_take(struct holder *holder)
{
    redlock_lock *lock = holder_lock(holder);
    holder->lock = NULL;
    PySet_Discard(holders, &holder->base);
    return lock;
}

/* It has a handle here only if that was lost, and has been swept out of `holders`. */
static void holder_free(struct holder *self)
{
    redlock_release_async(NULL, holder_lock(self), NULL, NULL);
    Py_XDECREF(self->value);
    Py_XDECREF(self->connection);
    object_free(self);
}

/* ---- Ending the handle ---- */

enum ending { BY_RELEASE, BY_BLOCK, BY_BLOCK_THAT_RAISED };

/* The work of a block stands if the lock was held throughout, and its own exception goes first. */
static PyObject *conclude(struct outcome *outcome, enum ending ending)
{
    bool raises = outcome->status != REDLOCK_OK &&
                  (ending != BY_BLOCK_THAT_RAISED || outcome->status != REDLOCK_LOST);
    if (ending != BY_RELEASE && outcome->status == REDLOCK_NO_QUORUM && outcome->message != NULL) {
        log_queue(NULL, REDLOCK_LOG_WARNING, outcome->message);
        raises = false;
    }
    if (!log_deliver()) {
        return NULL;
    }
    return raises ? outcome_take(outcome) : none();
}

static PyObject *end(struct holder *self, enum ending ending)
{
    struct request *request = self->lock != NULL ? request_new(self->connection, NULL) : NULL;
    PyObject *result = request != NULL ? request_release(request, &self->base) : NULL;
    if (result == NULL) {
        redlock_release_async(NULL, holder_take(self), NULL, NULL);
        result = PyErr_Occurred() ? NULL : none();
    } else if (request_wait(request, INFINITY) < 0) {
        Py_CLEAR(result);
        if (request->is_pending) {
            dispatcher_run(request->dispatcher, true, NULL); /* the release still goes out */
        }
    } else {
        Py_DECREF(result);
        result = conclude(&request->outcome, ending);
    }
    Py_XDECREF(request);
    return result;
}

static PyObject *release(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    return end((struct holder *)self, BY_RELEASE);
}

static PyObject *leave(PyObject *self, PyObject *exception)
{
    const bool raised = PyTuple_Size(exception) > 0 && PyTuple_GetItem(exception, 0) != Py_None;
    return end((struct holder *)self, raised ? BY_BLOCK_THAT_RAISED : BY_BLOCK);
}

/* Lock._leave_async submits the release. If it did not get so far, nobody waits for it. */
static PyObject *leave_async(PyObject *object, PyObject *exception)
{
    struct holder *self = (struct holder *)object;
    const unsigned long long serial = self->serial;
    PyObject *awaitable = PyObject_CallMethod(object, "_leave_async", "O", exception);
    if (self->serial == serial) {
        redlock_release_async(NULL, holder_take(self), NULL, NULL);
    }
    return awaitable;
}

static PyObject *detach(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    redlock_lock *lock = holder_take((struct holder *)self);
    PyThreadState *thread = PyEval_SaveThread();
    redlock_detach(lock);
    PyEval_RestoreThread(thread);
    return PyObject_GetAttrString(self, "value");
}

static PyObject *let_go_if_lost(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    if (redlock_validity_ms(holder_lock((struct holder *)self)) == 0) {
        PySet_Discard(holders, self);
    }
    return none();
}

/* ---- Reading ---- */

static PyObject *get_value(PyObject *object, void *Py_UNUSED(closure))
{
    PyObject *value = ((struct holder *)object)->value;
    Py_XINCREF(value);
    return value != NULL ? value : PyUnicode_FromString("");
}

static PyObject *get_validity(PyObject *self, void *Py_UNUSED(closure))
{
    if (!log_deliver()) {
        return NULL;
    }
    const int64_t validity_ms = redlock_validity_ms(holder_lock((struct holder *)self));
    return PyFloat_FromDouble((double)validity_ms / 1000);
}

static PyObject *get_grant(PyObject *object, void *Py_UNUSED(closure))
{
    const struct holder *self = (struct holder *)object;
    return PyLong_FromUnsignedLongLong(holder_lock(self) != NULL ? self->serial : 0);
}

static PyMethodDef methods[] = {
    {"release", release, METH_NOARGS,
     "Gives the lock up, if this object has it.\n\n"
     "Raises LostError if it had been lost, or NoQuorumError if it may have to expire by itself."},
    {"detach", detach, METH_NOARGS,
     "Stops renewing, and leaves the lock to expire or be adopted. Returns its value."},
    {"_let_go_if_lost", let_go_if_lost, METH_NOARGS, NULL},
    {"__exit__", leave, METH_VARARGS, NULL},
    {"__aexit__", leave_async, METH_VARARGS, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {"value", get_value, NULL, "What the nodes store.", NULL},
    {"validity", get_validity, NULL,
     "For how many more seconds the lock is certain to be ours; 0 if it is not ours.", NULL},
    {"_grant", get_grant, NULL, NULL, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"fence", T_ULONGLONG, offsetof(struct holder, fence), READONLY, "The fencing token, or 0."},
    {"slot", T_UINT, offsetof(struct holder, slot), READONLY, "The slot that it has, from 0."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, SLOT(PyType_GenericNew)},
    {Py_tp_dealloc, SLOT(holder_free)},
    {Py_tp_methods, methods},
    {Py_tp_getset, properties},
    {Py_tp_members, members},
    {0},
};

PyType_Spec holder_spec = {"redlock._core.Holder", sizeof(struct holder), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
