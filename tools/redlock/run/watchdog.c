/* watchdog.c: a job that dies by a deadline, whatever becomes of this process. */

#include "watchdog.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "keeper.h"

_Static_assert(ATOMIC_LLONG_LOCK_FREE == 2, "atomics in shared memory must need no lock");

struct watchdog_times {
    atomic_llong deadline_ns; /* 0 before the command may start; only `run` writes it */
    atomic_llong term_ns;     /* NEVER until then; likewise */
    atomic_llong kill_ns;     /* written once, by whichever process then sends TERM */
    atomic_llong wakes_owner; /* 1 while `run` has stopped itself because the command was stopped */
};

static bool begin_termination(const struct watchdog *watchdog)
{
    long long unset = NEVER;
    const int64_t kill_ns =
        min_ns(platform_now_ns() + watchdog->grace_ns, atomic_load(&watchdog->times->deadline_ns));
    if (!atomic_compare_exchange_strong(&watchdog->times->kill_ns, &unset, kill_ns)) {
        return false;
    }
    const struct job *job = watchdog->job;
    process_signal_family(&job->family, job->ended ? 0 : job->pid, SIGTERM);
    return true;
}

int64_t watchdog_kill_time_ns(const struct watchdog *watchdog)
{
    const int64_t kill_ns = atomic_load(&watchdog->times->kill_ns);
    return kill_ns == NEVER ? NEVER : min_ns(kill_ns, atomic_load(&watchdog->times->deadline_ns));
}

int64_t watchdog_enforce(const struct watchdog *watchdog)
{
    if (watchdog_kill_time_ns(watchdog) == NEVER) {
        /* The clock first: a pause between the two reads must not age the deadline. */
        const int64_t now_ns = platform_now_ns();
        const int64_t term_ns = atomic_load(&watchdog->times->term_ns);
        if (now_ns < term_ns) {
            return term_ns;
        }
        begin_termination(watchdog);
    }
    const int64_t kill_ns = watchdog_kill_time_ns(watchdog);
    const int64_t now_ns = platform_now_ns();
    if (now_ns < kill_ns) {
        return kill_ns;
    }
    platform_kill_by_pipe(watchdog->kill_pipe);
    process_signal_family(&watchdog->job->family, 0, SIGKILL);
    /* Again, for what was forked meanwhile; ever more seldom, since some cannot be killed. */
    return now_ns + NS_PER_MS + (now_ns - kill_ns) / 4;
}

static bool owner_lives(int owner_socket)
{
    char bytes[16];
    const ssize_t size = recv(owner_socket, bytes, sizeof bytes, MSG_DONTWAIT);
    return size > 0 || (size < 0 && errno == EAGAIN);
}

/* Returns when to call it again. Nothing tells us of the command's state: we are not its parent. */
static int64_t continue_owner(const struct watchdog *watchdog)
{
    if (atomic_load(&watchdog->times->wakes_owner) == 0 ||
        watchdog_kill_time_ns(watchdog) != NEVER) {
        return NEVER;
    }
    if (!process_is_stopped(watchdog->job->command)) {
        process_signal(watchdog->job->family.run, SIGCONT);
    }
    return platform_now_ns() + WATCHDOG_POLL_NS;
}

/* The watchdog process. It may be the fork of a threaded one: system calls only. */
static _Noreturn void watch(const struct watchdog *watchdog, int owner_socket)
{
    struct job *job = watchdog->job;
    platform_become_helper("lock-watchdog");
    job->family.watchdog = process_self().id;
    job->ended = true; /* we would not hear of it, and so may not use the command's number */
    while (owner_lives(owner_socket)) {
        const int64_t due_ns = watchdog_enforce(watchdog);
        PLATFORM_WAIT(watchdog->timer, min_ns(due_ns, continue_owner(watchdog)), owner_socket);
    }
    job_give_up_pid(job);
    begin_termination(watchdog);
    /* The keeper's socket ends when the job is gone. */
    for (int ignored = 0; process_state(job->family.keeper) != 0;
         keeper_take_change(job->keeper_socket, &ignored)) {
        PLATFORM_WAIT(watchdog->timer, watchdog_enforce(watchdog), job->keeper_socket);
    }
    _exit(0);
}

static bool spawn(struct watchdog *watchdog)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return false;
    }
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        watch(watchdog, ends[1]);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    watchdog->owner_socket = ends[0];
    watchdog->pid = watchdog->job->family.watchdog = pid > 0 ? pid : 0;
    /* Done from this side, so that it has left our job before we go on. */
    return pid > 0 && setpgid(pid, pid) == 0;
}

bool watchdog_start(struct watchdog *watchdog, struct job *job, int64_t grace_ns)
{
    *watchdog = (struct watchdog){.job = job, .grace_ns = grace_ns, .owner_socket = -1};
    watchdog->times = mmap(NULL, sizeof *watchdog->times, PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (watchdog->times == MAP_FAILED) {
        return false;
    }
    atomic_init(&watchdog->times->deadline_ns, 0);
    atomic_init(&watchdog->times->term_ns, NEVER);
    atomic_init(&watchdog->times->kill_ns, NEVER);
    atomic_init(&watchdog->times->wakes_owner, 0);
    watchdog->timer = platform_timer();
    return watchdog->timer >= 0 && platform_kill_pipe(job->pid, watchdog->kill_pipe) &&
           spawn(watchdog);
}

bool watchdog_replace(struct watchdog *watchdog)
{
    close(watchdog->owner_socket);
    watchdog->owner_socket = -1;
    watchdog->pid = 0;
    return spawn(watchdog);
}

static void notify(const struct watchdog *watchdog)
{
    send(watchdog->owner_socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void watchdog_set_deadline(const struct watchdog *watchdog, int64_t term_ns, int64_t deadline_ns)
{
    const int64_t before_ns = atomic_exchange(&watchdog->times->deadline_ns, deadline_ns);
    atomic_store(&watchdog->times->term_ns, term_ns);
    /* It finds a later deadline by itself, when it wakes for the earlier one. */
    if (before_ns == 0 || deadline_ns < before_ns) {
        notify(watchdog);
    }
}

void watchdog_continue_us_with_leader(const struct watchdog *watchdog, bool wake)
{
    if (atomic_exchange(&watchdog->times->wakes_owner, wake) == 0 && wake) {
        notify(watchdog);
    }
}

bool watchdog_terminate(const struct watchdog *watchdog)
{
    const bool begun = begin_termination(watchdog);
    if (begun) {
        notify(watchdog);
    }
    return begun;
}

void watchdog_stop(struct watchdog *watchdog)
{
    if (watchdog->pid != 0) {
        kill(watchdog->pid, SIGKILL);
        waitpid(watchdog->pid, NULL, 0);
        watchdog->pid = 0;
    }
}
