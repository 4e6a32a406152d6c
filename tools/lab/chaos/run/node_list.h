/* node_list.h: changes the built-in workers' list of nodes as the manual says: one node at a time,
 * in every worker, and with a ttl between two changes.
 *
 * There is one node more than the plan has, which no fault touches. It joins before another node
 * leaves, so a list always has as many healthy nodes to spare as the schedule counts on. */

#ifndef CHAOS_NODE_LIST_H
#define CHAOS_NODE_LIST_H

#include "run.h"

/* The list that the workers start with. */
void node_list_start(struct run *run);

/* Makes the next change towards a list without run->unwanted_nodes, if it is time for one. */
void node_list_advance(struct run *run);

#endif
