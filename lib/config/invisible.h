/* invisible.h: what word processors, web pages and keyboards put into text unseen. */

#ifndef REDLOCK_CONFIG_INVISIBLE_H
#define REDLOCK_CONFIG_INVISIBLE_H

#include <stdbool.h>
#include <stddef.h>

/* Returns the first character that shows as a space or as nothing, but is no plain space; or
 * NULL. */
const char *redlock__invisible_find(const char *text);

/* Returns the length of the plain spaces and such characters that start `text`. */
size_t redlock__invisible_span(const char *text);

/* Whether such a character, or a curly quote, starts or ends the `size` bytes at `text`. */
bool redlock__invisible_or_curly_at_an_end(const char *text, size_t size);

/* Whether `text`, which was refused, has what MISTYPED describes. Tabs and line ends do not count.
 */
bool redlock__invisible_is_mistyped(const char *text);

#define MISTYPED "has a curly quote, or an invisible character such as a no-break space: retype it"

#endif
