/* wait.c: how a blocking call runs a request. */

#include "api/wait.h"

#include "base/os.h"
#include "runtime/client.h"
#include "runtime/log.h"

/* A caller that has just been woken is likely to send again at once. The client stays corked until
 * the last of them has run, and each node gets one write for them all. */
static void complete(redlock_client *client, struct completion *completion)
{
    struct blocking_call *wait = CONTAINER_OF(completion, struct blocking_call, completion);
    wait->is_complete = true;
    if (wait->is_asleep) {
        redlock__client_cork(client);
        redlock__sleeper_wake(client, &wait->sleeper);
    }
}

void redlock__wait_begin(struct blocking_call *wait, redlock_client *client,
                         struct request *request, redlock_canceller *canceller)
{
    *wait = (struct blocking_call){.completion.complete = complete};
    request->completion = &wait->completion;
    request->urgent = true;
    redlock__client_reference(client);
    redlock__cancellation_begin(&wait->cancellation, canceller, client, request);
    redlock__client_lock(client);
}

void redlock__wait_again(struct blocking_call *wait)
{
    redlock_client *client = wait->cancellation.client;
    struct sleeper *sleeper = &wait->sleeper;
    if (!wait->is_complete) {
        wait->is_asleep = true;
        redlock__sleeper_init(client, sleeper);
        redlock__client_unlock(client);
        for (unsigned seen = atomic_load(sleeper->word); !atomic_load(&sleeper->woken);
             seen = atomic_load(sleeper->word)) {
            redlock__os_futex_wait(sleeper->word, seen, sleeper->bit);
        }
        redlock__client_lock(client);
        redlock__client_uncork(client);
    }
    wait->is_asleep = false;
    wait->is_complete = false;
}

void redlock__wait_for_writes(redlock_client *client, struct request *request)
{
    struct blocking_call wait = {.completion.complete = complete, .cancellation.client = client};
    struct completion *before = request->completion;
    request->completion = &wait.completion;
    redlock__wait_again(&wait);
    request->completion = before;
}

void redlock__wait_submit(struct blocking_call *wait)
{
    redlock__cancellation_submit(&wait->cancellation);
    redlock__wait_again(wait);
}

redlock_status redlock__wait_end(struct blocking_call *wait)
{
    redlock_client *client = wait->cancellation.client;
    const struct request *request = wait->cancellation.request;
    redlock__client_unlock(client);
    redlock__cancellation_end(&wait->cancellation);
    redlock__client_unreference(client);
    return redlock__log_failure(request->status, request->failure);
}

redlock_status redlock__wait_for(redlock_client *client, struct request *request)
{
    struct blocking_call wait;
    redlock__wait_begin(&wait, client, request, NULL);
    redlock__wait_submit(&wait);
    return redlock__wait_end(&wait);
}
