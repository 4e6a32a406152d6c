/* arguments.c: the command line, read and checked. */

#include "arguments.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "output.h"
#include "subcommands.h"

enum {
    DEFAULT_TTL_MS = 10000,
    DEFAULT_LINGER_MS = 2000,
    DEFAULT_CHECK_EVERY_MS = 5000,
    NOT_GIVEN = -1
};

static const struct subcommand *subcommand_of(const struct arguments *arguments)
{
    return &subcommand_table[arguments->subcommand];
}

__attribute__((format(printf, 2, 3))) static bool refuse(const struct arguments *arguments,
                                                         const char *format, ...)
{
    char cause[sizeof(struct escaped) + 128];
    va_list values;
    va_start(values, format);
    vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    say("%s\nTry 'redlock %s%s--help'.", cause, subcommand_of(arguments)->name,
        arguments->subcommand != NO_SUBCOMMAND ? " " : "");
    return false;
}

static bool is_number(const char *text)
{
    return text[0] != '\0' && text[strspn(text, "0123456789")] == '\0';
}

static bool matches(const char *pattern, const char *word)
{
    return fnmatch(pattern, word, FNM_CASEFOLD) == 0;
}

static bool is_node_url(const char *word)
{
    return matches("redis*://*", word) || matches("valkey*://*", word) || matches("unix:/*", word);
}

/* Whether the word after a list is the rest of it, left unquoted, and no name such as "user:1234":
 * it has a form that only nodes have, or the host or the port of the node before it. */
static bool looks_like_node(const char *list, const char *word)
{
    if (is_node_url(word) || matches("*:*@*", word) || matches("/*.sock", word) ||
        matches("[0-9]*.[0-9]*.[0-9]*.[0-9]*:[0-9]*", word) || matches("\\[*:*]:[0-9]*", word)) {
        return true;
    }
    const char *port = strrchr(word, ':');
    if (port == NULL || !is_number(port + 1)) {
        return false;
    }
    const char *last = strrchr(list, ',') != NULL ? strrchr(list, ',') + 1 : list;
    const char *last_port = strrchr(last, ':') != NULL ? strrchr(last, ':') : ":6379";
    return last[0] == '\0' || strncmp(last, word, (size_t)(port + 1 - word)) == 0 ||
           strtol(last_port + 1, NULL, 10) == strtol(port + 1, NULL, 10);
}

/* A name or a value is printed and stored, so a password must not become part of one. */
static bool check_for_password(const struct arguments *arguments, const char *word)
{
    return !is_node_url(word) || strchr(word, '@') == NULL ||
           refuse(arguments, "a node's URL stands outside --nodes; join the nodes with commas");
}

/* ---- Flags ---- */

static bool read_duration(const struct arguments *arguments, enum flag_id id, const char *text,
                          int64_t *ms)
{
    if (may_hold_password(text)) {
        return refuse(arguments, "--%s needs a duration, such as 30s", flag_table[id].name);
    }
    return redlock_parse_duration(text, ms) == REDLOCK_OK ||
           refuse(arguments, "--%s %s: %s", flag_table[id].name, quote(text).text,
                  redlock_last_error());
}

/* As in flock(1), a bare number is seconds, and may start with its point. */
static bool read_wait(struct arguments *arguments, enum flag_id id, const char *text)
{
    const size_t digits = strspn(text, "0123456789.");
    const struct phrase seconds = phrase("%s%ss", text[0] == '.' ? "0" : "", text);
    const bool bare = text[digits] == '\0' && strpbrk(text, "0123456789") != NULL;
    return read_duration(arguments, id, bare ? seconds.text : text, &arguments->wait_ms);
}

static bool read_busy_status(struct arguments *arguments, const char *text)
{
    const long code = strtol(text, NULL, 10);
    if (!is_number(text) || code > 255) {
        return refuse(arguments, "-E needs an exit status from 0 to 255");
    }
    arguments->busy_status = (int)code;
    return true;
}

static bool read_slots(struct arguments *arguments, const char *text)
{
    const long count = strtol(text, NULL, 10);
    if (!is_number(text) || count < 1 || count > SLOTS_MAX) {
        return refuse(arguments, "--slots needs a number from 1 to %d", SLOTS_MAX);
    }
    arguments->kind.slots = (unsigned)count;
    return true;
}

/* NAME goes first, wherever it stands among the --also flags. */
static bool add_name(struct arguments *arguments, const char *name, bool is_first)
{
    if (strlen(name) > NAME_SIZE_MAX) {
        return refuse(arguments, "the lock's name is too long: the limit is %d bytes",
                      NAME_SIZE_MAX);
    }
    size_t place = 0;
    while (place < arguments->name_count && strcmp(arguments->names[place], name) != 0) {
        place++;
    }
    if (place == NAMES_MAX) {
        return refuse(arguments, "there are too many names: the limit is %d", NAMES_MAX);
    }
    arguments->name_count += place == arguments->name_count;
    for (; is_first && place > 0; place--) {
        arguments->names[place] = arguments->names[place - 1];
    }
    arguments->names[place] = name;
    return true;
}

