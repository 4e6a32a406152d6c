/* text.c: showing bytes that another program wrote. */

#include "text.h"

#include <stdio.h>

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
