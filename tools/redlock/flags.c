/* flags.c: the flags, and how they may be abbreviated. */

#include "flags.h"

#include <stdio.h>
#include <string.h>

#define IN(subcommand) (1U << (subcommand))
#define ACQUIRING (IN(RUN) | IN(ACQUIRE))
#define ANYWHERE (~0U)

enum { LONG_FLAG = 256 }; /* getopt_long's code for a long flag, less the flag_id */

const struct flag flag_table[FLAG_COUNT] = {
    [FLAG_NONBLOCK] = {SINCE_1_0, "nonblock", NULL, "n", ACQUIRING,
                       .help = "try once; the default is to wait for ever"},
    [FLAG_WAIT] = {SINCE_1_0, "wait", "DURATION", "w", ACQUIRING,
                   .help = "wait this long; a bare number is seconds"},
    [FLAG_TIMEOUT] = {SINCE_1_0, "timeout", "DURATION", "", ACQUIRING,
                      .help = "the same as --wait"},
    [FLAG_TTL] = {SINCE_1_0, "ttl", "DURATION", "", ACQUIRING | IN(EXTEND),
                  .help = "the length of the lease (10s)"},
    [FLAG_FENCE] = {SINCE_1_0, "fence", NULL, "", ACQUIRING,
                    .help = "get a token that rises with every grant"},
    [FLAG_GRACE] = {SINCE_1_0, "grace", "DURATION", "", IN(RUN),
                    .help = "from TERM to KILL (ttl/5; at most ttl/2)"},
    [FLAG_MIN_HOLD] = {SINCE_1_0, "min-hold", "DURATION", "", IN(RUN),
                       .help = "hold the lock for at least this long"},
    [FLAG_MAX_HOLD] = {SINCE_1_0, "max-hold", "DURATION", "", IN(RUN),
                       .help = "end the command after this long"},
    [FLAG_LINGER] = {SINCE_1_1, "linger", "DURATION", "", IN(RUN),
                     .help = "the time that leftover processes get (2s)"},
    [FLAG_CHECK] = {SINCE_1_1, "check", "STRING", "", IN(RUN),
                    .help = "end the command if STRING fails 3 times in a row"},
    [FLAG_CHECK_EVERY] = {SINCE_1_1, "check-every", "DURATION", "", IN(RUN),
                          .help = "the check's interval and time limit (5s)"},
    [FLAG_REENTRANT] = {SINCE_1_1, "reentrant", NULL, "", IN(RUN),
                        .help = "share the lock of an enclosing run"},
    [FLAG_CONFLICT_EXIT_CODE] = {SINCE_1_0, "conflict-exit-code", "CODE", "E", ACQUIRING,
                                 .help = "the exit status when the lock is busy (75)"},
    [FLAG_COMMAND] = {SINCE_1_0, "command", "STRING", "c", IN(RUN),
                      .help = "run STRING with $SHELL"},
    [FLAG_FORCE] = {SINCE_1_0, "force", NULL, "", IN(RELEASE),
                    .help = "break the lock, whoever holds it"},
    [FLAG_JSON] = {SINCE_1_0, "json", NULL, "", IN(ACQUIRE) | IN(STATUS) | IN(DOCTOR),
                   .help = "print one JSON object"},
    [FLAG_NODES] = {SINCE_1_0, "nodes", "LIST", "", ANYWHERE,
                    .help = "HOST:PORT,... or URLs ($REDLOCK_NODES)"},
    [FLAG_CONFIG] = {SINCE_1_0, "config", "FILE", "", ANYWHERE,
                     .help = "nodes and settings ($REDLOCK_CONFIG)"},
    [FLAG_SET] = {SINCE_1_0, "set", "KEY=VALUE", "", ANYWHERE,
                  .help = "a setting from redlock.conf(5); repeatable"},
    [FLAG_VERBOSE] = {SINCE_1_0, "verbose", NULL, "v", ANYWHERE,
                      .help = "tell of progress, and of nodes in trouble"},
    [FLAG_HELP] = {SINCE_1_0, "help", NULL, "h", ANYWHERE, .help = "print this help"},
    [FLAG_VERSION] = {SINCE_1_0, "version", NULL, "V", ANYWHERE, .help = "print the version"},

    [FLAG_NONBLOCKING] = {SINCE_1_1, "nonblocking", NULL, "", ACQUIRING, .help = NULL},
    [FLAG_NB] = {SINCE_1_1, "nb", NULL, "", ACQUIRING, .help = NULL},
    [FLAG_EXCLUSIVE] = {SINCE_1_1, "exclusive", NULL, "xe", ACQUIRING, .help = NULL},
    [FLAG_CLOSE] = {SINCE_1_1, "close", NULL, "o", ACQUIRING, .help = NULL},
    [FLAG_FCNTL] = {SINCE_1_1, "fcntl", NULL, "", ACQUIRING, .help = NULL},
    [FLAG_SHARED] = {SINCE_1_1, "shared", NULL, "s", ACQUIRING,
                     .refusal = "every lock is exclusive"},
    [FLAG_UNLOCK] = {SINCE_1_1, "unlock", NULL, "u", ANYWHERE,
                     .refusal = "use 'redlock release NAME VALUE'"},
    [FLAG_NO_FORK] = {SINCE_1_1, "no-fork", NULL, "F", ACQUIRING,
                      .refusal = "redlock must stay to renew the lock; it passes signals on"},
    [FLAG_START] = {SINCE_1_1, "start", "OFFSET", "", ACQUIRING,
                    .refusal = "a lock has no byte ranges; put the range in its name"},
    [FLAG_LENGTH] = {SINCE_1_1, "length", "NUMBER", "", ACQUIRING,
                     .refusal = "a lock has no byte ranges; put the range in its name"},
};

