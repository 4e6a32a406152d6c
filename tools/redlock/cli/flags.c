/* flags.c: the flags. */

#include "flags.h"

#include <stdio.h>
#include <string.h>

#define IN(subcommand) (1U << (subcommand))
#define ACQUIRING (IN(RUN) | IN(HOLD) | IN(ACQUIRE))
#define ON_ONE_LOCK (ACQUIRING | IN(EXTEND) | IN(RELEASE) | IN(STATUS) | IN(WATCH))
#define ANYWHERE (~0U)

enum { LONG_FLAG = 256 }; /* getopt_long's code for a long flag, less the flag_id */

const struct flag flag_table[FLAG_COUNT] = {
    [FLAG_NONBLOCK] = {"nonblock", NULL, "n", ACQUIRING, .help = "do not wait for a holder"},
    [FLAG_WAIT] = {"wait", "DURATION", "w", ACQUIRING | IN(READY),
                   .help = "wait for at most this long; 5 means 5s"},
    [FLAG_TIMEOUT] = {"timeout", "DURATION", "", ACQUIRING, .help = "the same as --wait"},
    [FLAG_TTL] = {"ttl", "DURATION", "", ACQUIRING | IN(EXTEND) | IN(DOCTOR),
                  .help = "the length of the lease (10s)"},
    [FLAG_FENCE] = {"fence", NULL, "", ACQUIRING,
                    .help = "get a token that rises with every grant"},
    [FLAG_ALSO] = {"also", "NAME", "", ON_ONE_LOCK,
                   .help = "one more name in the same lock; repeatable"},
    [FLAG_SHARED] = {"shared", NULL, "s", ON_ONE_LOCK,
                     .help = "a lock that other --shared holders may have too"},
    [FLAG_SLOTS] = {"slots", "COUNT", "", ON_ONE_LOCK,
                    .help = "a lock that admits this many holders"},
    [FLAG_COOLDOWN] = {"cooldown", "DURATION", "", IN(RUN),
                       .help = "busy if a command started within this time"},
    [FLAG_RETRY_FAILED] = {"retry-failed", NULL, "", IN(RUN),
                           .help = "end the cooldown if the command fails"},
    [FLAG_GRACE] = {"grace", "DURATION", "", IN(RUN),
                    .help = "from TERM to KILL (ttl/5; at most ttl/2)"},
    [FLAG_MIN_HOLD] = {"min-hold", "DURATION", "", IN(RUN),
                       .help = "hold the lock for at least this long"},
    [FLAG_MAX_HOLD] = {"max-hold", "DURATION", "", IN(RUN),
                       .help = "end the command after this long"},
    [FLAG_LINGER] = {"linger", "DURATION", "", IN(RUN),
                     .help = "the time that leftover processes get (2s)"},
    [FLAG_CHECK] = {"check", "STRING", "", IN(RUN),
                    .help = "end the command if STRING fails 3 times in a row"},
    [FLAG_CHECK_EVERY] = {"check-every", "DURATION", "", IN(RUN),
                          .help = "the check's interval and time limit (5s)"},
    [FLAG_REENTRANT] = {"reentrant", NULL, "", IN(RUN),
                        .help = "share the lock of an enclosing run"},
    [FLAG_RELOAD] = {"reload", NULL, "", IN(RUN), .help = "follow changes to the settings file"},
    [FLAG_CONFLICT_EXIT_CODE] = {"conflict-exit-code", "CODE", "E", ACQUIRING,
                                 .help = "the exit status when the lock is busy (75)"},
    [FLAG_COMMAND] = {"command", "STRING", "c", IN(RUN), .help = "run STRING with $SHELL"},
    [FLAG_FORCE] = {"force", NULL, "", IN(RELEASE) | IN(TRUST),
                    .help = "go ahead, whoever may hold a lock"},
    [FLAG_CLEAR_COOLDOWN] = {"cooldown", NULL, "", IN(RELEASE),
                             .help = "end the cooldown that is running"},
    [FLAG_OWNER] = {"owner", "LABEL", "", IN(STATUS),
                    .help = "succeed only if LABEL holds the lock"},
    [FLAG_SINCE] = {"since", "DURATION", "", IN(HISTORY),
                    .help = "only what was held within this time"},
    [FLAG_AT] = {"at", "TIME", "", IN(HISTORY),
                 .help = "only what was held in that minute or second"},
    [FLAG_JSON] = {"json", NULL, "",
                   IN(HOLD) | IN(ACQUIRE) | IN(STATUS) | IN(LIST) | IN(WATCH) | IN(HISTORY) |
                       IN(DOCTOR),
                   .help = "print JSON, one object on each line"},
    [FLAG_PROMETHEUS] = {"prometheus", NULL, "", IN(DOCTOR),
                         .help = "print metrics, and exit with 0 even if unfit"},
    [FLAG_NODES] = {"nodes", "LIST", "", ANYWHERE,
                    .help = "HOST:PORT,... or URLs ($REDLOCK_NODES)"},
    [FLAG_CONFIG] = {"config", "FILE", "", ANYWHERE,
                     .help = "nodes and settings ($REDLOCK_CONFIG)"},
    [FLAG_SET] = {"set", "KEY=VALUE", "", ANYWHERE,
                  .help = "a setting from redlock.conf(5); repeatable"},
    [FLAG_VERBOSE] = {"verbose", NULL, "v", ANYWHERE,
                      .help = "tell of progress, and of nodes in trouble"},
    [FLAG_HELP] = {"help", NULL, "h", ANYWHERE, .help = "print this help"},
    [FLAG_VERSION] = {"version", NULL, "V", ANYWHERE, .help = "print the version"},

    [FLAG_NONBLOCKING] = {"nonblocking", NULL, "", ACQUIRING, .help = NULL},
    [FLAG_NB] = {"nb", NULL, "", ACQUIRING, .help = NULL},
    [FLAG_EXCLUSIVE] = {"exclusive", NULL, "xe", ACQUIRING, .help = NULL},
    [FLAG_CLOSE] = {"close", NULL, "o", ACQUIRING, .help = NULL},
    [FLAG_FCNTL] = {"fcntl", NULL, "", ACQUIRING, .help = NULL},
    [FLAG_UNLOCK] = {"unlock", NULL, "u", ANYWHERE, .refusal = "use 'redlock release NAME VALUE'"},
    [FLAG_NO_FORK] = {"no-fork", NULL, "F", ACQUIRING,
                      .refusal = "redlock must stay to renew the lock; it passes signals on"},
    [FLAG_START] = {"start", "OFFSET", "", ACQUIRING,
                    .refusal = "a lock has no byte ranges; put the range in its name"},
    [FLAG_LENGTH] = {"length", "NUMBER", "", ACQUIRING,
                     .refusal = "a lock has no byte ranges; put the range in its name"},
};

bool flag_applies(enum flag_id flag, enum subcommand_id subcommand)
{
    return (flag_table[flag].subcommands & IN(subcommand)) != 0;
}

bool is_flag_prefix(const char *word)
{
    for (int id = 0; id < FLAG_COUNT && strncmp(word, "--", 2) == 0; id++) {
        if (strstr(flag_table[id].name, word + 2) == flag_table[id].name) {
            return true;
        }
    }
    return false;
}

void flags_for_getopt(struct getopt_tables *tables, enum subcommand_id subcommand)
{
    *tables = (struct getopt_tables){.letters = "-"};
    char *letters_end = tables->letters + 1;
    struct option *option = tables->options;
    const int namesake = subcommand == RELEASE ? FLAG_COOLDOWN : FLAG_CLEAR_COOLDOWN;
    for (int id = 0; id < FLAG_COUNT; id++) {
        const struct flag *flag = &flag_table[id];
        const bool has_operand = flag->operand != NULL;
        for (const char *letter = flag->letters; *letter != '\0'; letter++) {
            letters_end += sprintf(letters_end, "%c%s", *letter, has_operand ? ":" : "");
        }
        if (id != namesake) {
            *option++ = (struct option){flag->name, has_operand, NULL, LONG_FLAG + id};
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
