/* wait.h: how a blocking call runs a request: it submits it, and sleeps until it has completed. */

#ifndef REDLOCK_API_WAIT_H
#define REDLOCK_API_WAIT_H

#include "api/canceller.h"
#include "runtime/step.h"

/* It lives on the caller's stack. Older C libraries have the tag `wait` for a union. */
struct blocking_call {
    struct completion completion;
    struct cancellation cancellation;
    struct sleeper sleeper;
    bool is_asleep;
    bool is_complete;
};

/* Takes the client's mutex. Until redlock__wait_end, the client is not freed. */
void redlock__wait_begin(struct blocking_call *wait, redlock_client *client,
                         struct request *request, redlock_canceller *canceller);

/* Both let go of the mutex while they sleep. The second is for a request that the caller's last
 * step has made to complete again. */
void redlock__wait_submit(struct blocking_call *wait);
void redlock__wait_again(struct blocking_call *wait);

/* Lets go of the mutex. Returns the request's status, and sets the last error from its failure. */
redlock_status redlock__wait_end(struct blocking_call *wait);

/* With the mutex, and apart from the rest: sleeps until a request that has ended has completed. */
void redlock__wait_for_writes(redlock_client *client, struct request *request);

/* Begins, submits and ends, for a request that needs nothing in between. */
redlock_status redlock__wait_for(redlock_client *client, struct request *request);

#endif
