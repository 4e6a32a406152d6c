/* json.h: reading what --json prints. */

#ifndef TESTS_CLI_JSON_H
#define TESTS_CLI_JSON_H

#include "support/support.h"

/* Fails on a control character other than a newline, and with `ascii` on any byte above 127. */
void assert_printable(const char *text, bool ascii);

/* The program must have exited with `status`, and printed one document. The rest refer to that. */
void read_json(struct outcome outcome, int status);

/* The value at a path such as "nodes.0.state": a string as it is, anything else as JSON. */
const char *field(const char *path);

/* The codes in doctor's "problems" or "warnings", with spaces between. */
const char *codes(const char *list);

#endif
