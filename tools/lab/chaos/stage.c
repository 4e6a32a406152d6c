/* stage.c: the nodes, links and workers of a run, and the faults done to them. */

#include "stage.h"

#include "common/child.h"
#include "worker.h"

#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

/* In a child, so that the lab itself never has the library's threads. */
static bool settings_work(const struct stage *stage)
{
    const pid_t pid = child_fork();
    if (pid != 0) {
        return child_wait(pid) != EX_CONFIG;
    }
    redlock_client *client = NULL;
    redlock_lock *lock = NULL;
    redlock_status status = redlock_open(cluster_nodes(stage->cluster), stage->config, &client);
    if (status == REDLOCK_OK) {
        status = redlock_acquire(client, CHAOS_LOCK_NAME, stage->plan->ttl_ms, 0, 0, &lock);
    }
    if (status == REDLOCK_INVALID) {
        warnx("%s", redlock_last_error());
    }
    redlock_release(lock);
    redlock_close(client);
    _exit(status == REDLOCK_INVALID ? EX_CONFIG : EXIT_SUCCESS);
}

int stage_open(struct stage *stage, const struct plan *plan, const redlock_config *config)
{
    /* The page cache outlives a killed server, so it loses nothing even without fsync. */
    static const char *const durable[] = {"--appendonly", "yes", "--appendfsync", "no", NULL};
    *stage = (struct stage){.plan = plan, .config = config};
    stage->cluster = cluster_start(plan->nodes, durable);
    if (stage->cluster == NULL) {
        return EX_UNAVAILABLE;
    }
    if (!settings_work(stage)) {
        cluster_stop(stage->cluster);
        return EX_CONFIG;
    }
    stage->board = child_share(sizeof *stage->board);
    stage->network = network_start(plan, stage->cluster, stage->board);
    stage->journal = history_create();
    stage->board->origin_us = clock_now_us();
    return EXIT_SUCCESS;
}

struct history stage_close(struct stage *stage)
{
    network_stop(&stage->network);
    cluster_stop(stage->cluster);
    const struct history history = history_load(stage->journal);
    close(stage->journal);
    return history;
}

/* ---- Workers ---- */

void stage_start_worker(struct stage *stage, int index)
{
    enum { JOURNAL = 3 };
    const struct worker worker = {stage->plan, stage->config, stage->board,
                                  JOURNAL,     index,         stage->lives++};
    stage->workers[index] = child_fork();
    if (stage->workers[index] == 0) {
        /* So that the descriptors we count are its own. */
        dup2(stage->journal, JOURNAL);
        closefrom(JOURNAL + 1);
        worker_run(&worker);
    }
}

static void record_failure(const struct stage *stage, int index, int status)
{
    history_append(stage->journal, &(struct event){.type = EVENT_FAILURE,
                                                   .at_us = board_now_us(stage->board),
                                                   .worker = index,
                                                   .detail = status});
}

static bool has_ended(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

void stage_reap(struct stage *stage)
{
    for (int i = 0; i < stage->plan->workers; i++) {
        if (stage->workers[i] != 0 && has_ended(stage->workers[i])) {
            const int status = child_wait(stage->workers[i]);
            stage->workers[i] = 0;
            if (status != 0) {
                record_failure(stage, i, status);
            }
        }
    }
}

static void signal_worker(const struct stage *stage, int index, int number)
{
    if (stage->workers[index] != 0) {
        kill(stage->workers[index], number);
    }
}

static void kill_worker(struct stage *stage, int index)
{
    stage_reap(stage);
    if (stage->workers[index] != 0) {
        child_kill(stage->workers[index]);
        stage->workers[index] = 0;
    }
    stage->board->writers &= ~(1U << index);
}

void stage_stop_workers(struct stage *stage)
{
    enum { STEP_MS = 10, GRACE_MS = 10000 };
    history_append(stage->journal,
                   &(struct event){.type = EVENT_END, .at_us = board_now_us(stage->board)});
    stage->board->stopping = true;
    /* Counted in steps, so that time in which the machine stood still is not held against them. */
    int64_t left_ms = stage->plan->bound_ms + 4 * stage->plan->ttl_ms + GRACE_MS;
    for (int i = 0; i < stage->plan->workers; i++) {
        for (; stage->workers[i] != 0 && left_ms > 0; left_ms -= STEP_MS) {
            clock_sleep_ms(STEP_MS);
            stage_reap(stage);
        }
        if (stage->workers[i] != 0) {
            record_failure(stage, i, WORKER_HUNG);
            kill_worker(stage, i);
        }
    }
}

/* ---- Faults ---- */

static bool act_on_node(struct stage *stage, enum fault_kind kind, int node, bool begin)
{
    struct cluster *cluster = stage->cluster;
    switch (kind) {
    case FAULT_KILL:
        return begin ? cluster_kill(cluster, node) : cluster_start_empty(cluster, node);
    case FAULT_RESTART_EMPTY:
        return !begin || cluster_start_empty(cluster, node);
    case FAULT_RESTART_DATA:
        return !begin || cluster_start_with_data(cluster, node);
    case FAULT_FREEZE:
        stage->frozen ^= 1U << node;
        return begin ? cluster_freeze(cluster, node) : cluster_thaw(cluster, node);
    case FAULT_FLUSH_SCRIPTS:
        return !begin || cluster_run(cluster, node, "SCRIPT FLUSH");
    case FAULT_FORGET:
        return !begin || cluster_run(cluster, node, "FLUSHALL");
    default:
        return false;
    }
}

static void act(struct stage *stage, const struct fault *fault, bool begin)
{
    if (fault->kind == FAULT_PAUSE_WORKER) {
        signal_worker(stage, fault->worker, begin ? SIGSTOP : SIGCONT);
    } else if (fault->kind == FAULT_KILL_WORKER) {
        (begin ? kill_worker : stage_start_worker)(stage, fault->worker);
    } else if (fault_traits[fault->kind].target == TARGET_LINK) {
        network_apply(&stage->network, fault, begin);
    } else {
        for (int node = 0; node < stage->plan->nodes; node++) {
            if (has_bit(fault->nodes, node) && !act_on_node(stage, fault->kind, node, begin)) {
                errx(EX_UNAVAILABLE, "the lab failed at: %s", fault_describe(fault).text);
            }
        }
    }
}

/* Waits a little for a worker that is yet to make its last write, and else takes any. */
static int find_holder(const struct stage *stage, unsigned spared)
{
    enum { PATIENCE_MS = 200 };
    for (int waited_ms = 0; waited_ms < PATIENCE_MS; waited_ms++) {
        const unsigned writers = stage->board->writers & ~spared;
        if (writers != 0) {
            return __builtin_ctz(writers);
        }
        clock_sleep_ms(1);
    }
    return stage->plan->workers - 1;
}

struct event stage_begin_fault(struct stage *stage, const struct fault *planned)
{
    struct fault fault = *planned;
    if (fault.worker == THE_HOLDER) {
        fault.worker = find_holder(stage, fault.kind == FAULT_KILL_WORKER ? 1U : 0U);
    }
    const struct event event = {.type = EVENT_FAULT,
                                .at_us = board_now_us(stage->board),
                                .amount = fault.delay_ms,
                                .worker = fault.worker,
                                .nodes = fault.nodes,
                                .detail = (int)fault.kind};
    act(stage, &fault, true);
    return event;
}

void stage_end_fault(struct stage *stage, struct event *event)
{
    const struct fault fault = history_fault(event);
    act(stage, &fault, false);
    event->until_us = board_now_us(stage->board);
    history_append(stage->journal, event);
}
