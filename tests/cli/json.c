/* json.c: reading what --json prints. */

#include "json.h"

#include <jansson.h>
#include <stdlib.h>

static json_t *document;

void assert_printable(const char *text, bool ascii)
{
    for (const unsigned char *byte = (const unsigned char *)text; *byte != 0; byte++) {
        ck_assert_msg(*byte == '\n' || (*byte >= ' ' && (!ascii || *byte < 0x80)), "%s", text);
    }
}

void read_json(struct outcome outcome, int status)
{
    ck_assert_exit(outcome, status);
    assert_printable(outcome.out, true);
    json_decref(document);
    document = json_loads(outcome.out, JSON_ALLOW_NUL, NULL);
    ck_assert_msg(document != NULL, "not JSON: %s", outcome.out);
}

const char *field(const char *path)
{
    const json_t *value = document;
    for (char *rest = format("%s", path); rest != NULL;) {
        const char *step = strsep(&rest, ".");
        value = json_is_array(value) ? json_array_get(value, strtoul(step, NULL, 10))
                                     : json_object_get(value, step);
        ck_assert_msg(value != NULL, "no %s", path);
    }
    char text[1024] = "";
    json_dumpb(value, text, sizeof text - 1, JSON_ENCODE_ANY);
    return format("%s", json_is_string(value) ? json_string_value(value) : text);
}

const char *codes(const char *list)
{
    const char *all = "";
    for (size_t i = 0; i < json_array_size(json_object_get(document, list)); i++) {
        all = format("%s%s%s", all, i > 0 ? " " : "", field(format("%s.%zu.code", list, i)));
    }
    return all;
}
