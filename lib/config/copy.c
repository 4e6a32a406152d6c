/* copy.c: deep copies of texts and addresses. */

#include "config/copy.h"

#include <stdlib.h>
#include <string.h>

bool redlock__copy_text(char **to, const char *text)
{
    *to = text != NULL ? strdup(text) : NULL;
    return *to != NULL || text == NULL;
}

#define STRINGS_OF(address)                                                                        \
    {                                                                                              \
        &(address)->host, &(address)->username, &(address)->password, &(address)->password_file,   \
            &(address)->tls_ca, &(address)->tls_cert, &(address)->tls_key,                         \
            &(address)->tls_server_name                                                            \
    }

bool redlock__address_copy(struct address *to, const struct address *from)
{
    *to = *from;
    char **const strings[] = STRINGS_OF(to);
    bool copied = true;
    /* To the end even after a failure: no string may stay shared with the original. */
    for (size_t i = 0; i < sizeof strings / sizeof *strings; i++) {
        copied = redlock__copy_text(strings[i], *strings[i]) && copied;
    }
    if (!copied) {
        redlock__address_clear(to);
    }
    return copied;
}

void redlock__address_clear(struct address *address)
{
    char **const strings[] = STRINGS_OF(address);
    for (size_t i = 0; i < sizeof strings / sizeof *strings; i++) {
        free(*strings[i]);
        *strings[i] = NULL;
    }
}
