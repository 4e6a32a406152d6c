/* checker.h: judges a history. It knows what the lock promises, and nothing of how it works. */

#ifndef CHAOS_CHECKER_H
#define CHAOS_CHECKER_H

#include "findings.h"

/* The caller frees the findings, which point into the history. */
struct findings *checker_judge(const struct plan *plan, const struct history *history);

#endif
