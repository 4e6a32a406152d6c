/* library.c: the blocking calls of this build of libredlock, or of another to compare it with. */

#include "library.h"

#include <dlfcn.h>

#ifndef RTLD_DEEPBIND
#define RTLD_DEEPBIND 0 /* with musl, link the other build with -Bsymbolic */
#endif

#define OWN(name) .name = redlock_##name,
struct library library = {LIBRARY_FUNCTIONS(OWN)};

const char *library_load(const char *path)
{
#define ROW(name) {"redlock_" #name, offsetof(struct library, name)},
    static const struct {
        const char *name;
        size_t offset;
    } functions[] = {LIBRARY_FUNCTIONS(ROW)};

    /* Unless it is this very build, its calls of its own functions must not come to ours. */
    void *handle = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
    if (handle == NULL) {
        handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
    }
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        void *function = handle != NULL ? dlsym(handle, functions[i].name) : NULL;
        if (function == NULL) {
            return dlerror();
        }
        *(void **)((char *)&library + functions[i].offset) = function; /* as POSIX allows */
    }
    return NULL;
}