/* Letting the last list win would silently change the quorum of one who meant them to add up. */
static bool read_nodes(struct arguments *arguments, const char *text)
{
    if (arguments->nodes != NULL) {
        return refuse(arguments, "the node list is given twice; give one list, with commas");
    }
    arguments->nodes = text;
    return true;
}

static bool read_setting(struct arguments *arguments, const char *text)
{
    const size_t key_length = strcspn(text, "=:@");
    if (key_length == 0 || text[key_length] != '=') {
        return refuse(arguments, "--set needs KEY=VALUE, such as timeout=250ms");
    }
    if (strncasecmp(text, "nodes=", key_length + 1) == 0) {
        return read_nodes(arguments, text + key_length + 1);
    }
    if (arguments->setting_count == SETTINGS_MAX) {
        return refuse(arguments, "--set is given more than %d times", SETTINGS_MAX);
    }
    arguments->settings[arguments->setting_count++] = text;
    return true;
}

static bool read_once(const struct arguments *arguments, enum flag_id id, const char *text,
                      const char **field)
{
    if (*field != NULL) {
        return refuse(arguments, "--%s is given twice", flag_table[id].name);
    }
    *field = text;
    return true;
}

static bool refuse_flock_flag(const struct arguments *arguments, const struct flag *flag)
{
    const struct phrase forms = flag->letters[0] != '\0'
                                    ? phrase("-%s (--%s)", flag->letters, flag->name)
                                    : phrase("--%s", flag->name);
    return refuse(arguments, "flock's %s is not supported: %s", forms.text, flag->refusal);
}

static bool read_flag(struct arguments *arguments, enum flag_id id, const char *text)
{
    if (!flag_applies(id, arguments->subcommand)) {
        return arguments->subcommand == NO_SUBCOMMAND
                   ? refuse(arguments, "--%s goes after a subcommand", flag_table[id].name)
                   : refuse(arguments, "%s has no flag --%s", subcommand_of(arguments)->name,
                            flag_table[id].name);
    }
    if (flag_table[id].refusal != NULL) {
        return refuse_flock_flag(arguments, &flag_table[id]);
    }
    switch (id) {
    case FLAG_WAIT:
    case FLAG_TIMEOUT:
        return read_wait(arguments, id, text);
    case FLAG_ALSO:
        return check_for_password(arguments, text) && add_name(arguments, text, false);
    case FLAG_SLOTS:
        return read_slots(arguments, text);
    case FLAG_COOLDOWN:
        return read_duration(arguments, id, text, &arguments->cooldown_ms);
    case FLAG_SINCE:
        return read_duration(arguments, id, text, &arguments->since_ms) &&
               (arguments->since_ms > 0 || refuse(arguments, "--since must be more than 0"));
    case FLAG_AT: {
        const char *mistake = times_parse(text, &arguments->at);
        return mistake == NULL || refuse(arguments, "--at %s", mistake);
    }
    case FLAG_OWNER:
        return read_once(arguments, id, text, &arguments->owner);
    case FLAG_TTL:
        arguments->has_ttl = true;
        return read_duration(arguments, id, text, &arguments->ttl_ms);
    case FLAG_GRACE:
        return read_duration(arguments, id, text, &arguments->grace_ms);
    case FLAG_MIN_HOLD:
        return read_duration(arguments, id, text, &arguments->min_hold_ms);
    case FLAG_MAX_HOLD:
        return read_duration(arguments, id, text, &arguments->max_hold_ms);
    case FLAG_LINGER:
        return read_duration(arguments, id, text, &arguments->linger_ms);
    case FLAG_CHECK:
        return read_once(arguments, id, text, &arguments->check);
    case FLAG_CHECK_EVERY:
        return read_duration(arguments, id, text, &arguments->check_every_ms);
    case FLAG_CONFLICT_EXIT_CODE:
        return read_busy_status(arguments, text);
    case FLAG_COMMAND:
        return read_once(arguments, id, text, &arguments->script);
    case FLAG_CONFIG:
        return read_once(arguments, id, text, &arguments->config);
    case FLAG_NODES:
        return read_nodes(arguments, text);
    case FLAG_SET:
        return read_setting(arguments, text);
    default:
        arguments->nonblock |= id == FLAG_NONBLOCK || id == FLAG_NONBLOCKING || id == FLAG_NB;
        arguments->fence |= id == FLAG_FENCE;
        arguments->reentrant |= id == FLAG_REENTRANT;
        arguments->kind.shared |= id == FLAG_SHARED;
        arguments->reload |= id == FLAG_RELOAD;
        arguments->prometheus |= id == FLAG_PROMETHEUS;
        arguments->force |= id == FLAG_FORCE;
        arguments->retry_failed |= id == FLAG_RETRY_FAILED;
        arguments->clear_cooldown |= id == FLAG_CLEAR_COOLDOWN;
        arguments->json |= id == FLAG_JSON;
        arguments->verbose |= id == FLAG_VERBOSE;
        arguments->help |= id == FLAG_HELP;
        arguments->version |= id == FLAG_VERSION;
        return true;
    }
}

