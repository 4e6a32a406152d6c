/* canceller.h: ties a request to a canceller. */

#ifndef REDLOCK_API_CANCELLER_H
#define REDLOCK_API_CANCELLER_H

#include "engine/request.h"

/* It starts zeroed. */
struct cancellation {
    redlock_canceller *canceller;
    redlock_client *client;
    struct request *request;
    struct list link; /* the canceller's mutex guards it */
};

/* Call both without the client's mutex. The canceller may be NULL; it lives until the second. The
 * request must be initialised, and from here on be changed only with the client's mutex. */
void redlock__cancellation_begin(struct cancellation *cancellation, redlock_canceller *canceller,
                                 redlock_client *client, struct request *request);
void redlock__cancellation_end(struct cancellation *cancellation);

bool redlock__cancellation_has_fired(const struct cancellation *cancellation);

/* With the client's mutex: submits the request or, if the canceller has fired, completes it. */
void redlock__cancellation_submit(const struct cancellation *cancellation);

#endif
