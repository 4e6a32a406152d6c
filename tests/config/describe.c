/* describe.c: a config as text, so that two can be compared. */

#include "describe.h"

#include <stdio.h>
#include <stdlib.h>

#include "config/ascii.h"

static FILE *open_text(char **text, size_t *size)
{
    FILE *out = open_memstream(text, size);
    if (out == NULL) {
        abort();
    }
    return out;
}

static void put_encoded(FILE *out, const char *text, const char *plain)
{
    for (; text != NULL && *text != '\0'; text++) {
        if (is_one_of(*text, LETTERS DIGITS "-._") || is_one_of(*text, plain)) {
            fputc(*text, out);
        } else {
            fprintf(out, "%%%02X", (unsigned char)*text);
        }
    }
}

static void put_credentials(FILE *out, const struct address *node)
{
    if (node->username != NULL || node->password != NULL) {
        put_encoded(out, node->username, "");
        fputc(':', out);
        put_encoded(out, node->password, "");
        fputc('@', out);
    }
}

static void put_tls_options(FILE *out, const struct address *node)
{
    const char *const options[][2] = {
        {"tls_server_name", node->tls_server_name},
        {"tls_verify", node->tls_verify == VERIFY_CA ? "ca" : NULL},
        {"tls_ca", node->tls_ca},
        {"tls_cert", node->tls_cert},
        {"tls_key", node->tls_key},
    };
    char separator = '?';
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        if (options[i][1] != NULL) {
            fprintf(out, "%c%s=", separator, options[i][0]);
            put_encoded(out, options[i][1], "/");
            separator = '&';
        }
    }
}

static void put_node(FILE *out, const struct address *node)
{
    if (node->transport == TRANSPORT_UNIX) {
        fputs("unix://", out);
        put_credentials(out, node);
        put_encoded(out, node->host, "/");
        fprintf(out, "?db=%d", node->database);
        return;
    }
    fputs(node->transport == TRANSPORT_TLS ? "rediss://" : "redis://", out);
    put_credentials(out, node);
    const bool bracketed = strchr(node->host, ':') != NULL;
    fputs(bracketed ? "[" : "", out);
    put_encoded(out, node->host, ":");
    fprintf(out, "%s:%d/%d", bracketed ? "]" : "", node->port, node->database);
    put_tls_options(out, node);
}

char *describe_nodes(const struct node_list *nodes)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_text(&text, &size);
    for (size_t i = 0; i < nodes->count; i++) {
        fputs(i > 0 ? "," : "", out);
        put_node(out, &nodes->items[i]);
    }
    fclose(out);
    return text;
}

char *describe_config(const redlock_config *config)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_text(&text, &size);
    char *nodes = describe_nodes(&config->nodes);
    fprintf(out, "nodes %s\n", nodes);
    free(nodes);
#define PUT_NUMBER(name) fprintf(out, #name " %.15g\n", (double)config->name)
#define PUT_TEXT(name) fprintf(out, #name " %s\n", config->name != NULL ? config->name : "(unset)")
    PUT_NUMBER(timeout_ms);
    PUT_NUMBER(connect_timeout_ms);
    PUT_NUMBER(retry_delay_ms);
    PUT_NUMBER(drift_factor);
    PUT_NUMBER(restart_guard);
    PUT_NUMBER(max_ttl_ms);
    PUT_NUMBER(fence_ttl_ms);
    PUT_TEXT(prefix);
    PUT_TEXT(owner);
    PUT_TEXT(username);
    PUT_TEXT(password);
    PUT_TEXT(password_file);
    PUT_TEXT(tls_ca);
    PUT_TEXT(tls_cert);
    PUT_TEXT(tls_key);
    PUT_TEXT(tls_server_name);
    PUT_NUMBER(tls_verify);
    fclose(out);
    return text;
}
