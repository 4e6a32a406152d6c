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
                "cannot be kept, all the command's processes are dead before the lease ends. The\n"
                "command gets REDLOCK_NAME, and REDLOCK_FENCE and REDLOCK_SLOT if they apply.\n",
            .conclusion =
                "A DURATION has a unit: 500ms, 30s, 5m, 1h.\n"
                "Exit status: the command's, or 75 busy, 69 no quorum, 76 lost, --max-hold or\n"
                "--check, 64 bad usage, 78 bad settings, 126 cannot run, 127 not found.\n\n"
                "Example, in the crontab of every host:\n"
                "  REDLOCK_CONFIG=/etc/redlock.conf\n"
                "  0 3 * * * redlock run -n --cooldown 20h --max-hold 4h nightly backup\n",
        },
    [HOLD] =
        {
            .name = "hold",
            .operands = NAME_ONLY,
            .run = subcommand_hold,
            .synopsis = "hold NAME",
            .summary = "hold the lock for the program that started it",
            .introduction =
                "Usage: redlock hold [FLAG...] NAME\n\n"
                "Takes the lock, and renews it until standard input ends or TERM comes; then\n"
                "releases it. It prints a line of JSON for each event: acquired, renewed, lost.\n"
                "Stop your work at lost, or at the end of the output.\n",
            .conclusion =
                "A DURATION has a unit: 500ms, 30s, 5m, 1h.\n"
                "Exit status: 0 held throughout, 76 lost, 75 busy, 69 no quorum, 64 bad usage,\n"
                "78 bad settings.\n",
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
                "Makes the lock last at least the ttl from now. VALUE is what acquire printed.\n"
                "Give --also, --shared and --slots as they were given to acquire.\n",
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
                "       redlock release [FLAG...] --force NAME\n"
                "       redlock release [FLAG...] --cooldown NAME\n\n"
                "Gives the lock up. VALUE is what acquire printed; give --also, --shared and\n"
                "--slots as they were given there. --force deletes the keys on the nodes that\n"
                "answer, says whose they were, and exits with 69 unless all answered. The holder\n"
                "works on until it notices. --cooldown ends the cooldown, and leaves the lock.\n",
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
                "Shows who holds the lock, for how much longer, how many wait, and what each node\n"
                "says. With --owner, --also or --slots it prints one line for each name or slot,\n"
                "as soon as a quorum has answered.\n",
            .conclusion =
                "Exit status: 0 held, 1 free or not the --owner's, 75 the nodes disagree,\n"
                "69 no quorum, 64 bad usage, 78 bad settings.\n\n"
                "Example, as a load balancer's test for the leader:\n"
                "  redlock status --owner \"$(hostname)\" scheduler\n",
        },
    [LIST] =
        {
            .name = "list",
            .operands = OPTIONAL_NAME,
            .run_with_client = subcommand_list,
            .synopsis = "list [PREFIX]",
            .summary = "show every lock that is held",
            .introduction =
                "Usage: redlock list [FLAG...] [PREFIX]\n\n"
                "Shows the locks whose names begin with PREFIX, in no order, each with its kind,\n"
                "time left, waiters, owner, start and token; and then the cooldowns that are\n"
                "running. PREFIX is plain text, not a pattern.\n",
            .conclusion = "Exit status: 0 listed, 69 no quorum, 64 bad usage, 78 bad settings.\n",
        },
    [WATCH] =
        {
            .name = "watch",
            .operands = NAME_ONLY,
            .run_with_client = subcommand_watch,
            .synopsis = "watch NAME",
            .summary = "print a line whenever the lock changes hands",
            .introduction =
                "Usage: redlock watch [FLAG...] NAME\n\n"
                "Prints who holds the lock, and a line for each change: held, free or unknown.\n"
                "It goes on through outages, until a signal ends it or its output is closed.\n",
            .conclusion = "Exit status: 0 the output was closed, 64 bad usage, 78 bad settings.\n",
        },
    [HISTORY] =
        {
            .name = "history",
            .operands = OPTIONAL_NAME,
            .run_with_client = subcommand_history,
            .synopsis = "history [NAME]",
            .summary = "show who held the lock, and how that ended",
            .introduction =
                "Usage: redlock history [FLAG...] [NAME]\n\n"
                "Shows the last few thousand holds, of one name or of all, oldest first. Times\n"
                "are local. A TIME is 02:00, 02:00:30, or either after a date such as "
                "2026-03-01.\n",
            .conclusion = "Exit status: 0 shown, 69 no quorum, 64 bad usage, 78 bad settings.\n\n"
                          "Example:\n"
                          "  redlock history --at 02:00 nightly\n",
        },
    [READY] =
        {
            .name = "ready",
            .operands = NO_OPERANDS,
            .run_with_client = subcommand_ready,
            .synopsis = "ready",
            .summary = "say whether the next node may be restarted",
            .introduction =
                "Usage: redlock ready [FLAG...]\n\n"
                "Succeeds if every node answers, is old enough to vote, and has each lock and\n"
                "cooldown that another has. It copies cooldowns that are on a quorum. It waits\n"
                "only with -w, and then says what for.\n",
            .conclusion =
                "Exit status: 0 ready, 75 a node lacks a lock or a cooldown, 69 a node is young\n"
                "or does not answer, 64 bad usage, 78 bad settings.\n",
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
                "problems with their remedies. The nodes are fit only if a free name can be\n"
                "locked now with the ttl, which is max_ttl if that is set. With NAME, it also\n"
                "looks at that lock, and puts its scratch keys beside it, as an ACL may require.\n",
            .conclusion = "Exit status: 0 fit for locks, 1 not, 64 bad usage, 78 bad settings.\n",
        },
    [TRUST] =
        {
            .name = "trust",
            .operands = NO_OPERANDS,
            .run_with_client = subcommand_trust,
            .synopsis = "trust",
            .summary = "let new nodes vote at once",
            .introduction =
                "Usage: redlock trust [FLAG...]\n\n"
                "Declares that no lock is held on the nodes, so that they vote at once. A node\n"
                "that is new, or has lost data, otherwise waits until any lock that it forgot has\n"
                "ended. It refuses if a lock is held, a node does not answer, or only some nodes\n"
                "are young. Never put it in a start-up script, which also runs after a restart.\n",
            .conclusion =
                "Exit status: 0 trusted, 75 the nodes seem to be in use, 69 a node did not\n"
                "answer, 64 bad usage, 78 bad settings.\n",
        },
};
