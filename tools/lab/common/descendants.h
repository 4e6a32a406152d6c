/* descendants.h: signalling every process that descends from this one, and no other.
 *
 * The caller must be a subreaper, so that orphans stay its descendants. */

#ifndef LAB_DESCENDANTS_H
#define LAB_DESCENDANTS_H

void descendants_stop(void);
void descendants_continue(void);

/* Kills and reaps them all. It gives up on any that it has no permission to signal. */
void descendants_kill(void);

#endif
