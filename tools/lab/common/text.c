/* text.c: reading a small file, and showing bytes that another program wrote. */

#include "text.h"

#include <stdio.h>

void text_read_proc(pid_t pid, const char *name, char *out, size_t out_size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name);
    out[0] = '\0';
    FILE *file = fopen(path, "re");
    if (file != NULL) {
        out[fread(out, 1, out_size - 1, file)] = '\0';
        fclose(file);
    }
}

void text_escape(char *out, size_t out_size, const char *bytes, size_t size)
{
    const char *limit = out + out_size - sizeof "\\xNN...";
    size_t done = 0;
    for (; done < size && out <= limit; done++) {
        const unsigned char byte = (unsigned char)bytes[done];
        out +=
            byte >= ' ' && byte <= '~' ? sprintf(out, "%c", byte) : sprintf(out, "\\x%02x", byte);
    }
    sprintf(out, "%s", done < size ? "..." : "");
}
