/* output.h: exit statuses, messages, and other people's bytes made safe to print. */

#ifndef REDLOCK_TOOL_OUTPUT_H
#define REDLOCK_TOOL_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "messages.h"
#include "redlock.h"

enum {
    STATUS_NO = 1, /* the lock is free; the deployment is unfit */
    STATUS_USAGE = 64,
    STATUS_NO_QUORUM = 69,
    STATUS_SYSTEM = 71,
    STATUS_OUTPUT = 74,
    STATUS_BUSY = 75,
    STATUS_LOST = 76,
    STATUS_SETTINGS = 78,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL = 128 /* plus its number */
};

enum { ESCAPED_SIZE = 4 * 1024 + 8 }; /* the longest name, with every byte as \xNN */

/* Strings returned by value, to be used within one expression: say("%s", quote(name).text). */
struct phrase {
    char text[48];
};
struct escaped {
    char text[ESCAPED_SIZE + 16]; /* with room for quotes and a slot's number */
};

/* Says the library's last error, unless the status is REDLOCK_OK. Returns the exit status. */
int report(redlock_status status);

/* Says what failed, with errno's reason. Returns the exit status. */
int report_errno(const char *what);

/* Returns 0 if all of standard output was written; else says so and returns the exit status. */
int flush_output(void);

/* Writes \xNN for each byte that is not part of a printable UTF-8 character, and "..." for what
 * does not fit. */
struct escaped escape(const char *bytes, size_t size);
struct escaped escape_text(const char *text);

/* Escaped, and in double quotes. */
struct escaped quote(const char *text);

bool may_hold_password(const char *argument);

/* As quote, for an argument that was not understood, and so may be a misplaced node URL. */
struct escaped quote_argument(const char *argument);

/* Rounded for reading: "250ms", "9.5s", "3h 20m". */
struct phrase duration_text(int64_t ms);

__attribute__((format(printf, 1, 2))) struct phrase phrase(const char *format, ...);

#endif
