/* client.h: opening a client whose settings have been settled. */

#ifndef REDLOCK_API_CLIENT_H
#define REDLOCK_API_CLIENT_H

#include "node/endpoint.h"

/* A checked config, with the files that it names read. */
struct setup {
    redlock_config *config;
    struct endpoint *endpoints[NODES_MAX];
};

/* Whatever it returns, clear the setup afterwards. */
redlock_status redlock__setup_read(const char *nodes, const redlock_config *config,
                                   struct setup *setup);
void redlock__setup_clear(struct setup *setup);

/* As redlock_open. It takes `config` over, also on failure. */
redlock_status redlock__open_settled(redlock_config *config,
                                     struct endpoint *const endpoints[NODES_MAX],
                                     redlock_client **out);

#endif
