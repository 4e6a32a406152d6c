/* arguments.h: checks what a caller passes, before anything is sent. Each function returns
 * REDLOCK_OK, or a failure with its message. */

#ifndef REDLOCK_API_ARGUMENTS_H
#define REDLOCK_API_ARGUMENTS_H

#include "engine/lock/hold.h"

/* It must not be NULL, nor have been opened before a fork. */
redlock_status redlock__check_client(const redlock_client *client);

redlock_status redlock__check_ttl(const redlock_client *client, int64_t ttl_ms);

/* Sets *target to the key of one name, which may be that of a slot. `value` may be NULL. */
redlock_status redlock__read_name(const redlock_client *client, const char *name, const char *value,
                                  char key[KEY_CAPACITY], struct target *target);

/* What an acquire or an adoption asks for. */
struct arguments {
    struct parameters parameters; /* without the keys themselves */
    int64_t wait_ns;
    redlock_canceller *canceller;
    const char *prefix;
    const char *names[NAMES_MAX]; /* sorted, without repeats */
};

/* For an adoption, `value` points to the value that was given; for an acquire it is NULL. */
redlock_status redlock__read_arguments(const redlock_client *client, const char *const *names,
                                       size_t count, const redlock_options *options,
                                       const char *const *value, struct arguments *arguments);

/* Writes the keys to `storage`, which needs parameters.target.keys_size bytes, and points the
 * parameters there. */
void redlock__arguments_write_keys(struct arguments *arguments, char *storage);

#endif
