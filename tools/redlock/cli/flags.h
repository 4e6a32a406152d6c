/* flags.h: the flags. */

#ifndef REDLOCK_TOOL_FLAGS_H
#define REDLOCK_TOOL_FLAGS_H

#include <getopt.h>
#include <stdbool.h>

#include "subcommands.h"

enum flag_id {
    FLAG_NONBLOCK,
    FLAG_WAIT,
    FLAG_TIMEOUT,
    FLAG_TTL,
    FLAG_FENCE,
    FLAG_ALSO,
    FLAG_SHARED,
    FLAG_SLOTS,
    FLAG_COOLDOWN,
    FLAG_RETRY_FAILED,
    FLAG_GRACE,
    FLAG_MIN_HOLD,
    FLAG_MAX_HOLD,
    FLAG_LINGER,
    FLAG_CHECK,
    FLAG_CHECK_EVERY,
    FLAG_REENTRANT,
    FLAG_RELOAD,
    FLAG_CONFLICT_EXIT_CODE,
    FLAG_COMMAND,
    FLAG_FORCE,
    FLAG_CLEAR_COOLDOWN,
    FLAG_OWNER,
    FLAG_SINCE,
    FLAG_AT,
    FLAG_JSON,
    FLAG_PROMETHEUS,
    FLAG_NODES,
    FLAG_CONFIG,
    FLAG_SET,
    FLAG_VERBOSE,
    FLAG_HELP,
    FLAG_VERSION,

    /* Only for scripts that were written for flock(1). */
    FLAG_NONBLOCKING,
    FLAG_NB,
    FLAG_EXCLUSIVE,
    FLAG_CLOSE,
    FLAG_FCNTL,
    FLAG_UNLOCK,
    FLAG_NO_FORK,
    FLAG_START,
    FLAG_LENGTH,

    FLAG_COUNT
};

struct flag {
    const char *name;
    const char *operand;  /* NULL if it takes none */
    const char *letters;  /* its short forms */
    unsigned subcommands; /* a bit for each that takes it */
    const char *help;     /* NULL keeps it out of --help */
    const char *refusal;  /* if not NULL, why it cannot be used */
};

extern const struct flag flag_table[FLAG_COUNT];

bool flag_applies(enum flag_id flag, enum subcommand_id subcommand);

/* The arguments of getopt_long. With them it returns each operand in its place, as OPERAND. */
enum { OPERAND = 1 };
struct getopt_tables {
    char letters[4 * FLAG_COUNT];
    struct option options[FLAG_COUNT + 1];
};

/* They depend on the subcommand, since --cooldown has no operand in `release`. */
void flags_for_getopt(struct getopt_tables *tables, enum subcommand_id subcommand);

/* Returns the flag that getopt_long's code stands for, or FLAG_COUNT. */
enum flag_id flag_of_code(int code);

/* Whether `word`, such as "--m", is the start of any flag's name. */
bool is_flag_prefix(const char *word);

#endif