/* getopt_long's own messages would repeat the argument, password and all. */
static bool refuse_flag(const struct arguments *arguments, const char *argument)
{
    const enum flag_id id = flag_of_code(optopt);
    if (id != FLAG_COUNT) {
        return flag_table[id].operand != NULL
                   ? refuse(arguments, "--%s needs its %s", flag_table[id].name,
                            flag_table[id].operand)
                   : refuse(arguments, "--%s takes no value", flag_table[id].name);
    }
    const struct phrase flag = optopt != 0 ? phrase("-%c", optopt)
                                           : phrase("%.*s", (int)strcspn(argument, "=:"), argument);
    return refuse(arguments, "%s flag %s", is_flag_prefix(flag.text) ? "ambiguous" : "unknown",
                  quote_argument(flag.text).text);
}

/* ---- Operands ---- */

static bool read_subcommand(struct arguments *arguments, const char *word)
{
    if (strcmp(word, "help") == 0) {
        arguments->help = true;
        return true;
    }
    for (enum subcommand_id each = NO_SUBCOMMAND + 1; each < SUBCOMMAND_COUNT; each++) {
        if (strcmp(word, subcommand_table[each].name) == 0) {
            arguments->subcommand = each;
            return true;
        }
    }
    return refuse(arguments, "unknown subcommand %s", quote_argument(word).text);
}

/* `words` is the rest of the command line, all of which a command takes. */
static bool read_operand(struct arguments *arguments, char *const *words)
{
    if (arguments->subcommand == NO_SUBCOMMAND) {
        return read_subcommand(arguments, words[0]);
    }
    if (!check_for_password(arguments, words[0])) {
        return false;
    }
    const enum operands operands = subcommand_of(arguments)->operands;
    if (arguments->name == NULL && operands != NO_OPERANDS) {
        arguments->name = words[0];
        return add_name(arguments, words[0], true);
    }
    if (operands == NAME_AND_COMMAND) {
        arguments->command = words;
    } else if (operands == NAME_AND_VALUE && arguments->value == NULL) {
        arguments->value = words[0];
    } else {
        return refuse(arguments, "too many arguments");
    }
    return true;
}

/* After "--" there are only operands, but `run -- NAME` goes on as `run NAME` does. */
static bool read_rest(struct arguments *arguments, char *const *words)
{
    for (; *words != NULL && arguments->command == NULL; words++) {
        const bool is_name = arguments->subcommand == RUN && arguments->name == NULL;
        if (!read_operand(arguments, words)) {
            return false;
        }
        if (!is_name || words[1] == NULL) {
            continue;
        }
        if (strcmp(words[1], "--") == 0) {
            words++;
        } else if (words[2] != NULL &&
                   (strcmp(words[1], "-c") == 0 || strcmp(words[1], "--command") == 0)) {
            words += 2;
            arguments->script = *words;
        }
    }
    return true;
}

static bool read_all(struct arguments *arguments, int argc, char *const *argv)
{
    struct getopt_tables tables;
    opterr = 0;
    bool good = true;
    bool after_list = false;
    while (good && arguments->command == NULL) {
        flags_for_getopt(&tables, arguments->subcommand);
        const int code = getopt_long(argc, argv, tables.letters, tables.options, NULL);
        if (code == -1) {
            return read_rest(arguments, argv + optind);
        }
        const bool had_list = arguments->nodes != NULL;
        if (code == OPERAND && after_list && looks_like_node(arguments->nodes, argv[optind - 1])) {
            good =
                refuse(arguments, "what follows the node list looks like another node: quote the "
                                  "list or use commas (or, if it is no node, write -- before it)");
        } else if (code == OPERAND) {
            good = read_operand(arguments, argv + optind - 1);
        } else if (flag_of_code(code) != FLAG_COUNT) {
            good = read_flag(arguments, flag_of_code(code), optarg != NULL ? optarg : "");
        } else {
            good = refuse_flag(arguments, argv[optind - 1]);
        }
        after_list = !had_list && arguments->nodes != NULL;
    }
    return good;
}

/* ---- The whole ---- */

