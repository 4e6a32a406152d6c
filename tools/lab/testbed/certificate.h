/* certificate.h: a self-signed certificate for 127.0.0.1 and localhost, which all nodes share. */

#ifndef LAB_CERTIFICATE_H
#define LAB_CERTIFICATE_H

#include <limits.h>
#include <stdbool.h>

struct certificate {
    char path[PATH_MAX];
    char key_path[PATH_MAX];
};

struct certificate certificate_paths(const char *directory);

/* Writes both files with the openssl command, or says why not on standard error. */
bool certificate_make(const char *directory);

#endif
