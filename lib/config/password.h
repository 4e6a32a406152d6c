/* password.h: a password that is kept in a file. */

#ifndef REDLOCK_CONFIG_PASSWORD_H
#define REDLOCK_CONFIG_PASSWORD_H

#include "redlock.h"

/* Frees *password, and sets it to a copy of the file's only line. A failure changes nothing. */
redlock_status redlock__password_read(const char *path, char **password);

#endif
