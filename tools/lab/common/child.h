/* child.h: worker processes that never outlive the lab, and memory that it shares with them.
 *
 * When the system refuses, these end the process with a message and EX_OSERR. */

#ifndef LAB_CHILD_H
#define LAB_CHILD_H

#include <stddef.h>
#include <sys/types.h>

/* As fork. The child is killed when the calling thread ends, and should leave by _exit. */
pid_t child_fork(void);

/* Reaps a child, and returns its status as a shell gives it. */
int child_wait(pid_t pid);

/* Turns a status from waitpid into the one that a shell gives. */
int child_status(int status);

/* Kills a child, stopped or not, and reaps it. */
void child_kill(pid_t pid);

void child_setenv(const char *name, const char *value);

/* Becomes a user's command, or exits as a shell would. The lab's directory is added to the end of
 * PATH, so that `redlock` and `redlock-lab` are found where they were built but not installed. */
_Noreturn void child_exec(char *const *command);

/* Returns zeroed memory that later children share. It lasts until the process ends. */
void *child_share(size_t size) __attribute__((returns_nonnull));

#endif
