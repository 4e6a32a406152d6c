/* main.c: `redlock`, locks on a majority of Redis nodes for the shell. */

#include <fcntl.h>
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
    switch (arguments.subcommand) {
    case RUN:
        return subcommand_run(&arguments);
    case ACQUIRE:
        return subcommand_acquire(&arguments);
    case EXTEND:
        return with_client(subcommand_extend, &arguments);
    case RELEASE:
        return with_client(subcommand_release, &arguments);
    case STATUS:
        return with_client(subcommand_status, &arguments);
    default:
        return with_client(subcommand_doctor, &arguments);
    }
}

int main(int argc, char **argv)
{
    fill_closed_streams();
    platform_note_command_line(argc, argv);
    const int status = dispatch(argc, argv);
    messages_flush();
    return status;
}
