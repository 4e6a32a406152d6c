/* options.h: the flags of `chaos`, and the plan that they make. */

#ifndef CHAOS_OPTIONS_H
#define CHAOS_OPTIONS_H

#include "plan.h"

/* Exits on bad usage. The caller frees plan->config. */
void options_read(struct plan *plan, int argc, char **argv);

#endif
