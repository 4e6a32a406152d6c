/* json.h: the values of --json. Each is NULL if memory runs out, which Jansson passes upward. */

#ifndef REDLOCK_TOOL_JSON_H
#define REDLOCK_TOOL_JSON_H

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

/* The bytes themselves if they are UTF-8, else escaped as for a terminal. */
json_t *bytes_to_json(const char *bytes, size_t size);

/* Likewise, but null for "". */
json_t *text_to_json(const char *text);

/* Null for REDLOCK_UNKNOWN. */
json_t *number_to_json(int64_t number);

/* Adds `item` to `array`, and returns the array; on failure frees both. */
json_t *append_json(json_t *array, json_t *item);

/* Adds the fields of `more` to `object`, frees `more`, and returns the object; on failure frees
 * both. */
json_t *merge_json(json_t *object, json_t *more);

/* Prints a document as one line of ASCII, and frees it. Returns 0 or the exit status. Only the last
 * flushes standard output. */
int write_json(json_t *document);
int write_compact_json(json_t *document);
int print_json(json_t *document);

#endif
