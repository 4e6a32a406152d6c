/* dispatcher.c: a descriptor to wait on, and the callbacks behind it. An event loop has one for all
 * of its tasks, and a blocking call borrows one for itself. */

#include "core.h"

static struct dispatcher *make(struct connection *connection)
{
    struct dispatcher *self = (void *)PyType_GenericAlloc(dispatcher_type, 0);
    if (self == NULL || !connection_check(connection)) {
        Py_XDECREF(self);
        return NULL;
    }
    const redlock_status status = redlock_dispatcher_new(connection->client, &self->handle);
    if (status != REDLOCK_OK) {
        fail(status, NULL);
        Py_CLEAR(self);
    }
    return self;
}

struct dispatcher *dispatcher_borrow(struct connection *connection)
{
    return connection->idle_count > 0 ? connection->idle[--connection->idle_count]
                                      : make(connection);
}

void dispatcher_give_back(struct connection *connection, struct dispatcher *dispatcher)
{
    if (dispatcher->handle != NULL && !connection->is_closing &&
        connection->idle_count < IDLE_MAX) {
        connection->idle[connection->idle_count++] = dispatcher;
    } else {
        Py_DECREF(dispatcher);
    }
}

void dispatcher_run(struct dispatcher *dispatcher, bool closes, PyObject *reported)
{
    if (closes) {
        redlock_dispatcher_free(dispatcher->handle);
        dispatcher->handle = NULL;
    } else {
        redlock_dispatch(dispatcher->handle, 0);
    }
    for (struct request *request; (request = dispatcher->reported) != NULL;) {
        dispatcher->reported = request->next_reported;
        request->is_reported = false;
        request_settle(request);
        if (reported != NULL) {
            PyList_Append(reported, &request->base);
        }
        Py_DECREF(request);
    }
}

static PyObject *dispatcher_new(PyTypeObject *Py_UNUSED(type), PyObject *arguments,
                                PyObject *Py_UNUSED(keywords))
{
    struct connection *connection = NULL;
    return PyArg_ParseTuple(arguments, "O!", connection_type, &connection)
               ? (PyObject *)make(connection)
               : NULL;
}

static void dispatcher_free(struct dispatcher *self)
{
    redlock_dispatcher_free(self->handle); /* a pending request would have kept it alive */
    object_free(self);
}

static PyObject *dispatcher_fileno(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    return PyLong_FromLong(redlock_dispatcher_fd(((struct dispatcher *)self)->handle));
}

static PyObject *dispatcher_dispatch(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    PyObject *reported = PyList_New(0);
    if (reported != NULL) {
        dispatcher_run((struct dispatcher *)self, false, reported);
    }
    if (reported == NULL || PyErr_Occurred() || PyList_Reverse(reported) != 0) {
        Py_CLEAR(reported);
    }
    return reported;
}

static PyObject *dispatcher_close(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    dispatcher_run((struct dispatcher *)self, true, NULL);
    return none();
}

static PyMethodDef methods[] = {
    {"fileno", dispatcher_fileno, METH_NOARGS, NULL},
    {"dispatch", dispatcher_dispatch, METH_NOARGS, NULL},
    {"close", dispatcher_close, METH_NOARGS, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"pending", T_PYSSIZET, offsetof(struct dispatcher, pending), READONLY, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, SLOT(dispatcher_new)},
    {Py_tp_dealloc, SLOT(dispatcher_free)},
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {0},
};

PyType_Spec dispatcher_spec = {"redlock._core.Dispatcher", sizeof(struct dispatcher), 0,
                               Py_TPFLAGS_DEFAULT, slots};
