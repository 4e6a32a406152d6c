/* file.c: the two kinds of file that are read here: a password's, and one of settings. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"
#include "config/ascii.h"
#include "config/invisible.h"
#include "config/nodes.h"
#include "config/password.h"
#include "config/settings.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { FILE_MAX = 1024 * 1024, FILE_LINE_MAX = LIST_MAX };

/* ---- A small text file, read whole and taken line by line ---- */

struct textfile {
    char name[512]; /* safe to print */
    char *bytes;    /* the caller frees them */
    char *next;
    char *end;
    size_t line_number;
};

static redlock_status cannot_read(const struct textfile *file, int error)
{
    char reason[128];
    const bool exhausted = error == ENOMEM || error == EMFILE || error == ENFILE;
    return FAIL(exhausted ? REDLOCK_SYSTEM : REDLOCK_INVALID, "cannot read %s: %s", file->name,
                redlock__text_errno(reason, sizeof reason, error));
}

static redlock_status read_stream(struct textfile *file, FILE *stream, size_t max_size)
{
    char *bytes = malloc(max_size + 1);
    if (bytes == NULL) {
        return FAIL_NO_MEMORY();
    }
    const size_t size = fread(bytes, 1, max_size + 1, stream);
    const int error = errno;
    if (ferror(stream)) {
        free(bytes);
        return cannot_read(file, error);
    }
    if (size > max_size) {
        free(bytes);
        return FAIL(REDLOCK_INVALID, "%s is too large: the limit is %zu bytes", file->name,
                    max_size);
    }
    bytes[size] = '\0';
    file->bytes = bytes;
    file->next = bytes;
    file->end = bytes + size;
    return REDLOCK_OK;
}

/* Reads at most `max_size` bytes, and refuses a longer file. */
static redlock_status read_file(struct textfile *file, const char *path, size_t max_size)
{
    *file = (struct textfile){0};
    if (strstr(path, "://") != NULL) {
        return FAIL(REDLOCK_INVALID, "a file's path is needed, not a URL");
    }
    if (*path == '\0') {
        return FAIL(REDLOCK_INVALID, "the file's path is empty");
    }
    redlock__text_escape(file->name, sizeof file->name, path, strlen(path));
    FILE *stream = fopen(path, "re");
    if (stream == NULL) {
        return cannot_read(file, errno);
    }
    const redlock_status status = read_stream(file, stream, max_size);
    fclose(stream);
    return status;
}

/* Sets *line to the next line, which the caller may change, or at the end to NULL. A line
 * has neither its ending (LF, CRLF or CR) nor a byte-order mark. One with a NUL is refused. */
