/* command.c: the program that `run` was given: its environment, its exec, and why that failed. */

#include "command.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "output.h"

const char *command_shell(void)
{
    const char *shell = getenv("SHELL");
    return shell != NULL && shell[0] != '\0' ? shell : "/bin/sh";
}

static const char *program(const struct arguments *arguments)
{
    return arguments->script != NULL ? command_shell() : arguments->command[0];
}

bool command_prepare_environment(const struct arguments *arguments)
{
    return setenv("REDLOCK_NAME", arguments->name, 1) == 0 && unsetenv("REDLOCK_FENCE") == 0 &&
           unsetenv("REDLOCK_SLOT") == 0;
}

/* execvp says EACCES for a command that is nowhere, if any directory in PATH is closed to us. */
static bool is_missing_from_path(const char *name)
{
    const char *path = getenv("PATH");
    if (path == NULL || strchr(name, '/') != NULL) {
        return false;
    }
    for (;;) {
        const int length = (int)strcspn(path, ":");
        char file[PATH_MAX];
        snprintf(file, sizeof file, "%.*s%s%s", length, path, length > 0 ? "/" : "", name);
        if (access(file, F_OK) == 0) {
            return false;
        }
        if (path[length] == '\0') {
            return true;
        }
        path += length + 1;
    }
}

static bool set_number(const char *variable, uint64_t number)
{
    return setenv(variable, phrase("%" PRIu64, number).text, 1) == 0;
}

int command_exec(const struct arguments *arguments, const struct ancestor *holder)
{
    if ((holder->fence != 0 && !set_number("REDLOCK_FENCE", holder->fence)) ||
        (arguments->kind.slots > 0 && !set_number("REDLOCK_SLOT", holder->slot))) {
        return errno;
    }
    const char *name = program(arguments);
    if (arguments->script != NULL) {
        execlp(name, name, "-c", arguments->script, (char *)NULL);
    } else {
        execvp(name, arguments->command);
    }
    const int error = errno;
    return error == EACCES && is_missing_from_path(name) ? ENOENT : error;
}

int command_failure_status(int error)
{
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

void command_explain_failure(const struct arguments *arguments, int error)
{
    const char *name = program(arguments);
    say("cannot run %s: %s", quote_argument(name).text,
        error == ENOENT && strchr(name, '/') == NULL ? "command not found" : strerror(error));
    if (error == ENOENT && strchr(name, ' ') != NULL) {
        say("to give a whole shell command as one argument, use -c");
    }
}
