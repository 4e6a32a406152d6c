/* arguments.h: the command line, read and checked. */

#ifndef REDLOCK_TOOL_ARGUMENTS_H
#define REDLOCK_TOOL_ARGUMENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "flags.h"
#include "times.h"

enum { SETTINGS_MAX = 64 };

/* The library's limits. */
enum { NAME_SIZE_MAX = 1024, NAMES_MAX = 64, SLOTS_MAX = 1024 };

struct kind {
    bool shared;
    unsigned slots; /* 0 for a lock without */
};

/* The strings point into argv; one that was not given is NULL. */
struct arguments {
    enum subcommand_id subcommand;
    const char *name;
    const char *names[NAMES_MAX]; /* `name`, and then those of --also, each once */
    size_t name_count;
    struct kind kind;
    const char *value;
    const char *owner;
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
    int64_t cooldown_ms;
    int64_t since_ms; /* 0 for no limit */
    struct period at;
    int busy_status;
    bool has_ttl;
    bool nonblock;
    bool waits_young; /* -n, and no -w */
    bool fence;
    bool reentrant;
    bool reload;
    bool retry_failed;
    bool force;
    bool clear_cooldown;
    bool json;
    bool prometheus;
    bool verbose;
    bool help;
    bool version;
};

/* Says what is wrong, if it returns false. */
bool arguments_parse(struct arguments *arguments, int argc, char *const *argv);

#endif
