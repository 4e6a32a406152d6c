/* output.c: exit statuses, messages, and other people's bytes made safe to print. */

#include "output.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

int report(redlock_status status)
{
    if (status != REDLOCK_OK) {
        say("%s", redlock_last_error());
    }
    switch (status) {
    case REDLOCK_OK:
        return 0;
    case REDLOCK_BUSY:
        return STATUS_BUSY;
    case REDLOCK_NO_QUORUM:
        return STATUS_NO_QUORUM;
    case REDLOCK_LOST:
        return STATUS_LOST;
    case REDLOCK_INVALID:
        return STATUS_USAGE;
    default:
        return STATUS_SYSTEM;
    }
}

int report_errno(const char *what)
{
    say("%s: %s", what, strerror(errno));
    return STATUS_SYSTEM;
}

int flush_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout)) {
        return 0;
    }
    report_errno("cannot write to standard output");
    return STATUS_OUTPUT;
}

struct escaped escape(const char *bytes, size_t size)
{
    struct escaped out;
    redlock__text_escape(out.text, ESCAPED_SIZE, bytes, size);
    return out;
}

struct escaped escape_text(const char *text)
{
    return escape(text, strlen(text));
}

struct escaped quote(const char *text)
{
    struct escaped out;
    snprintf(out.text, sizeof out.text, "\"%.*s\"", ESCAPED_SIZE - 1, escape_text(text).text);
    return out;
}

bool may_hold_password(const char *argument)
{
    return strpbrk(argument, "@=") != NULL || strstr(argument, "://") != NULL;
}

struct escaped quote_argument(const char *argument)
{
    return may_hold_password(argument) ? (struct escaped){"(not shown: it may hold a password)"}
                                       : quote(argument);
}

struct phrase phrase(const char *format, ...)
{
    struct phrase out;
    va_list values;
    va_start(values, format);
    vsnprintf(out.text, sizeof out.text, format, values);
    va_end(values);
    return out;
}

struct phrase duration_text(int64_t ms)
{
    const int64_t seconds = ms / 1000;
    const int64_t minutes = seconds / 60;
    const int64_t hours = minutes / 60;
    if (seconds == 0) {
        return phrase("%" PRId64 "ms", ms);
    }
    if (minutes == 0) {
        return ms % 1000 < 100 ? phrase("%" PRId64 "s", seconds)
                               : phrase("%" PRId64 ".%" PRId64 "s", seconds, ms % 1000 / 100);
    }
    if (hours == 0) {
        return phrase("%" PRId64 "m %" PRId64 "s", minutes, seconds % 60);
    }
    return hours < 24 ? phrase("%" PRId64 "h %" PRId64 "m", hours, minutes % 60)
                      : phrase("%" PRId64 "d %" PRId64 "h", hours / 24, hours % 24);
}
