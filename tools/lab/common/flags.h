/* flags.h: reading a subcommand's flags from one table, which also gives its --help.
 *
 * Bad usage ends the process with a message and EX_USAGE, so read flags before starting anything.
 */

#ifndef LAB_FLAGS_H
#define LAB_FLAGS_H

#include <redlock.h>
#include <stdint.h>

enum { LAB_MAX_NODES = 31 }; /* as many as a client can list */

struct flag {
    const char *name;
    char letter;          /* or 0 */
    const char *argument; /* its placeholder in the help, or NULL if it takes none */
    const char *help;     /* newlines are indented; NULL leaves the flag out of the help */
};

struct usage {
    const char *command;  /* "chaos" */
    const char *operands; /* their synopsis, or NULL if there may be none */
    const char *about;
    const struct flag *flags; /* ends with a NULL name */
    const char *notes;        /* printed last, or NULL */
};

/* Returns the next flag's index in the table, with its argument in optarg; or -1, with the first
 * operand at argv[optind]. argv[0] is the subcommand. Answers --help itself, and exits. */
int flags_next(const struct usage *usage, int argc, char **argv);

/* These read `text`, which the message calls `what` ("--seed"). */
int64_t flags_number(const char *what, const char *text, int64_t min, int64_t max);
int64_t flags_duration_ms(const char *what, const char *text, int64_t min_ms, int64_t max_ms);

/* Reads the argument of --rtt. */
int64_t flags_rtt_ms(const char *text);

/* Applies the argument of --set. A bad setting exits with EX_CONFIG. */
void flags_setting(redlock_config *config, const char *assignment);

#endif
