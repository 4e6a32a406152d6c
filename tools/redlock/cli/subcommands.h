/* subcommands.h: each subcommand's name, operands, function and help. */

#ifndef REDLOCK_TOOL_SUBCOMMANDS_H
#define REDLOCK_TOOL_SUBCOMMANDS_H

#include "redlock.h"

struct arguments;

enum subcommand_id {
    NO_SUBCOMMAND,
    RUN,
    HOLD,
    ACQUIRE,
    EXTEND,
    RELEASE,
    STATUS,
    LIST,
    WATCH,
    HISTORY,
    DOCTOR,
    READY,
    TRUST,
    SUBCOMMAND_COUNT
};

enum operands { NO_OPERANDS, OPTIONAL_NAME, NAME_ONLY, NAME_AND_VALUE, NAME_AND_COMMAND };

struct subcommand {
    const char *name;
    enum operands operands;

    /* One of these is set. It returns the exit status. */
    int (*run)(const struct arguments *arguments);
    int (*run_with_client)(redlock_client *client, const struct arguments *arguments);

    const char *synopsis; /* with the summary, its line in `redlock --help` */
    const char *summary;
    const char *introduction; /* its own help, before and after the flags */
    const char *conclusion;
};

extern const struct subcommand subcommand_table[SUBCOMMAND_COUNT];

/* These catch signals before the client starts its threads, so they open it themselves. */
int subcommand_run(const struct arguments *arguments);
int subcommand_hold(const struct arguments *arguments);
int subcommand_acquire(const struct arguments *arguments);

int subcommand_extend(redlock_client *client, const struct arguments *arguments);
int subcommand_release(redlock_client *client, const struct arguments *arguments);
int subcommand_status(redlock_client *client, const struct arguments *arguments);
int subcommand_list(redlock_client *client, const struct arguments *arguments);
int subcommand_watch(redlock_client *client, const struct arguments *arguments);
int subcommand_history(redlock_client *client, const struct arguments *arguments);
int subcommand_ready(redlock_client *client, const struct arguments *arguments);
int subcommand_doctor(redlock_client *client, const struct arguments *arguments);
int subcommand_trust(redlock_client *client, const struct arguments *arguments);

#endif