static const char *find_mistake_in_operands(const struct arguments *arguments)
{
    const enum operands operands = subcommand_of(arguments)->operands;
    if (arguments->subcommand == NO_SUBCOMMAND) {
        return "a subcommand is needed, such as run, status or doctor";
    }
    if (arguments->name == NULL) {
        return operands == NO_OPERANDS || operands == OPTIONAL_NAME ? NULL
                                                                    : "the lock's NAME is missing";
    }
    if (operands == NAME_AND_COMMAND && arguments->command == NULL && arguments->script == NULL) {
        return is_number(arguments->name) ? "a command is needed; in place of flock's form with a "
                                            "descriptor, use acquire and release"
                                          : "a command is needed after the lock's NAME";
    }
    if (arguments->command != NULL && arguments->script != NULL) {
        return "-c takes the whole command as one argument; put it in quotes";
    }
    if (arguments->force && arguments->value != NULL) {
        return "--force breaks anyone's lock, so it takes no VALUE";
    }
    if (arguments->clear_cooldown && arguments->value != NULL) {
        return "here --cooldown takes no duration and no VALUE: it ends the cooldown of NAME";
    }
    if (operands == NAME_AND_VALUE && !arguments->force && !arguments->clear_cooldown &&
        (arguments->value == NULL || arguments->value[0] == '\0')) {
        return "the VALUE that acquire printed is missing";
    }
    if (arguments->value != NULL && strchr(arguments->value, '\n') != NULL) {
        return "the VALUE is only the first line that acquire printed";
    }
    return NULL;
}

static const char *find_mistake_in_kind(const struct arguments *arguments)
{
    const struct kind kind = arguments->kind;
    if (kind.shared && arguments->fence) {
        return "--shared holders are in no order, so they cannot have a token from --fence";
    }
    if (kind.slots > 0 && (kind.shared || arguments->name_count > 1)) {
        return "--slots combines with neither --shared nor --also";
    }
    if (arguments->cooldown_ms > 0 && (kind.shared || kind.slots > 0)) {
        return "--cooldown needs a lock with one holder: not --shared, and without --slots";
    }
    return NULL;
}

static const char *find_mistake_in_flags(const struct arguments *arguments)
{
    if (arguments->json && arguments->prometheus) {
        return "--json and --prometheus are two formats; give only one";
    }
    if (arguments->owner != NULL && arguments->owner[0] == '\0') {
        return "--owner is empty, and no holder's label is";
    }
    if (arguments->nonblock && arguments->wait_ms > 0) {
        return "-n does not wait and -w does; give only one";
    }
    if (arguments->retry_failed && arguments->cooldown_ms == 0) {
        return "--retry-failed needs --cooldown";
    }
    if (arguments->grace_ms > arguments->ttl_ms / 2) {
        return "--grace may be at most half of --ttl (10s by default); raise --ttl";
    }
    if (arguments->max_hold_ms != 0 && arguments->min_hold_ms > arguments->max_hold_ms) {
        return "--min-hold is longer than --max-hold";
    }
    if (arguments->check != NULL && arguments->check[strspn(arguments->check, " \t\n")] == '\0') {
        return "--check is empty, so it could never fail";
    }
    if (arguments->check == NULL && arguments->check_every_ms != NOT_GIVEN) {
        return "--check-every needs --check";
    }
    if (arguments->check_every_ms == 0) {
        return "--check-every must be more than 0";
    }
    return NULL;
}

static const char *find_mistake(const struct arguments *arguments)
{
    const char *mistake = find_mistake_in_operands(arguments);
    mistake = mistake != NULL ? mistake : find_mistake_in_kind(arguments);
    return mistake != NULL ? mistake : find_mistake_in_flags(arguments);
}

bool arguments_parse(struct arguments *arguments, int argc, char *const *argv)
{
    *arguments = (struct arguments){.ttl_ms = DEFAULT_TTL_MS,
                                    .wait_ms = REDLOCK_FOREVER,
                                    .grace_ms = NOT_GIVEN,
                                    .linger_ms = DEFAULT_LINGER_MS,
                                    .check_every_ms = NOT_GIVEN,
                                    .busy_status = STATUS_BUSY};
    if (!read_all(arguments, argc, argv)) {
        return false;
    }
    const char *mistake = arguments->help || arguments->version ? NULL : find_mistake(arguments);
    if (mistake != NULL) {
        return refuse(arguments, "%s", mistake);
    }
    if (arguments->nonblock) {
        arguments->waits_young = arguments->wait_ms == REDLOCK_FOREVER;
        arguments->wait_ms = 0;
    }
    if (arguments->grace_ms == NOT_GIVEN) {
        arguments->grace_ms = arguments->ttl_ms / 5;
    }
    if (arguments->check_every_ms == NOT_GIVEN) {
        arguments->check_every_ms = DEFAULT_CHECK_EVERY_MS;
    }
    return true;
}
