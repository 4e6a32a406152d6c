/* flags.c: the subcommands and flags, and the help that describes them. */

#include "flags.h"

#include <stdio.h>

#include "output.h"

#define IN(subcommand) (1U << (subcommand))
#define ACQUIRING (IN(RUN) | IN(ACQUIRE))
#define ANYWHERE (~0U)

const struct flag flag_table[FLAG_COUNT] = {
    [FLAG_NONBLOCK] = {"nonblock", NULL, 'n', ACQUIRING,
                       "try once; the default is to wait for ever"},
    [FLAG_WAIT] = {"wait", "DURATION", 'w', ACQUIRING, "wait this long; a bare number is seconds"},
    [FLAG_TIMEOUT] = {"timeout", "DURATION", 0, ACQUIRING, "the same as --wait"},
    [FLAG_TTL] = {"ttl", "DURATION", 0, ACQUIRING | IN(EXTEND), "the length of the lease (10s)"},
    [FLAG_FENCE] = {"fence", NULL, 0, ACQUIRING, "get a token that rises with every grant"},
    [FLAG_GRACE] = {"grace", "DURATION", 0, IN(RUN), "from TERM to KILL (ttl/5; at most ttl/2)"},
    [FLAG_MIN_HOLD] = {"min-hold", "DURATION", 0, IN(RUN), "hold the lock for at least this long"},
    [FLAG_MAX_HOLD] = {"max-hold", "DURATION", 0, IN(RUN), "end the command after this long"},
    [FLAG_CONFLICT_EXIT_CODE] = {"conflict-exit-code", "CODE", 'E', ACQUIRING,
                                 "the exit status when the lock is busy (75)"},
    [FLAG_COMMAND] = {"command", "STRING", 'c', IN(RUN), "run STRING with $SHELL"},
    [FLAG_FORCE] = {"force", NULL, 0, IN(RELEASE), "break the lock, whoever holds it"},
    [FLAG_JSON] = {"json", NULL, 0, IN(ACQUIRE) | IN(STATUS) | IN(DOCTOR), "print one JSON object"},
    [FLAG_NODES] = {"nodes", "LIST", 0, ANYWHERE, "HOST:PORT,... or URLs ($REDLOCK_NODES)"},
    [FLAG_CONFIG] = {"config", "FILE", 0, ANYWHERE, "nodes and settings ($REDLOCK_CONFIG)"},
    [FLAG_SET] = {"set", "KEY=VALUE", 0, ANYWHERE, "a setting from redlock.conf(5); repeatable"},
    [FLAG_VERBOSE] = {"verbose", NULL, 'v', ANYWHERE, "tell of progress, and of nodes in trouble"},
    [FLAG_HELP] = {"help", NULL, 'h', ANYWHERE, "print this help"},
    [FLAG_VERSION] = {"version", NULL, 0, ANYWHERE, "print the version"},
};

