/* findings.c: what the checks find in a history. */

#include "findings.h"

#include <stdarg.h>
#include <stdio.h>

const char *const rule_names[RULES] = {"exclusion", "tokens", "store",
                                       "progress",  "expiry", "workers"};

void findings_add(struct findings *findings, struct violation violation, const char *format, ...)
{
    if (findings->broken[violation.rule]++ >= KEPT_PER_RULE) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(violation.text, sizeof violation.text, format, arguments);
    va_end(arguments);
    violation.until_us = max64(violation.at_us, violation.until_us);
    findings->violations[findings->violation_count++] = violation;
}
