/* workloads.h: the work itself. Each runs in a process of its own, as worker.h describes. */

#ifndef LAB_BENCH_WORKLOADS_H
#define LAB_BENCH_WORKLOADS_H

#include "worker.h"

void cycles_work(const struct job *job, struct meter *meter);
void loop_work(const struct job *job, struct meter *meter);
void burst_work(const struct job *job, struct meter *meter);
void floor_work(const struct job *job, struct meter *meter);
void idle_work(const struct job *job, struct meter *meter);
void command_work(const struct job *job, struct meter *meter);
void renewal_work(const struct job *job, struct meter *meter);
void scale_work(const struct job *job, struct meter *meter);

#endif
