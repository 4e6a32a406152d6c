/* sandbox.c: the `sandbox` command, which lends throwaway nodes to a command or a shell. */

#include "sandbox.h"

#include "commands.h"
#include "common/array.h"
#include "common/child.h"
#include "common/flags.h"
#include "testbed/certificate.h"
#include "testbed/testbed.h"

#include <ctype.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

enum { MAX_PASSWORD = 256 };

enum { FLAG_NODES, FLAG_RTT, FLAG_TLS, FLAG_PASSWORD, FLAGS };

static const struct flag flags[FLAGS + 1] = {
    [FLAG_NODES] = {"node-count", 'N', "N", "how many nodes (5)"},
    [FLAG_RTT] = {"rtt", 0, "DURATION", "the round trip to every node but the first (0)"},
    [FLAG_TLS] = {"tls", 0, NULL,
                  "the nodes speak only TLS; SSL_CERT_FILE names\ntheir certificate"},
    [FLAG_PASSWORD] = {"password", 0, "TEXT", "the nodes ask for this password"},
};

static const struct usage usage = {
    .command = "sandbox",
    .operands = "[-- COMMAND [ARG...]]",
    .about = "Starts throwaway nodes, and runs COMMAND or your shell with REDLOCK_NODES set.\n"
             "When that ends, the nodes go, and its exit status is ours.",
    .flags = flags,
    .notes = "Inside, break a node or the link to it with redlock-lab node.",
};

static const char *read_password(const char *text)
{
    /* A server would take a leading "--" for the start of its next setting. */
    if (*text == '\0' || strlen(text) > MAX_PASSWORD || strncmp(text, "--", 2) == 0) {
        errx(EX_USAGE, "--password takes 1 to %d bytes that do not begin with --", MAX_PASSWORD);
    }
    return text;
}

static struct testbed_options read_options(int argc, char **argv)
{
    struct testbed_options options = {.nodes = 5, .hosts = 1};
    for (int flag; (flag = flags_next(&usage, argc, argv)) >= 0;) {
        if (flag == FLAG_NODES) {
            options.nodes = (int)flags_number("--node-count", optarg, 1, LAB_MAX_NODES);
        } else if (flag == FLAG_RTT) {
            options.rtt_ms = flags_rtt_ms(optarg);
        } else if (flag == FLAG_TLS) {
            options.tls = true;
        } else {
            options.password = read_password(optarg);
        }
    }
    return options;
}

/* Writes what comes before a node's address in the list: nothing, or the start of a URL. */
static char *put_url_start(char *end, const struct testbed_options *options)
{
    if (options->tls || options->password != NULL) {
        end = stpcpy(end, options->tls ? "rediss://" : "redis://");
    }
    if (options->password != NULL) {
        *end++ = ':';
        for (const char *next = options->password; *next != '\0'; next++) {
            const unsigned char byte = (unsigned char)*next;
            end += isalnum(byte) ? sprintf(end, "%c", byte) : sprintf(end, "%%%02X", byte);
        }
        *end++ = '@';
    }
    return end;
}

static void set_environment(const struct testbed *testbed, const struct testbed_options *options)
{
    char *list = array_new((size_t)options->nodes,
                           sizeof "rediss://:@" + 3UL * MAX_PASSWORD + sizeof(struct address));
    char *end = list;
    for (int node = 0; node < options->nodes; node++) {
        end = put_url_start(stpcpy(end, node > 0 ? "," : ""), options);
        end = stpcpy(end, testbed_address(testbed, 0, node).text);
    }
    child_setenv("REDLOCK_NODES", list);
    free(list);
    child_setenv(SANDBOX_VARIABLE, cluster_directory(testbed->cluster));
    if (options->tls) {
        child_setenv("SSL_CERT_FILE", certificate_paths(cluster_directory(testbed->cluster)).path);
    }
}

static _Noreturn void become_shell(const struct testbed_options *options)
{
    static char usual[] = "/bin/sh";
    char *shell = getenv("SHELL");
    if (options->password == NULL) {
        fprintf(stderr, "REDLOCK_NODES=%s\n", getenv("REDLOCK_NODES"));
    } else {
        fputs("REDLOCK_NODES lists the nodes, with their password.\n", stderr);
    }
    fputs(
        "Try `redlock run job -- date` and `redlock-lab node kill 1`. `exit` removes the nodes.\n",
        stderr);
    child_exec((char *const[]){shell != NULL && *shell != '\0' ? shell : usual, NULL});
}

/* Returns its wait status. The terminal signals the command by itself; the rest is passed on. */
static int run_command(const struct testbed_options *options, char **command)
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
        if (command[0] == NULL) {
            become_shell(options);
        }
        child_exec(command);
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
    const struct testbed_options options = read_options(argc, argv);
    struct testbed testbed;
    if (!testbed_start(&testbed, &options)) {
        testbed_stop(&testbed);
        return EX_UNAVAILABLE;
    }
    set_environment(&testbed, &options);
    const int status = run_command(&options, argv + optind);
    testbed_stop(&testbed);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT) {
        die_of_interrupt();
    }
    return child_status(status);
}
