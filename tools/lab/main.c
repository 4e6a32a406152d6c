/* main.c: redlock-lab, which tries the lock on Redis nodes that it starts itself. */

#include "commands.h"

#include <err.h>
#include <redlock.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"demo", demo_main, "watch processes share a counter while nodes are killed"},
    {"sandbox", sandbox_main, "run a command or a shell with throwaway nodes"},
    {"node", node_main, "break, mend or list the nodes and links of the sandbox"},
    {"chaos", chaos_main, "inject faults, and check the lock, or your program's use of one"},
    {"bench", bench_main, "measure speed and fairness"},
    {NULL, NULL, NULL},
};

static void print_help(FILE *out)
{
    fputs("Usage: redlock-lab COMMAND [OPTION...]\n\n"
          "Tries the lock on real Redis nodes, which it starts on 127.0.0.1 and removes again.\n\n",
          out);
    for (const struct command *command = commands; command->name != NULL; command++) {
        fprintf(out, "  %-11s%s\n", command->name, command->summary);
    }
    fputs("  --help     show this help; after a command, its own\n"
          "  --version  show the version\n\n"
          "The server is $REDLOCK_SERVER, else redis-server, else valkey-server.\n",
          out);
}

static int dispatch(int argc, char **argv)
{
    for (const struct command *command = commands; command->name != NULL; command++) {
        if (strcmp(argv[0], command->name) == 0) {
            return command->run(argc, argv);
        }
    }
    if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0) {
        print_help(stdout);
    } else if (strcmp(argv[0], "--version") == 0) {
        printf("redlock-lab %s\n", redlock_version());
    } else {
        errx(EX_USAGE, "no command \"%s\"; see redlock-lab --help", argv[0]);
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EX_USAGE;
    }
    signal(SIGPIPE, SIG_IGN); /* hiredis raises it when a node dies */
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, children could not be waited for */
    setvbuf(stdout, NULL, _IOLBF, 0);
    const int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        errx(status != EXIT_SUCCESS ? status : EX_IOERR, "cannot write to standard output");
    }
    return status;
}
