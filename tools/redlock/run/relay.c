/* relay.c: signals, stops and the terminal passed between our process group and the command's. */

#include "relay.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "signals.h"

static bool is_our_foreground(int fd)
{
    return tcgetpgrp(fd) == getpgrp();
}

static void lend(struct relay *relay)
{
    if (!relay->has_modes) {
        relay->has_modes = tcgetattr(relay->terminal, &relay->modes) == 0;
    }
    relay->lent = tcsetpgrp(relay->terminal, relay->group) == 0;
}

/* With a redirection, another process of our job, such as a pager, may need the terminal. */
static void lend_if_interactive(struct relay *relay)
{
    if (is_our_foreground(STDIN_FILENO) && is_our_foreground(STDOUT_FILENO)) {
        lend(relay);
    }
}

/* Never from another live group: a shell takes the terminal for itself when we are stopped. */
bool relay_take_back(struct relay *relay)
{
    if (!relay->lent) {
        return false;
    }
    relay->lent = false;
    const pid_t owner = tcgetpgrp(relay->terminal);
    const bool abandoned = owner > 0 && kill(-owner, 0) != 0 && errno == ESRCH;
    return (owner == relay->group || abandoned) && tcsetpgrp(relay->terminal, getpgrp()) == 0;
}

static int open_terminal(void)
{
    return open("/dev/tty", O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

/* An interactive bash ignores both signals within $(...), which would turn the stop into EIO. */
void relay_prepare_command(pid_t run_group)
{
    const int terminal = open_terminal();
    if (terminal < 0) {
        return;
    }
    if (tcgetpgrp(terminal) == run_group) {
        const struct sigaction by_default = {.sa_handler = SIG_DFL};
        sigaction(SIGTTIN, &by_default, NULL);
        sigaction(SIGTTOU, &by_default, NULL);
    }
    close(terminal);
}

void relay_begin(struct relay *relay, pid_t group)
{
    *relay = (struct relay){.group = group, .terminal = open_terminal()};
    lend_if_interactive(relay);
}

static void resume(struct relay *relay)
{
    relay->stop_passed_on = false;
    lend_if_interactive(relay);
    kill(-relay->group, SIGCONT);
}

static void pass_stop_on(struct relay *relay, int signal)
{
    if (signal != SIGTSTP && relay_take_back(relay)) {
        /* Another process of our job was stopped for using the terminal: its turn. */
        kill(0, SIGCONT);
        signals_discard(SIGCONT);
    } else {
        relay->stop_passed_on = true;
        kill(-relay->group, SIGTSTP);
    }
}

void relay_signal(struct relay *relay, struct caught_signal caught)
{
    if (relay->command_has_ended) {
        relay->got_int_or_term |= caught.number == SIGINT || caught.number == SIGTERM;
        return;
    }
    switch (caught.number) {
    case SIGCHLD:
        break;
    case SIGCONT:
        resume(relay);
        break;
    case SIGTSTP:
    case SIGTTIN:
    case SIGTTOU:
        pass_stop_on(relay, caught.number);
        break;
    case SIGHUP:
    case SIGINT:
    case SIGQUIT:
    case SIGTERM:
        relay->last_end_signal = caught;
        relay->got_int_or_term |= caught.number == SIGINT || caught.number == SIGTERM;
        kill(-relay->group, caught.number);
        kill(-relay->group, SIGCONT);
        break;
    case SIGWINCH:
        kill(-relay->group, SIGWINCH);
        break;
    default:
        /* USR1 and the like mean something to the command, but would kill its children. */
        kill(relay->group, caught.number);
    }
}

bool relay_stop(struct relay *relay, int signal)
{
    const bool wants_terminal = relay->terminal >= 0 && (signal == SIGTTIN || signal == SIGTTOU);
    if (wants_terminal && is_our_foreground(relay->terminal)) {
        /* Left stopped at its password prompt, it would hold the lock for ever. */
        lend(relay);
        kill(-relay->group, SIGCONT);
        return true;
    }
    const bool by_terminal = relay_take_back(relay) || wants_terminal;
    if (!by_terminal && !relay->stop_passed_on) {
        return true; /* whoever stopped it will continue it, and not us */
    }
    signals_raise(wants_terminal ? signal : SIGTSTP, by_terminal);
    if (by_terminal && signal == SIGSTOP) {
        kill(0, SIGCONT); /* the watchdog continues only us */
    }
    /* The kernel does not stop a group that has no shell to continue it. */
    if (!signals_discard(SIGCONT) && wants_terminal) {
        return false;
    }
    resume(relay);
    return true;
}

void relay_end(struct relay *relay, int fatal_signal)
{
    if (relay_take_back(relay) && fatal_signal != 0) {
        /* A shell does this for a command that is killed, but sees only that we exit. */
        tcsetattr(relay->terminal, TCSANOW, &relay->modes);
        if ((fatal_signal == SIGINT || fatal_signal == SIGQUIT) &&
            fatal_signal != relay->last_end_signal.number) {
            relay->key_signal = fatal_signal;
        }
    }
    close(relay->terminal);
}
