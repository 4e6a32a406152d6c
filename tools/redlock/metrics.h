/* metrics.h: `doctor --prometheus`: the examination in Prometheus's text format. */

#ifndef REDLOCK_TOOL_METRICS_H
#define REDLOCK_TOOL_METRICS_H

#include "diagnosis.h"

/* Returns 0 or the exit status. */
int print_metrics(const struct examination *examination, const struct diagnosis *diagnosis);

#endif
