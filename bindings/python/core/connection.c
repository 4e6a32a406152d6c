/* connection.c: a client of the library, in the one process that opened it. */

#include "core.h"

static struct connection *connections;

/* ---- Settings ---- */

redlock_config *config_read(PyObject *settings)
{
    redlock_config *config = NULL;
    redlock_status status = redlock_config_new(&config);
    const Py_ssize_t count = PyList_Size(settings);
    for (Py_ssize_t i = 0; i < count && status == REDLOCK_OK && !PyErr_Occurred(); i++) {
        const char *key = NULL;
        const char *value = NULL;
        if (PyArg_ParseTuple(PyList_GetItem(settings, i), "yy", &key, &value)) {
            status = strcmp(key, "config") == 0 ? redlock_config_load(config, value)
                                                : redlock_config_set(config, key, value);
        }
    }
    if (status != REDLOCK_OK) {
        fail(status, NULL);
    }
    if (PyErr_Occurred()) {
        redlock_config_free(config);
        return NULL;
    }
    redlock_config_set_log(config, log_queue, NULL);
    return config;
}

static void config_free(PyObject *capsule)
{
    redlock_config_free(PyCapsule_GetPointer(capsule, "config"));
}

PyObject *config_new(PyObject *Py_UNUSED(module), PyObject *settings)
{
    redlock_config *config = config_read(settings);
    PyObject *capsule = config != NULL ? PyCapsule_New(config, "config", config_free) : NULL;
    if (capsule == NULL) {
        redlock_config_free(config);
    }
    return capsule;
}

/* ---- Opening and closing ---- */

static PyObject *connection_new(PyTypeObject *type, PyObject *arguments,
                                PyObject *Py_UNUSED(keywords))
{
    PyObject *capsule = NULL;
    const redlock_config *config =
        PyArg_ParseTuple(arguments, "O", &capsule) ? PyCapsule_GetPointer(capsule, "config") : NULL;
    struct connection *self = config != NULL ? (void *)PyType_GenericAlloc(type, 0) : NULL;
    if (self == NULL) {
        return NULL;
    }
    self->forks = forks;
    pthread_mutex_init(&self->close_mutex, NULL);
    self->next = connections;
    connections = self;
    const redlock_status status = redlock_open(NULL, config, &self->client);
    if (status != REDLOCK_OK) {
        fail(status, NULL);
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

bool connection_is_open(const struct connection *connection)
{
    return !connection->is_closing && connection->forks == forks;
}

bool connection_check(const struct connection *connection)
{
    return connection_is_open(connection) || fail(REDLOCK_CANCELLED, "the client is closed");
}

/* A second closer waits for the first, so that the process cannot end before the releases. */
static void close_client(struct connection *self)
{
    if (self->forks == forks) {
        pthread_mutex_lock(&self->close_mutex);
        redlock_close(self->client);
        self->client = NULL;
        pthread_mutex_unlock(&self->close_mutex);
    }
}

void connections_close(void)
{
    for (struct connection *each = connections; each != NULL; each = each->next) {
        each->is_closing = true;
        close_client(each);
    }
}

static void end(struct connection *self)
{
    self->is_closing = true;
    PyThreadState *thread = PyEval_SaveThread();
    close_client(self);
    PyEval_RestoreThread(thread);
    while (self->idle_count > 0) {
        Py_DECREF(self->idle[--self->idle_count]);
    }
}

static void connection_free(struct connection *self)
{
    struct connection **link = &connections;
    while (*link != self) {
        link = &(*link)->next;
    }
    *link = self->next;
    end(self);
    object_free(self);
}

static PyObject *connection_close(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    end((struct connection *)self);
    return log_deliver() ? none() : NULL;
}

static PyObject *connection_count(PyObject *object, PyObject *arguments)
{
    const struct connection *self = (struct connection *)object;
    int counter = 0;
    if (!PyArg_ParseTuple(arguments, "i", &counter) || !log_deliver()) {
        return NULL;
    }
    return PyLong_FromUnsignedLongLong(
        connection_is_open(self) ? redlock_count(self->client, (redlock_counter)counter) : 0);
}

static PyMethodDef methods[] = {
    {"close", connection_close, METH_NOARGS, NULL},
    {"count", connection_count, METH_VARARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, SLOT(connection_new)},
    {Py_tp_dealloc, SLOT(connection_free)},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec connection_spec = {"redlock._core.Connection", sizeof(struct connection), 0,
                               Py_TPFLAGS_DEFAULT, slots};
