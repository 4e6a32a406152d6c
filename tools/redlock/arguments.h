/* arguments.h: the command line, read and checked. */

#ifndef REDLOCK_TOOL_ARGUMENTS_H
#define REDLOCK_TOOL_ARGUMENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "flags.h"

enum { SETTINGS_MAX = 64 };

/* The strings point into argv; one that was not given is NULL. */
struct arguments {
    enum subcommand_id subcommand;
    const char *name;
    const char *value;
    char *const *command; /* for `run`, this or `script` */
    const char *script;
    const char *check;

    const char *nodes;
    const char *config;
    const char *settings[SETTINGS_MAX]; /* each has an "=" */
    size_t setting_count;

    int64_t ttl_ms;
    int64_t wait_ms;
    int64_t grace_ms;
    int64_t min_hold_ms;
    int64_t max_hold_ms; /* 0 for no limit */
    int64_t linger_ms;
    int64_t check_every_ms;
    int busy_status;
    bool nonblock;
    bool fence;
    bool reentrant;
    bool force;
    bool json;
    bool verbose;
    bool help;
    bool version;
};

/* Says what is wrong, if it returns false. */
bool arguments_parse(struct arguments *arguments, int argc, char *const *argv);

#endif
