/* main.c: `redlock`, locks on a majority of Redis nodes for the shell. */

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "client.h"
#include "output.h"
#include "platform.h"
#include "subcommands.h"

/* If standard output were closed, a node's socket could take its number and receive our text. The
 * stand-ins refuse writes, and a command finds them closed as we did. */
static void fill_closed_streams(void)
{
    int fd = 0;
    do {
        fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    } while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0) {
        close(fd);
    }
}

static void exit_for_signal(int signal)
{
    _exit(STATUS_SIGNAL + signal);
}

/* The kernel drops a signal to a container's first process unless that has a handler. */
static void obey_signals_as_first_process(void)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    for (size_t i = 0; getpid() == 1 && i < sizeof signals / sizeof *signals; i++) {
        if (signal(signals[i], exit_for_signal) == SIG_IGN) {
            signal(signals[i], SIG_IGN);
        }
    }
}

static void print_subcommands(void)
{
    for (enum subcommand_id id = NO_SUBCOMMAND + 1; id < SUBCOMMAND_COUNT; id++) {
        printf("  %-20s  %s\n", subcommand_table[id].synopsis, subcommand_table[id].summary);
    }
}

static void print_flag(const struct flag *flag)
{
    const struct phrase letter =
        flag->letters[0] != '\0' ? phrase("-%c,", flag->letters[0]) : phrase(" ");
    const struct phrase form =
        phrase("--%s %s", flag->name, flag->operand != NULL ? flag->operand : "");
    printf("  %3s %-25s  %s\n", letter.text, form.text, flag->help);
}

static void print_help(enum subcommand_id subcommand)
{
    fputs(subcommand_table[subcommand].introduction, stdout);
    if (subcommand == NO_SUBCOMMAND) {
        print_subcommands();
    }
    puts("\nFlags:");
    for (enum flag_id id = 0; id < FLAG_COUNT; id++) {
        if (flag_applies(id, subcommand) && flag_table[id].help != NULL) {
            print_flag(&flag_table[id]);
        }
    }
    printf("\n%s", subcommand_table[subcommand].conclusion);
}

static int with_client(int (*subcommand)(redlock_client *, const struct arguments *),
                       const struct arguments *arguments)
{
    redlock_client *client = NULL;
    int status = client_open(arguments, &client);
    if (status == 0) {
        status = subcommand(client, arguments);
    }
    redlock_close(client);
    return status;
}

static int dispatch(int argc, char **argv)
{
    struct arguments arguments;
    if (!arguments_parse(&arguments, argc, argv)) {
        return STATUS_USAGE;
    }
    if (arguments.help) {
        print_help(arguments.subcommand);
        return flush_output();
    }
    if (arguments.version) {
        printf("redlock %s\n", redlock_version());
        return flush_output();
    }
    const struct subcommand *subcommand = &subcommand_table[arguments.subcommand];
    return subcommand->run != NULL ? subcommand->run(&arguments)
                                   : with_client(subcommand->run_with_client, &arguments);
}

struct invocation {
    int argc;
    char **argv;
    sigset_t signal_mask;
    int status;
};

static void *run_invocation(void *context)
{
    struct invocation *invocation = context;
    pthread_sigmask(SIG_SETMASK, &invocation->signal_mask, NULL);
    invocation->status = dispatch(invocation->argc, invocation->argv);
    return NULL;
}

/* `ulimit -s` limits the first thread's stack and no other, so that thread only waits, with every
 * signal blocked. */
static int dispatch_on_new_thread(int argc, char **argv)
{
    struct invocation invocation = {.argc = argc, .argv = argv};
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &invocation.signal_mask);
    pthread_t thread;
    errno = platform_start_thread(&thread, run_invocation, &invocation);
    if (errno != 0) {
        return report_errno("cannot start a thread");
    }
    pthread_join(thread, NULL);
    return invocation.status;
}

int main(int argc, char **argv)
{
    obey_signals_as_first_process();
    fill_closed_streams();
    platform_note_command_line(argc, argv);
    const int status = dispatch_on_new_thread(argc, argv);
    messages_flush();
    return status;
}
