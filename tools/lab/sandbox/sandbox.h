/* sandbox.h: how `node` finds the sandbox that it runs in. */

#ifndef LAB_SANDBOX_H
#define LAB_SANDBOX_H

/* Holds the sandbox's cluster_directory. */
#define SANDBOX_VARIABLE "REDLOCK_SANDBOX"

#endif
