/* subcommands.c: each subcommand's name, operands, function and help. */

#include "subcommands.h"

const struct subcommand subcommand_table[SUBCOMMAND_COUNT] = {
    [NO_SUBCOMMAND] =
        {
            .name = "",
            .introduction = "Usage: redlock SUBCOMMAND [FLAG...] ...\n\n"
                            "Holds a lock on a majority of independent Redis nodes.\n\n",
            .conclusion = "Example:\n"
                          "  export REDLOCK_NODES=db1:6379,db2:6379,db3:6379\n"
                          "  redlock doctor && redlock run -n nightly -- ./backup.sh\n\n"
                          "See 'redlock SUBCOMMAND --help' and redlock(1).\n",
        },
    [RUN] =
        {
            .name = "run",
            .operands = NAME_AND_COMMAND,
            .run = subcommand_run,
            .synopsis = "run NAME COMMAND...",
            .summary = "run a command under the lock",
            .introduction =
                "Usage: redlock run [FLAG...] NAME [--] COMMAND [ARG...]\n"
                "       redlock run [FLAG...] NAME -c STRING\n\n"
                "Takes the lock, renews it while the command runs, and releases it. If the lock\n"
                "cannot be kept, the command's process group is dead before the lease ends. The\n"
                "command gets REDLOCK_NAME and, with --fence, REDLOCK_FENCE.\n",
            .conclusion =
                "A DURATION has a unit: 500ms, 30s, 5m, 1h.\n"
                "Exit status: the command's, or 75 busy, 69 no quorum, 76 lost, --max-hold or\n"
                "--check, 64 bad usage, 78 bad settings, 126 cannot run, 127 not found.\n\n"
                "Example, in the crontab of every host:\n"
                "  0 3 * * * redlock --config /etc/locks run -n --min-hold 1m nightly backup\n",
        },
    [ACQUIRE] =
        {
            .name = "acquire",
            .operands = NAME_ONLY,
            .run = subcommand_acquire,
            .synopsis = "acquire NAME",
            .summary = "take the lock, and print the value that proves it",
            .introduction =
                "Usage: redlock acquire [FLAG...] NAME\n\n"
                "Takes the lock and prints its value, which extend and release need; with\n"
                "--fence, the token follows on a second line. Nothing renews the lock.\n",
            .conclusion =
                "A DURATION has a unit: 500ms, 30s, 5m, 1h.\n"
                "Exit status: 0 acquired, 75 busy, 69 no quorum, 64 bad usage, 78 bad settings.\n\n"
                "Example:\n"
                "  value=$(redlock acquire --ttl 5m deploy) || exit\n"
                "  ./deploy.sh\n"
                "  redlock release deploy \"$value\"\n",
        },
    [EXTEND] =
        {
            .name = "extend",
            .operands = NAME_AND_VALUE,
            .run_with_client = subcommand_extend,
            .synopsis = "extend NAME VALUE",
            .summary = "make the lock last longer",
            .introduction =
                "Usage: redlock extend [FLAG...] NAME VALUE\n\n"
                "Makes the lock last at least the ttl from now. VALUE is what acquire printed.\n",
            .conclusion =
                "A DURATION has a unit: 500ms, 30s, 5m, 1h.\n"
                "Exit status: 0 extended, 76 lost, 69 no quorum, 64 bad usage, 78 bad settings.\n",
        },
    [RELEASE] =
        {
            .name = "release",
            .operands = NAME_AND_VALUE,
            .run_with_client = subcommand_release,
            .synopsis = "release NAME VALUE",
            .summary = "give the lock up",
            .introduction =
                "Usage: redlock release [FLAG...] NAME VALUE\n"
                "       redlock release [FLAG...] --force NAME\n\n"
                "Gives the lock up. VALUE is what acquire printed. --force deletes the key on\n"
                "the nodes that answer, and exits with 69 unless all did. The holder works on\n"
                "until it notices.\n",
            .conclusion =
                "Exit status: 0 released, 76 already lost, 69 no quorum, 75 --force could not\n"
                "remove it, 64 bad usage, 78 bad settings.\n",
        },
    [STATUS] =
        {
            .name = "status",
            .operands = NAME_ONLY,
            .run_with_client = subcommand_status,
            .synopsis = "status NAME",
            .summary = "show who holds the lock",
            .introduction =
                "Usage: redlock status [FLAG...] NAME\n\n"
                "Shows who holds the lock, for how much longer, and what each node says.\n",
            .conclusion =
                "Exit status: 0 held, 1 free, 75 the nodes disagree, 69 no quorum, 64 bad usage,\n"
                "78 bad settings.\n",
        },
    [DOCTOR] =
        {
            .name = "doctor",
            .operands = OPTIONAL_NAME,
            .run_with_client = subcommand_doctor,
            .synopsis = "doctor [NAME]",
            .summary = "check that the nodes are fit for locks",
            .introduction =
                "Usage: redlock doctor [FLAG...] [NAME]\n\n"
                "Examines every node, tries each operation on a scratch key, and lists the\n"
                "problems with their remedies. If an ACL limits the user's keys, give the NAME\n"
                "of a lock that it allows; that lock is not touched.\n",
            .conclusion = "Exit status: 0 fit for locks, 1 not, 64 bad usage, 78 bad settings.\n",
        },
};
