/* messages.h: standard error, written so that a reader who does not read holds nothing up. */

#ifndef REDLOCK_TOOL_MESSAGES_H
#define REDLOCK_TOOL_MESSAGES_H

/* Queues a message, or drops it if the queue is full. Any thread may call it, and none waits. The
 * first call starts a thread. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

/* Waits up to a second for the queue to be written. Call it before the process ends, once no other
 * thread has anything to say. */
void messages_flush(void);

#endif
