/* module.c: the module, and its calls into the Python half of the package. */

#include "core.h"

#include <poll.h>

PyTypeObject *connection_type, *dispatcher_type, *holder_type, *request_type;
unsigned forks;

static PyObject *time_module, *sleep_name;

static void count_fork(void)
{
    forks++;
}

PyObject *none(void)
{
    Py_INCREF(Py_None);
    return Py_None;
}

void object_free(void *object)
{
    PyTypeObject *type = Py_TYPE((PyObject *)object);
    (__extension__(freefunc) PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF(type);
}

PyObject *fail(redlock_status status, const char *message)
{
    PyObject *text = PyBytes_FromString(message != NULL ? message : redlock_last_error());
    PyObject *errors = text != NULL ? PyImport_ImportModule("redlock._errors") : NULL;
    PyObject *error =
        errors != NULL ? PyObject_CallMethod(errors, "from_status", "iO", status, text) : NULL;
    if (error != NULL) {
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    }
    Py_XDECREF(error);
    Py_XDECREF(errors);
    Py_XDECREF(text);
    return NULL;
}

bool wait_readable(int fd, double seconds)
{
    PyObject *sleep = PyObject_GetAttr(time_module, sleep_name);
    if (sleep == NULL) {
        return false;
    }
    const bool is_patched = !PyCFunction_Check(sleep);
    Py_DECREF(sleep);
    if (!is_patched) {
        PyThreadState *thread = PyEval_SaveThread();
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, (int)(seconds * 1000) + 1);
        PyEval_RestoreThread(thread);
        return true;
    }
    PyObject *green = PyImport_ImportModule("redlock._green");
    PyObject *result =
        green != NULL ? PyObject_CallMethod(green, "wait_readable", "id", fd, seconds) : NULL;
    Py_XDECREF(green);
    Py_XDECREF(result);
    return result != NULL;
}

static PyObject *deliver_log(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return log_deliver() ? none() : NULL;
}

static PyObject *get_forks(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return PyLong_FromUnsignedLong(forks);
}

static PyObject *close_all(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    connections_close();
    return none();
}

static bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type)
{
    *type = (PyTypeObject *)PyType_FromSpec(spec);
    return *type != NULL &&
           PyObject_SetAttrString(module, strrchr(spec->name, '.') + 1, (PyObject *)*type) == 0;
}

static PyMethodDef functions[] = {
    {"config", config_new, METH_O, NULL},
    {"deliver_log", deliver_log, METH_NOARGS, NULL},
    {"forks", get_forks, METH_NOARGS, NULL},
    {"close_all", close_all, METH_NOARGS, NULL},
    {0},
};

/* It does not declare Py_MOD_GIL_NOT_USED, so a free-threaded Python turns its lock on for it. */
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "redlock._core", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__core(void);
PyMODINIT_FUNC PyInit__core(void)
{
    /* This runs after the program's own exit handlers, when no daemon thread can go on working. */
    if (Py_AtExit(connections_close) != 0) {
        PyErr_SetString(PyExc_ImportError, "redlock: the interpreter has too many exit functions");
        return NULL;
    }
    if (pthread_atfork(NULL, NULL, count_fork) != 0) {
        return PyErr_NoMemory();
    }
    time_module = PyImport_ImportModule("time");
    sleep_name = time_module != NULL ? PyUnicode_InternFromString("sleep") : NULL;
    holders = sleep_name != NULL ? PySet_New(NULL) : NULL;
    PyObject *module = holders != NULL ? PyModule_Create(&definition) : NULL;
    if (module != NULL && add_type(module, &connection_spec, &connection_type) &&
        add_type(module, &dispatcher_spec, &dispatcher_type) &&
        add_type(module, &holder_spec, &holder_type) &&
        add_type(module, &request_spec, &request_type) &&
        PyObject_SetAttrString(module, "holders", holders) == 0 &&
        PyModule_AddStringConstant(module, "version", redlock_version()) == 0) {
        return module;
    }
    Py_XDECREF(module);
    return NULL;
}
