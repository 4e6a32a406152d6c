/* flags.c: the flags, and how they may be abbreviated. */

#include "flags.h"

#include <stdio.h>
#include <string.h>

#define IN(subcommand) (1U << (subcommand))
#define ACQUIRING (IN(RUN) | IN(ACQUIRE))
#define ON_ONE_LOCK (ACQUIRING | IN(EXTEND) | IN(RELEASE) | IN(STATUS) | IN(WATCH))
#define ANYWHERE (~0U)

enum { LONG_FLAG = 256 }; /* getopt_long's code for a long flag, less the flag_id */

const struct flag flag_table[FLAG_COUNT] = {
    [FLAG_NONBLOCK] = {"nonblock", NULL, "n", ACQUIRING, SINCE_1_0,
                       .help = "try once; the default is to wait for ever"},
    [FLAG_WAIT] = {"wait", "DURATION", "w", ACQUIRING, SINCE_1_0,
                   .help = "wait this long; a bare number is seconds"},
    [FLAG_TIMEOUT] = {"timeout", "DURATION", "", ACQUIRING, SINCE_1_0,
                      .help = "the same as --wait"},
    [FLAG_TTL] = {"ttl", "DURATION", "", ACQUIRING | IN(EXTEND) | IN(DOCTOR), SINCE_1_0,
                  .help = "the length of the lease (10s)"},
    [FLAG_FENCE] = {"fence", NULL, "", ACQUIRING, SINCE_1_0,
                    .help = "get a token that rises with every grant"},
    [FLAG_ALSO] = {"also", "NAME", "", ON_ONE_LOCK, SINCE_1_1,
                   .help = "one more name in the same lock; repeatable"},
    [FLAG_SHARED] = {"shared", NULL, "s", ON_ONE_LOCK, SINCE_1_1,
                     .help = "a lock that other --shared holders may have too"},
    [FLAG_SLOTS] = {"slots", "COUNT", "", ON_ONE_LOCK, SINCE_1_1,
                    .help = "a lock that admits this many holders"},
    [FLAG_COOLDOWN] = {"cooldown", "DURATION", "", IN(RUN), SINCE_1_1,
                       .help = "busy if a command started within this time"},
    [FLAG_GRACE] = {"grace", "DURATION", "", IN(RUN), SINCE_1_0,
                    .help = "from TERM to KILL (ttl/5; at most ttl/2)"},
    [FLAG_MIN_HOLD] = {"min-hold", "DURATION", "", IN(RUN), SINCE_1_0,
                       .help = "hold the lock for at least this long"},
    [FLAG_MAX_HOLD] = {"max-hold", "DURATION", "", IN(RUN), SINCE_1_0,
                       .help = "end the command after this long"},
    [FLAG_LINGER] = {"linger", "DURATION", "", IN(RUN), SINCE_1_1,
                     .help = "the time that leftover processes get (2s)"},
    [FLAG_CHECK] = {"check", "STRING", "", IN(RUN), SINCE_1_1,
                    .help = "end the command if STRING fails 3 times in a row"},
    [FLAG_CHECK_EVERY] = {"check-every", "DURATION", "", IN(RUN), SINCE_1_1,
                          .help = "the check's interval and time limit (5s)"},
    [FLAG_REENTRANT] = {"reentrant", NULL, "", IN(RUN), SINCE_1_1,
                        .help = "share the lock of an enclosing run"},
    [FLAG_RELOAD] = {"reload", NULL, "", IN(RUN), SINCE_1_1,
                     .help = "follow changes to the settings file"},
    [FLAG_CONFLICT_EXIT_CODE] = {"conflict-exit-code", "CODE", "E", ACQUIRING, SINCE_1_0,
                                 .help = "the exit status when the lock is busy (75)"},
    [FLAG_COMMAND] = {"command", "STRING", "c", IN(RUN), SINCE_1_0,
                      .help = "run STRING with $SHELL"},
    [FLAG_FORCE] = {"force", NULL, "", IN(RELEASE), SINCE_1_0,
                    .help = "break the lock, whoever holds it"},
    [FLAG_OWNER] = {"owner", "LABEL", "", IN(STATUS), SINCE_1_1,
                    .help = "succeed only if LABEL holds the lock"},
    [FLAG_JSON] = {"json", NULL, "", IN(ACQUIRE) | IN(STATUS) | IN(LIST) | IN(WATCH) | IN(DOCTOR),
                   SINCE_1_0, .help = "print JSON, one object on each line"},
    [FLAG_PROMETHEUS] = {"prometheus", NULL, "", IN(DOCTOR), SINCE_1_1,
                         .help = "print metrics, and exit with 0 even if unfit"},
    [FLAG_NODES] = {"nodes", "LIST", "", ANYWHERE, SINCE_1_0,
                    .help = "HOST:PORT,... or URLs ($REDLOCK_NODES)"},
    [FLAG_CONFIG] = {"config", "FILE", "", ANYWHERE, SINCE_1_0,
                     .help = "nodes and settings ($REDLOCK_CONFIG)"},
    [FLAG_SET] = {"set", "KEY=VALUE", "", ANYWHERE, SINCE_1_0,
                  .help = "a setting from redlock.conf(5); repeatable"},
    [FLAG_VERBOSE] = {"verbose", NULL, "v", ANYWHERE, SINCE_1_0,
                      .help = "tell of progress, and of nodes in trouble"},
    [FLAG_HELP] = {"help", NULL, "h", ANYWHERE, SINCE_1_0, .help = "print this help"},
    [FLAG_VERSION] = {"version", NULL, "V", ANYWHERE, SINCE_1_0, .help = "print the version"},

    [FLAG_NONBLOCKING] = {"nonblocking", NULL, "", ACQUIRING, SINCE_1_1, .help = NULL},
    [FLAG_NB] = {"nb", NULL, "", ACQUIRING, SINCE_1_1, .help = NULL},
    [FLAG_EXCLUSIVE] = {"exclusive", NULL, "xe", ACQUIRING, SINCE_1_1, .help = NULL},
    [FLAG_CLOSE] = {"close", NULL, "o", ACQUIRING, SINCE_1_1, .help = NULL},
    [FLAG_FCNTL] = {"fcntl", NULL, "", ACQUIRING, SINCE_1_1, .help = NULL},
    [FLAG_UNLOCK] = {"unlock", NULL, "u", ANYWHERE, SINCE_1_1,
                     .refusal = "use 'redlock release NAME VALUE'"},
    [FLAG_NO_FORK] = {"no-fork", NULL, "F", ACQUIRING, SINCE_1_1,
                      .refusal = "redlock must stay to renew the lock; it passes signals on"},
    [FLAG_START] = {"start", "OFFSET", "", ACQUIRING, SINCE_1_1,
                    .refusal = "a lock has no byte ranges; put the range in its name"},
    [FLAG_LENGTH] = {"length", "NUMBER", "", ACQUIRING, SINCE_1_1,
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
