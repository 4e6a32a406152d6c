/* metrics.h: `doctor --prometheus`: the findings in Prometheus's text format. */

#ifndef REDLOCK_TOOL_METRICS_H
#define REDLOCK_TOOL_METRICS_H

#include "findings.h"

/* Returns 0 or the exit status. */
int print_metrics(const struct doctor *doctor);

#endif
