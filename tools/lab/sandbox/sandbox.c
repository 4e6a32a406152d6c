/* sandbox.c: `sandbox` lends throwaway nodes to a command, and `node` breaks them. */

#include "commands.h"
#include "common/child.h"
#include "common/flags.h"
#include "testbed/cluster.h"

#include <err.h>
#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#define SANDBOX_VARIABLE "REDLOCK_SANDBOX"

static const struct usage sandbox_usage = {
    .command = "sandbox",
    .operands = "[-- COMMAND [ARG...]]",
    .about = "Starts throwaway nodes, and runs COMMAND or your shell with REDLOCK_NODES set.\n"
             "When that ends, the nodes go, and its exit status is ours.",
    .flags = (const struct flag[]){{"node-count", 'N', "N", "how many nodes (5)"}, {0}},
    .notes = "Inside, break a node with redlock-lab node.",
};

static const struct usage node_usage = {
    .command = "node",
    .operands = "{kill|start|restart|stop|cont} INDEX",
    .about = "Acts on a node of the sandbox that it runs in. INDEX counts from 1.\n\n"
             "  kill     end it at once, as a crash would\n"
             "  start    start it if it is dead; it is empty unless you made it save\n"
             "  restart  kill it and start it\n"
             "  stop     freeze it: connections stay open, and nothing is answered\n"
             "  cont     let it go on",
    .flags = (const struct flag[]){{0}},
};

/* So that `redlock` and `redlock-lab` are found where they were built but not installed. */
static void append_own_directory_to_path(void)
{
    char *self = realpath("/proc/self/exe", NULL);
    const char *path = getenv("PATH");
    char *longer = NULL;
    if (self != NULL && path != NULL && asprintf(&longer, "%s:%s", path, dirname(self)) >= 0) {
        setenv("PATH", longer, 1);
        free(longer);
    }
    free(self);
}

static _Noreturn void become_command(const struct cluster *cluster, char **command)
{
    signal(SIGPIPE, SIG_DFL);
    append_own_directory_to_path();
    if (setenv("REDLOCK_NODES", cluster_nodes(cluster), 1) < 0 ||
        setenv(SANDBOX_VARIABLE, cluster_directory(cluster), 1) < 0) {
        warn("cannot set the environment");
        _exit(EX_OSERR);
    }
    const char *program = command[0];
    if (program != NULL) {
        execvp(program, command);
    } else {
        program = getenv("SHELL");
        program = program != NULL && *program != '\0' ? program : "/bin/sh";
        fprintf(stderr,
                "REDLOCK_NODES=%s\n"
                "Try `redlock run job -- date` and `redlock-lab node kill 1`. `exit` removes the "
                "nodes.\n",
                cluster_nodes(cluster));
        execlp(program, program, (char *)NULL);
    }
    const int status = errno == ENOENT ? 127 : 126;
    warn("cannot run %s", program);
    _exit(status);
}

/* Returns its wait status. The terminal signals the command by itself; the rest is passed on. */
static int run_command(const struct cluster *cluster, char **command)
{
    static const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t awaited;
    sigset_t before;
    sigemptyset(&awaited);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        sigaddset(&awaited, numbers[i]);
    }
    sigprocmask(SIG_BLOCK, &awaited, &before);
    const pid_t pid = child_fork();
    if (pid == 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        become_command(cluster, command);
    }
    int status = 0;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        siginfo_t info;
        const int number = sigwaitinfo(&awaited, &info);
        if (number == SIGHUP || (number > 0 && number != SIGCHLD && info.si_code != SI_KERNEL)) {
            kill(pid, number);
        }
    }
    return status;
}

/* A calling script ends on Ctrl-C only if its child died of it. */
static void die_of_interrupt(void)
{
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
    raise(SIGINT);
}

int sandbox_main(int argc, char **argv)
{
    int count = 5;
    while (flags_next(&sandbox_usage, argc, argv) >= 0) {
        count = (int)flags_number("--node-count", optarg, 1, LAB_MAX_NODES);
    }
    struct cluster *cluster = cluster_start(count, NULL);
    if (cluster == NULL) {
        return EX_UNAVAILABLE;
    }
    const int status = run_command(cluster, argv + optind);
    cluster_stop(cluster);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT) {
        die_of_interrupt();
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static bool start_if_dead(struct cluster *cluster, int node)
{
    return cluster_pid(cluster, node) > 0 || cluster_start_with_data(cluster, node);
}

static const struct action {
    const char *name;
    bool (*run)(struct cluster *cluster, int node);
} actions[] = {
    {"kill", cluster_kill},   {"start", start_if_dead}, {"restart", cluster_start_with_data},
    {"stop", cluster_freeze}, {"cont", cluster_thaw},   {NULL, NULL},
};

int node_main(int argc, char **argv)
{
    flags_next(&node_usage, argc, argv);
    const struct action *action = actions;
    while (optind < argc && action->name != NULL && strcmp(action->name, argv[optind]) != 0) {
        action++;
    }
    if (argc - optind != 2 || action->name == NULL) {
        errx(EX_USAGE, "node takes %s", node_usage.operands);
    }
    const char *directory = getenv(SANDBOX_VARIABLE);
    if (directory == NULL || *directory == '\0') {
        errx(EX_USAGE, "node works only inside redlock-lab sandbox");
    }
    struct cluster *cluster = cluster_attach(directory);
    if (cluster == NULL) {
        return EX_UNAVAILABLE;
    }
    const int index = (int)flags_number("INDEX", argv[optind + 1], 1, cluster_size(cluster));
    const bool done = action->run(cluster, index - 1);
    cluster_stop(cluster);
    return done ? EXIT_SUCCESS : EX_UNAVAILABLE;
}
