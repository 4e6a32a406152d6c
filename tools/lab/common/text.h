/* text.h: reading a small file, and showing bytes that another program wrote. */

#ifndef LAB_TEXT_H
#define LAB_TEXT_H

#include <stddef.h>
#include <sys/types.h>

/* Reads the start of /proc/PID/NAME into `out`, which is "" if the process is gone. */
void text_read_proc(pid_t pid, const char *name, char *out, size_t out_size);

/* Writes `bytes` to `out` as printable ASCII, with \xNN for any other byte. What does not fit in
 * out_size, which is at least 8, becomes "...". */
void text_escape(char *out, size_t out_size, const char *bytes, size_t size);

#endif
