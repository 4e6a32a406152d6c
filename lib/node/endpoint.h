/* endpoint.h: all that a connection to one node needs: its address and current credentials. */

#ifndef REDLOCK_NODE_ENDPOINT_H
#define REDLOCK_NODE_ENDPOINT_H

#include "config/config.h"
#include "node/fault.h"
#include "node/tls.h"

/* It refers to no config and no other endpoint. Only the thread that refreshes one may use it;
 * one that is never refreshed may be copied by any thread. */
struct endpoint;

/* Makes one for each node of a settled config, and loads the TLS files. A failure makes none. */
redlock_status redlock__endpoints_new(const redlock_config *config,
                                      struct endpoint *out[NODES_MAX]);

/* Reads no file. Returns NULL when out of memory. */
struct endpoint *redlock__endpoint_copy(const struct endpoint *endpoint);

/* Ignores NULL. */
void redlock__endpoint_free(struct endpoint *endpoint);

/* Takes up a changed password_file or TLS file. Where one cannot be used, what was last read
 * from it stays. */
void redlock__endpoint_refresh(struct endpoint *endpoint);

/* If the node rejects our credentials and the last refresh failed, adds why to the fault. */
void redlock__endpoint_explain(const struct endpoint *endpoint, struct fault *fault);

const struct address *redlock__endpoint_address(const struct endpoint *endpoint);

/* NULL for a node without TLS. */
const struct tls_context *redlock__endpoint_tls(const struct endpoint *endpoint);

#endif
