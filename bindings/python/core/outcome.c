/* outcome.c: what a call has reported. Structs are kept as JSON, which takes no interpreter to
 * write and which redlock/_view.py reads. */

#include "core.h"

#include <inttypes.h>

struct rows {
    FILE *file;
    char *text;
    size_t size;
};

void outcome_set(struct outcome *outcome, redlock_status status)
{
    if (status != REDLOCK_OK) {
        free(outcome->message);
        outcome->status = status;
        outcome->message = strdup(redlock_last_error());
    }
}

static void drop_rows(struct outcome *outcome)
{
    if (outcome->rows != NULL) {
        fclose(outcome->rows->file);
        free(outcome->rows->text);
        free(outcome->rows);
        outcome->rows = NULL;
    }
}

void outcome_clear(struct outcome *outcome)
{
    drop_rows(outcome);
    free(outcome->message);
}

PyObject *outcome_take(struct outcome *outcome)
{
    struct rows *rows = outcome->rows;
    if (outcome->status != REDLOCK_OK) {
        return fail(outcome->status,
                    outcome->message ? outcome->message : redlock_strerror(outcome->status));
    }
    if (rows == NULL) {
        return PyBytes_FromString("");
    }
    PyObject *text = fflush(rows->file) != 0 || ferror(rows->file)
                         ? PyErr_NoMemory()
                         : PyBytes_FromStringAndSize(rows->text, (Py_ssize_t)rows->size);
    drop_rows(outcome);
    return text;
}

/* ---- Rows ---- */

static FILE *file_of(struct outcome *outcome)
{
    if (outcome->rows != NULL) {
        return outcome->rows->file;
    }
    struct rows *rows = malloc(sizeof *rows);
    FILE *file = rows != NULL ? open_memstream(&rows->text, &rows->size) : NULL;
    if (file == NULL) {
        free(rows);
        outcome->status = REDLOCK_SYSTEM;
        return NULL;
    }
    rows->file = file;
    outcome->rows = rows;
    return file;
}

static void put_text(FILE *file, const char *field, const char *text, size_t size)
{
    fprintf(file, ",\"%s\":\"", field);
    for (size_t i = 0; i < size; i++) {
        const unsigned char byte = (unsigned char)text[i];
        if (byte < ' ' || byte == '"' || byte == '\\') {
            fprintf(file, "\\u%04x", byte);
        } else {
            fputc(byte, file);
        }
    }
    fputc('"', file);
}

#define TEXT(from, field) put_text(file, #field, (from)->field, strlen((from)->field))
#define NUMBER(from, field) fprintf(file, ",\"" #field "\":%" PRId64, (int64_t)(from)->field)

static void put_key(FILE *file, const redlock_key *key)
{
    fprintf(file, "{\"state\":%d", (int)key->state);
    TEXT(key, address);
    TEXT(key, problem);
    put_text(file, "value", key->value, key->value_size);
    NUMBER(key, ttl_ms);
    NUMBER(key, age_ms);
    TEXT(key, last_loss);
    TEXT(key, owner);
    NUMBER(key, held_ms);
    NUMBER(key, fence);
}

void outcome_add_view(struct outcome *outcome, const char *name, const redlock_view *view)
{
    FILE *file = file_of(outcome);
    if (file == NULL) {
        return;
    }
    put_key(file, view->verdict);
    put_text(file, "name", name, strlen(name));
    NUMBER(view, readers);
    NUMBER(view, waiters);
    NUMBER(view, cooldown_ms);
    NUMBER(view, slot);
    TEXT(view, cooldown_owner);
    NUMBER(view, slots_held);
    fputs(",\"nodes\":[", file);
    for (size_t i = 0; i < view->node_count; i++) {
        put_key(file, view->nodes[i]);
        fputs(i + 1 < view->node_count ? "}," : "}", file);
    }
    fputs("]}\n", file);
}

void outcome_add_health(struct outcome *outcome, const redlock_health *health)
{
    FILE *file = file_of(outcome);
    if (file == NULL) {
        return;
    }
    fprintf(file, "{\"quorum\":%zu,\"nodes\":[", health->quorum);
    for (size_t i = 0; i < health->node_count; i++) {
        const redlock_node_health *node = health->nodes[i];
        fprintf(file, "%s{\"state\":%d", i > 0 ? "," : "", (int)node->state);
        TEXT(node, address);
        TEXT(node, problem);
        TEXT(node, server);
        TEXT(node, version);
        TEXT(node, role);
        TEXT(node, persistence);
        TEXT(node, eviction);
        NUMBER(node, abilities);
        NUMBER(node, risks);
        NUMBER(node, round_trip_us);
        NUMBER(node, uptime_s);
        NUMBER(node, clock_offset_ms);
        NUMBER(node, barred_ms);
        NUMBER(node, age_ms);
        TEXT(node, last_loss);
        fputc('}', file);
    }
    fputs("]}\n", file);
}

void outcome_add_history(struct outcome *outcome, const redlock_history *history)
{
    FILE *file = file_of(outcome);
    if (file == NULL) {
        return;
    }
    fputs("{\"holds\":[", file);
    for (size_t i = 0; i < history->row_count; i++) {
        const redlock_history_row *row = history->rows[i];
        fprintf(file, "%s{\"ending\":%d", i > 0 ? "," : "", (int)row->end);
        TEXT(row, name);
        TEXT(row, value);
        TEXT(row, owner);
        NUMBER(row, slot);
        NUMBER(row, shared);
        NUMBER(row, fence);
        NUMBER(row, start_ms);
        NUMBER(row, end_ms);
        NUMBER(row, exit_status);
        TEXT(row, cause);
        fputc('}', file);
    }
    fputc(']', file);
    NUMBER(history, quorum);
    NUMBER(history, nodes_read);
    TEXT(history, missing);
    fputs("}\n", file);
}