static const struct {
    const char *name;
    const char *introduction;
    const char *conclusion;
} subcommands[SUBCOMMAND_COUNT] = {
    [NO_SUBCOMMAND] = {"",
                       "Usage: redlock SUBCOMMAND [FLAG...] ...\n\n"
                       "Holds a lock on a majority of independent Redis nodes.\n\n"
                       "  run NAME COMMAND...   run a command under the lock\n"
                       "  acquire NAME          take the lock, and print the value that proves it\n"
                       "  extend NAME VALUE     make the lock last longer\n"
                       "  release NAME VALUE    give the lock up\n"
                       "  status NAME           show who holds the lock\n"
                       "  doctor [NAME]         check that the nodes are fit for locks\n",
                       "Example:\n"
                       "  export REDLOCK_NODES=db1:6379,db2:6379,db3:6379\n"
                       "  redlock doctor && redlock run -n nightly -- ./backup.sh\n\n"
                       "See 'redlock SUBCOMMAND --help' and redlock(1).\n"},
    [RUN] = {"run",
             "Usage: redlock run [FLAG...] NAME [--] COMMAND [ARG...]\n"
             "       redlock run [FLAG...] NAME -c STRING\n\n"
             "Takes the lock, renews it while the command runs, and releases it. If the lock\n"
             "cannot be kept, the command's process group is dead before the lease ends. The\n"
             "command gets REDLOCK_NAME and, with --fence, REDLOCK_FENCE.\n",
             "A DURATION has a unit: 500ms, 30s, 5m, 1h.\n"
             "Exit status: the command's, or 75 busy, 69 no quorum, 76 lost or --max-hold,\n"
             "64 bad usage, 78 bad settings, 126 cannot run, 127 not found.\n\n"
             "Example, in the crontab of every host:\n"
             "  0 3 * * * redlock --config /etc/locks run -n --min-hold 1m nightly backup\n"},
    [ACQUIRE] =
        {"acquire",
         "Usage: redlock acquire [FLAG...] NAME\n\n"
         "Takes the lock and prints its value, which extend and release need; with\n"
         "--fence, the token follows on a second line. Nothing renews the lock.\n",
         "A DURATION has a unit: 500ms, 30s, 5m, 1h.\n"
         "Exit status: 0 acquired, 75 busy, 69 no quorum, 64 bad usage, 78 bad settings.\n\n"
         "Example:\n"
         "  value=$(redlock acquire --ttl 5m deploy) || exit\n"
         "  ./deploy.sh\n"
         "  redlock release deploy \"$value\"\n"},
    [EXTEND] = {"extend",
                "Usage: redlock extend [FLAG...] NAME VALUE\n\n"
                "Makes the lock last at least the ttl from now. VALUE is what acquire printed.\n",
                "A DURATION has a unit: 500ms, 30s, 5m, 1h.\n"
                "Exit status: 0 extended, 76 lost, 69 no quorum, 64 bad usage, 78 bad settings.\n"},
    [RELEASE] = {"release",
                 "Usage: redlock release [FLAG...] NAME VALUE\n"
                 "       redlock release [FLAG...] --force NAME\n\n"
                 "Gives the lock up. VALUE is what acquire printed. --force needs every node to\n"
                 "answer, and the holder works on until it notices.\n",
                 "Exit status: 0 released, 76 already lost, 69 no quorum, 75 --force could not\n"
                 "remove it, 64 bad usage, 78 bad settings.\n"},
    [STATUS] = {"status",
                "Usage: redlock status [FLAG...] NAME\n\n"
                "Shows who holds the lock, for how much longer, and what each node says.\n",
                "Exit status: 0 held, 1 free, 75 the nodes disagree, 69 no quorum, 64 bad usage,\n"
                "78 bad settings.\n"},
    [DOCTOR] = {"doctor",
                "Usage: redlock doctor [FLAG...] [NAME]\n\n"
                "Examines every node, tries each operation on a scratch key, and lists the\n"
                "problems with their remedies. If an ACL limits the user's keys, give the NAME\n"
                "of a lock that it allows; that lock is not touched.\n",
                "Exit status: 0 fit for locks, 1 not, 64 bad usage, 78 bad settings.\n"},
};

bool flag_applies(enum flag_id flag, enum subcommand subcommand)
{
    return (flag_table[flag].subcommands & IN(subcommand)) != 0;
}

const char *subcommand_name(enum subcommand subcommand)
{
    return subcommands[subcommand].name;
}

void print_help(enum subcommand subcommand)
{
    printf("%s\nFlags:\n", subcommands[subcommand].introduction);
    for (enum flag_id id = 0; id < FLAG_COUNT; id++) {
        const struct flag *flag = &flag_table[id];
        if (flag_applies(id, subcommand)) {
            const struct phrase letter =
                flag->letter != 0 ? phrase("-%c,", flag->letter) : phrase(" ");
            const struct phrase form =
                phrase("--%s %s", flag->name, flag->operand != NULL ? flag->operand : "");
            printf("  %3s %-25s  %s\n", letter.text, form.text, flag->help);
        }
    }
    printf("\n%s", subcommands[subcommand].conclusion);
}