bool flag_applies(enum flag_id flag, enum subcommand_id subcommand)
{
    return (flag_table[flag].subcommands & IN(subcommand)) != 0;
}

/* Of the flags that `word` could abbreviate, returns one from the oldest release; else NULL. */
static const struct flag *oldest_match(const char *word)
{
    if (word == NULL || strncmp(word, "--", 2) != 0) {
        return NULL;
    }
    const char *prefix = word + 2;
    const struct flag *oldest = NULL;
    for (const struct flag *flag = flag_table; flag < flag_table + FLAG_COUNT; flag++) {
        if (strncmp(flag->name, prefix, strcspn(prefix, "=")) == 0 &&
            (oldest == NULL || flag->release < oldest->release)) {
            oldest = flag;
        }
    }
    return oldest;
}

bool is_flag_prefix(const char *word)
{
    return oldest_match(word) != NULL;
}

void flags_for_word(const char *word, struct getopt_tables *tables)
{
    *tables = (struct getopt_tables){.letters = "-"};
    char *letters_end = tables->letters + 1;
    struct option *options_end = tables->options;
    const struct flag *oldest = oldest_match(word);
    for (int id = 0; id < FLAG_COUNT; id++) {
        const struct flag *flag = &flag_table[id];
        const bool has_operand = flag->operand != NULL;
        for (const char *letter = flag->letters; *letter != '\0'; letter++) {
            letters_end += sprintf(letters_end, "%c%s", *letter, has_operand ? ":" : "");
        }
        if (oldest == NULL || flag->release == oldest->release) {
            *options_end++ = (struct option){flag->name, has_operand, NULL, LONG_FLAG + id};
        }
    }
}

enum flag_id flag_of_code(int code)
{
    if (code >= LONG_FLAG) {
        return (enum flag_id)(code - LONG_FLAG);
    }
    enum flag_id id = 0;
    while (id < FLAG_COUNT && (code == 0 || strchr(flag_table[id].letters, code) == NULL)) {
        id++;
    }
    return id;
}
