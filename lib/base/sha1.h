/* sha1.h: SHA-1, which names a helper key. It protects nothing, and a build without OpenSSL needs
 * it too. */

#ifndef REDLOCK_BASE_SHA1_H
#define REDLOCK_BASE_SHA1_H

#include <stddef.h>

enum { SHA1_SIZE = 20 };

void redlock__sha1(const char *bytes, size_t size, unsigned char digest[SHA1_SIZE]);

#endif
