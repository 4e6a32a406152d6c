/* impostor.h: a server that passes for node 0 until it hears a word, and then says what no
 * Redis would. It takes one connection at a time. */

#ifndef REDLOCK_TESTS_IMPOSTOR_H
#define REDLOCK_TESTS_IMPOSTOR_H

#include <pthread.h>
#include <stdatomic.h>

struct lie {
    const char *cue;     /* in what the client sends; "" is anything */
    const char *reply;   /* said once; NULL hangs up instead */
    const char *refrain; /* if not NULL, said after that over and over, up to 64 MB */
};

struct impostor {
    struct lie lie;
    const char *truth, *disguise;
    int disguised_side; /* 0 is the client, 1 the node */
    const char *address;
    int port;
    atomic_int hang_ups; /* by clients that were lied to, before the refrain ran out */

    int listener;
    pthread_t thread;
};

void impostor_start(struct impostor *impostor, struct lie lie);

/* Passes for node 0 throughout, but where the node says `truth` it says `disguise`, which must be
 * as long. */
void impostor_start_disguised(struct impostor *impostor, const char *truth, const char *disguise);

/* The same for what the client says, such as the text of a script. */
void impostor_start_misquoting(struct impostor *impostor, const char *truth, const char *disguise);

/* Call it once the clients are closed. */
void impostor_stop(struct impostor *impostor);

#endif