static redlock_status next_line(struct textfile *file, char **line)
{
    *line = NULL;
    if (file->next >= file->end) {
        return REDLOCK_OK;
    }
    file->line_number++;
    char *start = file->next;
    char *stop = start + strcspn(start, "\r\n");
    if (*stop == '\0' && stop < file->end) {
        return FAIL(REDLOCK_INVALID, "the line has a NUL byte: save the file as UTF-8 text, "
                                     "not UTF-16");
    }
    file->next = stop + (starts_with(stop, "\r\n") ? 2 : 1);
    *stop = '\0';
    /* On any line, as files are joined with cat. */
    *line = start + (starts_with(start, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    return REDLOCK_OK;
}

/* ---- A password file ---- */

/* Sets *password to the file's one line that is not empty. */
static redlock_status find_password(struct textfile *file, const char **password)
{
    char *line = NULL;
    do {
        if (next_line(file, &line) != REDLOCK_OK) {
            return FAIL(REDLOCK_INVALID, "%s: %s", file->name, redlock_last_error());
        }
        if (line != NULL && *line != '\0') {
            if (*password != NULL) {
                return FAIL(REDLOCK_INVALID, "%s has more than one line", file->name);
            }
            *password = line;
        }
    } while (line != NULL);
    return *password != NULL ? REDLOCK_OK : FAIL(REDLOCK_INVALID, "%s is empty", file->name);
}

static redlock_status replace(char **password, const char *line)
{
    char *copy = strdup(line);
    if (copy == NULL) {
        return FAIL_NO_MEMORY();
    }
    free(*password);
    *password = copy;
    return REDLOCK_OK;
}

redlock_status redlock__password_read(const char *path, char **password)
{
    struct textfile file;
    const char *line = NULL;
    redlock_status status = read_file(&file, path, TEXT_MAX);
    if (status == REDLOCK_OK) {
        status = find_password(&file, &line);
    }
    if (status == REDLOCK_OK) {
        status = replace(password, line);
    }
    free(file.bytes);
    return status == REDLOCK_OK ? status : FAIL(status, "password_file: %s", redlock_last_error());
}

/* ---- A settings file ---- */

struct loader {
    struct textfile file;
    redlock_config *draft;
    struct node_list nodes;
    struct scanner scanner;
    size_t set_on_line[SETTING_COUNT]; /* 0 while the file has not set it */
};

/* Returns the first `mark` that follows a blank, or the end of `text`. */
static char *find_after_blank(char *text, char mark)
{
    while (*text != '\0' && !(is_one_of(text[0], BLANKS) && text[1] == mark)) {
        text++;
    }
    return *text != '\0' ? text + 1 : text;
}

/* "redis://me:12 #34@db1:6379" would otherwise be read as host "me" and port 12. An address
 * in a sentence ("# ask ops@example.com") and a whole URL are only comments. */
static bool may_end_a_password(const char *comment)
{
    const char *at = strrchr(comment, '@');
    return at != NULL && strstr(comment, "://") == NULL &&
           (!is_one_of(comment[1], BLANKS) || strchr(at, ':') != NULL);
}

static redlock_status read_nodes(struct loader *loader, char *text)
{
    char *comment = find_after_blank(text, '#');
    const bool suspect = may_end_a_password(comment);
    *comment = '\0';
    if (suspect && strstr(text, "://") != NULL) {
        return FAIL(REDLOCK_INVALID, "the comment looks like the rest of a URL: in a password "
                                     "write a space as %%20 and # as %%23, or give the comment "
                                     "its own line");
    }
    /* The line's number says enough, and a stray word in a file may be a password. */
    return redlock__nodes_add(&loader->nodes, &loader->scanner, text, false);
}

/* The closing quote is the first that only blanks or a comment follow, so none needs escaping. */
static redlock_status unquote(char *text, const char **value)
{
    for (char *end = strchr(text + 1, *text); end != NULL; end = strchr(end + 1, *text)) {
        const size_t gap = strspn(end + 1, BLANKS);
        if (end[1 + gap] == '\0' || (gap > 0 && end[1 + gap] == '#')) {
            *end = '\0';
            *value = text + 1;
            return REDLOCK_OK;
        }
    }
    return FAIL(REDLOCK_INVALID, "a value that starts with a quote must end with one");
}

/* `text` is all that follows the equals sign. */
static redlock_status read_value(char *text, const char **value)
{
    char *start = text + strspn(text, BLANKS);
    if (is_one_of(*start, QUOTES)) {
        return unquote(start, value);
    }
    const char *comment = find_after_blank(text, '#');
    if (comment == start && *comment == '#' && comment[1] != '\0' &&
        !is_one_of(comment[1], BLANKS)) {
        return FAIL(REDLOCK_INVALID, "a value that starts with # must be in quotes");
    }
    if (find_after_blank(text, ';') < comment) {
        return FAIL(REDLOCK_INVALID, "a value with a semicolon after a space must be in quotes; "
                                     "a comment starts with #");
    }
    const size_t size = trimmed_size(start, (size_t)(comment - start));
    if (redlock__invisible_or_curly_at_an_end(start, size)) {
        return FAIL(REDLOCK_INVALID, "the value starts or ends with a curly quote or an invisible "
                                     "space: remove it, or put the value in plain quotes");
    }
    start[size] = '\0';
    *value = start;
    return REDLOCK_OK;
}

static redlock_status refuse_repeat(const struct loader *loader, const struct setting *setting)
{
    const size_t line = setting != NULL ? loader->set_on_line[setting - redlock__settings] : 0;
    return line == 0 ? REDLOCK_OK
                     : FAIL(REDLOCK_INVALID, "%s is already set on line %zu; keep one of the two",
                            setting->key, line);
}

static redlock_status read_setting(struct loader *loader, const struct setting *setting, char *text)
{
    if (setting->kind == SETTING_NODES) {
        return read_nodes(loader, text);
    }
    const char *value = "";
    redlock_status status = read_value(text, &value);
    if (status == REDLOCK_OK) {
        status = refuse_repeat(loader, setting);
    }
    if (status == REDLOCK_OK && *value != '\0') {
        status = refuse_repeat(loader, redlock__settings_rival(setting));
    }
    if (status != REDLOCK_OK) {
        return status;
    }
    if (*value != '\0') {
        loader->set_on_line[setting - redlock__settings] = loader->file.line_number;
    }
    return redlock_config_set(loader->draft, setting->key, value);
}

/* Returns what follows the name that an env file or YAML gives to the node list, or NULL. */
static char *skip_foreign_nodes_key(char *line)
{
    static const char *const keys[] = {
        "redlock_nodes=", "export redlock_nodes=", "nodes:", "redlock_nodes:"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        const size_t size = strlen(keys[i]);
        /* "nodes:6379" is not YAML. */
        if (is_word(line, size, keys[i]) &&
            (line[size - 1] == '=' || line[size] == '\0' || is_one_of(line[size], BLANKS))) {
            return line + size;
        }
    }
    return NULL;
}

static redlock_status read_line(struct loader *loader, char *line)
{
    if (strlen(line) > FILE_LINE_MAX) {
        return FAIL(REDLOCK_INVALID, "the line is too long: the limit is %d bytes", FILE_LINE_MAX);
    }
    /* An editor may show these as a new line, though a comment would go on past them. */
    if (strstr(line, u8"\u2028") || strstr(line, u8"\u2029") || strstr(line, "\xc2\x85")) {
        return FAIL(REDLOCK_INVALID, "the line has a Unicode line separator: use a plain newline");
    }
    line += redlock__invisible_span(line);
    if (*line == '#') {
        return REDLOCK_OK;
    }
    /* To other programs this is a comment, so the node after it may be meant to be left out. */
    if ((*line == ';' && !consists_of(line, ";," BLANKS)) || starts_with(line, "//")) {
        return FAIL(REDLOCK_INVALID, "a line may not start with ; or //; a comment starts with #");
    }
    char *list = skip_foreign_nodes_key(line);
    if (list != NULL) {
        return read_nodes(loader, list);
    }
    const size_t name_size = strspn(line, LETTERS "_");
    const size_t gap = redlock__invisible_span(line + name_size);
    const struct setting *setting = redlock__settings_find(line, name_size);
    if (setting != NULL && line[name_size + gap] == '=') {
        return read_setting(loader, setting, line + name_size + gap + 1);
    }
    const size_t key_size = strcspn(line, "=:/#");
    if (line[key_size] == '=') {
        if (consists_of(line + key_size, "=" BLANKS)) {
            /* It may be a password in base64, which ends so. */
            return FAIL(REDLOCK_INVALID, "unknown setting, with no value");
        }
        line[trimmed_size(line, key_size)] = '\0';
        return redlock_config_set(loader->draft, line, ""); /* which lists the settings */
    }
    /* Before nodes are tried, as "timeout:500" is a well-formed one. */
    if (setting != NULL && (gap > 0 || strcspn(line, ":,;") == name_size)) {
        return FAIL(REDLOCK_INVALID, "a setting needs an equals sign: write %s = VALUE",
                    setting->key);
    }
    const bool is_prose = !is_one_of(line[key_size], ":/");
    const redlock_status status = read_nodes(loader, line);
    return status == REDLOCK_INVALID && is_prose
               ? FAIL(status, "the line is not a node (host:port or a URL), a setting "
                              "(key = value) or a comment (# text)")
               : status;
}

static redlock_status read_lines(struct loader *loader)
{
    for (;;) {
        char *line = NULL;
        redlock_status status = next_line(&loader->file, &line);
        if (status == REDLOCK_OK) {
            status =
                line != NULL ? read_line(loader, line) : redlock__nodes_finish(&loader->scanner);
        }
        if (status != REDLOCK_OK) {
            return FAIL(status, "%s:%zu: %s", loader->file.name, loader->file.line_number,
                        redlock_last_error());
        }
        if (line == NULL) {
            return REDLOCK_OK;
        }
    }
}

/* Leaves in the loader what the config no longer needs. */
static void commit(struct loader *loader, redlock_config *config)
{
    const redlock_config old = *config;
    *config = *loader->draft;
    *loader->draft = old;
    if (loader->nodes.count > 0) {
        const struct node_list replaced = config->nodes;
        config->nodes = loader->nodes;
        loader->nodes = replaced;
    }
}

redlock_status redlock_config_load(redlock_config *config, const char *path)
{
    if (config == NULL || path == NULL) {
        return FAIL(REDLOCK_INVALID, "redlock_config_load: an argument is NULL");
    }
    struct loader loader = {0};
    redlock_status status = read_file(&loader.file, path, FILE_MAX);
    if (status == REDLOCK_OK) {
        status = redlock__settings_copy(config, &loader.draft);
    }
    if (status == REDLOCK_OK) {
        status = read_lines(&loader);
    }
    if (status == REDLOCK_OK) {
        commit(&loader, config);
    }
    redlock__nodes_clear(&loader.nodes);
    redlock_config_free(loader.draft);
    free(loader.file.bytes);
    return status;
}
