/* client.c: the calls that open, close and describe a client. */

#include "api/client.h"

#include <pthread.h>

#include "api/wait.h"
#include "base/os.h"
#include "config/settings.h"
#include "engine/engine.h"
#include "runtime/client.h"

redlock_status redlock__setup_read(const char *nodes, const redlock_config *config,
                                   struct setup *setup)
{
    *setup = (struct setup){0};
    const redlock_status status = redlock__config_settle(config, nodes, &setup->config);
    return status == REDLOCK_OK ? redlock__endpoints_new(setup->config, setup->endpoints) : status;
}

void redlock__setup_clear(struct setup *setup)
{
    redlock_config_free(setup->config);
    for (size_t i = 0; i < NODES_MAX; i++) {
        redlock__endpoint_free(setup->endpoints[i]);
    }
}

redlock_status redlock__open_settled(redlock_config *config,
                                     struct endpoint *const endpoints[NODES_MAX],
                                     redlock_client **out)
{
    redlock_client *client = NULL;
    const redlock_status status = redlock__client_new(config, endpoints, &client);
    if (status == REDLOCK_OK) {
        *out = client;
    } else {
        redlock_close(client);
    }
    return status;
}

redlock_status redlock_open(const char *nodes, const redlock_config *config, redlock_client **out)
{
    if (out == NULL) {
        return FAIL(REDLOCK_INVALID, "out is NULL");
    }
    *out = NULL;
    struct setup setup;
    redlock_status status = redlock__setup_read(nodes, config, &setup);
    if (status == REDLOCK_OK) {
        status = redlock__open_settled(setup.config, setup.endpoints, out);
        setup.config = NULL;
    }
    redlock__setup_clear(&setup);
    return status;
}

void redlock_close(redlock_client *client)
{
    if (client == NULL || !redlock__client_is_ours(client)) {
        return;
    }
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    struct request request;
    redlock__close_init(&request);
    redlock__wait_for(client, &request);
    redlock__client_stop(client);
    redlock__client_unreference(client);
    pthread_setcancelstate(cancel_state, NULL);
}

uint64_t redlock_count(redlock_client *client, redlock_counter counter)
{
    if (client == NULL || !redlock__client_is_ours(client)) {
        return 0;
    }
    redlock__client_lock(client);
    const uint64_t count =
        redlock__engine_count(redlock__client_engine(client), counter, redlock__os_now());
    redlock__client_unlock(client);
    return count;
}

const char *redlock_version(void)
{
    return PACKAGE_VERSION;
}
