/* password.c: a password that is kept in a file. */

#include "config/password.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "config/settings.h"
#include "config/textfile.h"

/* Sets *password to the file's one line that is not empty. */
static redlock_status find_password(struct textfile *file, const char **password)
{
    char *line = NULL;
    do {
        if (redlock__textfile_next(file, &line) != REDLOCK_OK) {
            return FAIL(REDLOCK_INVALID, "%s: %s", file->name, redlock_last_error());
        }
        if (line != NULL && *line != '\0') {
            if (*password != NULL) {
                return FAIL(REDLOCK_INVALID, "%s has more than one line", file->name);
            }
            *password = line;
        }
    } while (line != NULL);
    return *password != NULL ? REDLOCK_OK : FAIL(REDLOCK_INVALID, "%s is empty", file->name);
}

static redlock_status replace(char **password, const char *line)
{
    char *copy = strdup(line);
    if (copy == NULL) {
        return FAIL_NO_MEMORY();
    }
    free(*password);
    *password = copy;
    return REDLOCK_OK;
}

redlock_status redlock__password_read(const char *path, char **password)
{
    struct textfile file;
    const char *line = NULL;
    redlock_status status = redlock__textfile_read(&file, path, TEXT_MAX);
    if (status == REDLOCK_OK) {
        status = find_password(&file, &line);
    }
    if (status == REDLOCK_OK) {
        status = replace(password, line);
    }
    free(file.bytes);
    return status == REDLOCK_OK ? status : FAIL(status, "password_file: %s", redlock_last_error());
}
