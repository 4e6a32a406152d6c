/* line.c: one line of the events file: a word that names a hold, and perhaps its token. */

#include "line.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r"

const char *line_parse(const char *bytes, size_t size, struct line *line)
{
    *line = (struct line){0};
    if (size > LINE_MAX_SIZE) {
        return "is too long";
    }
    char text[LINE_MAX_SIZE + 1] = "";
    for (size_t i = 0; i < size; i++) {
        if (iscntrl((unsigned char)bytes[i]) && bytes[i] != '\t' && bytes[i] != '\r') {
            return "has a control character";
        }
        text[i] = bytes[i];
    }
    char *rest = NULL;
    const char *word = strtok_r(text, BLANKS, &rest);
    const char *token = word != NULL ? strtok_r(NULL, BLANKS, &rest) : NULL;
    if (token != NULL && strtok_r(NULL, BLANKS, &rest) != NULL) {
        return "has more than two fields";
    }
    if (token != NULL) {
        line->token = strtoull(token, NULL, 10);
        if (token[strspn(token, "0123456789")] != '\0' || line->token > INT64_MAX) {
            return "has a token that is not a whole number below 2^63";
        }
    }
    if (word != NULL) {
        memcpy(line->word, word, strlen(word));
    }
    return NULL;
}
