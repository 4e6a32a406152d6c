/* json.c: the values of --json. */

#include "json.h"

#include <stdio.h>
#include <string.h>

#include "output.h"

json_t *bytes_to_json(const char *bytes, size_t size)
{
    json_t *exact = json_stringn(bytes, size);
    return exact != NULL ? exact : json_string(escape(bytes, size).text);
}

json_t *text_to_json(const char *text)
{
    return text[0] == '\0' ? json_null() : bytes_to_json(text, strlen(text));
}

json_t *number_to_json(int64_t number)
{
    return number == REDLOCK_UNKNOWN ? json_null() : json_integer(number);
}

json_t *append_json(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0) {
        return array;
    }
    json_decref(array);
    return NULL;
}

json_t *merge_json(json_t *object, json_t *more)
{
    const bool merged = json_object_update(object, more) == 0;
    json_decref(more);
    if (merged) {
        return object;
    }
    json_decref(object);
    return NULL;
}

static int dump(json_t *document, size_t layout)
{
    if (document == NULL) {
        say("out of memory");
        return STATUS_SYSTEM;
    }
    json_dumpf(document, stdout, JSON_ENSURE_ASCII | layout);
    json_decref(document);
    putchar('\n');
    return 0;
}

int write_json(json_t *document)
{
    return dump(document, 0);
}

int write_compact_json(json_t *document)
{
    return dump(document, JSON_COMPACT);
}

int print_json(json_t *document)
{
    const int status = write_json(document);
    return status != 0 ? status : flush_output();
}
