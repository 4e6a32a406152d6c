/* port.h: loopback TCP ports that no other harness will take. */

#ifndef LAB_PORT_H
#define LAB_PORT_H

#include <netinet/in.h>

struct sockaddr_in port_address(int port);

/* Returns a socket that is bound to a free port and does not listen, or -1. While it is open,
 * a server that sets SO_REUSEADDR can listen there, and no other port_reserve gets the port. */
int port_reserve(int *port);

#endif
