/* trial.h: running one trial once: its worker processes, and the figures that they add up to. */

#ifndef LAB_BENCH_TRIAL_H
#define LAB_BENCH_TRIAL_H

#include "nodes.h"

/* Sets the figures that the trial measures, or says why not on standard error. */
bool trial_run(struct nodes *nodes, const struct trial *trial, struct result *result);

#endif
