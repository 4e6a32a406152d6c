/* cli.h: running `redlock` as a user would, and watching the command that it runs. */

#ifndef REDLOCK_TESTS_CLI_H
#define REDLOCK_TESTS_CLI_H

#include <signal.h>

#include "support/testbed.h"

#define REDLOCK(...) program_run(ARGV("redlock", __VA_ARGS__))
#define START_REDLOCK(...) program_start(ARGV("redlock", __VA_ARGS__), NULL)

/* Its tests run in their scratch directories, with the built `redlock` first in PATH. */
Suite *cli_suite(const char *name);

/* Starts nodes and names them in REDLOCK_NODES, with time-outs that a loaded machine meets. */
void cli_nodes(int count);

/* The same, for nodes that are running already. */
void cli_use_nodes(void);

struct outcome shell(const char *script);

/* Takes a lock with `redlock acquire`, and returns its value. */
const char *cli_acquire(const char *name, const char *ttl);

/* How a watched script begins. It and all its descendants hold the FIFO "alive" open. */
#define WATCHED "exec 9>alive; "

/* How it says that it is under way. It does not fork, which is when a shell can miss a signal. */
#define READY "echo $$ >pid; "

/* Goes on once the test has made the file "go". */
#define UNTIL_GO "until [ -e go ]; do sleep 0.02; done; "

/* Ignores TERM, as do its processes in other groups and sessions, one of them an orphan. */
#define SCATTERS                                                                                   \
    WATCHED                                                                                        \
    "trap '' TERM; (env -i setsid sleep 60 &); timeout 60 env --ignore-signal=TERM setsid -w "     \
    "sh -c 'touch scattered; exec sleep 60' & until [ -e scattered ]; do sleep 0.01; done; "

/* A short lease for a test that lets it lapse. By default the command is killed only 0.1 s before
 * such a key expires, which a loaded machine can miss. The drift makes that 1.8 s. */
#define LAPSING "--ttl 4s --set drift_factor=0.4 --grace 100ms"
enum { LAPSING_DRIFT_MS = 1600, LAPSING_GRACE_MS = 100 };

/* Waits for READY, and returns the script's process id. */
pid_t command_await(void);

/* Waits for the script to die, and fails if the lock `name` leaves two of three nodes first. */
void assert_dead_before_the_lock_is_free(const char *name);

/* Waits until the watchdog of `run` has taken its name, and returns its process id. */
pid_t watchdog_await(struct program run);

/* Waits until a running program has written `part` to standard error. */
void await_message(struct program program, const char *part);

/* Whether any process of the watched script is left. */
bool command_lives(void);

/* The state that ps would show, or 0 if there is no such process. */
char process_state(pid_t pid);

/* Returns a live child with this name, or any with NULL; else 0. */
pid_t process_child(pid_t parent, const char *name);

#endif
