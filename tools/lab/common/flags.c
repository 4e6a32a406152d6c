/* flags.c: reading a subcommand's flags from one table, which also gives its --help. */

#include "flags.h"

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

enum { MAX_FLAGS = 32, HELP_COLUMN = 28, FIRST_LONG = 256, MAX_RTT_MS = 5000 };

static void print_flag(const struct flag *flag)
{
    int width = flag->letter != 0 ? printf("  -%c, ", flag->letter) : printf("      ");
    width += printf("--%s %s", flag->name, flag->argument != NULL ? flag->argument : "");
    for (const char *line = flag->help; *line != '\0'; width = 0) {
        const int length = (int)strcspn(line, "\n");
        printf("%*s%.*s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", length, line);
        line += length + (line[length] == '\n');
    }
}

static void print_help(const struct usage *usage)
{
    printf("Usage: redlock-lab %s [OPTION...]%s%s\n\n%s\n\n", usage->command,
           usage->operands != NULL ? " " : "", usage->operands != NULL ? usage->operands : "",
           usage->about);
    for (const struct flag *flag = usage->flags; flag->name != NULL; flag++) {
        if (flag->help != NULL) {
            print_flag(flag);
        }
    }
    print_flag(&(struct flag){"help", 'h', NULL, "show this help"});
    if (usage->notes != NULL) {
        printf("\n%s\n", usage->notes);
    }
}

int flags_next(const struct usage *usage, int argc, char **argv)
{
    struct option options[MAX_FLAGS + 2] = {{"help", no_argument, NULL, 'h'}};
    char letters[2 * MAX_FLAGS + 4] = "+:h";
    char *end = strchr(letters, '\0');
    int count = 0;
    for (; count < MAX_FLAGS && usage->flags[count].name != NULL; count++) {
        const struct flag *flag = &usage->flags[count];
        options[count + 1] =
            (struct option){flag->name, flag->argument != NULL, NULL, FIRST_LONG + count};
        if (flag->letter != 0) {
            *end++ = flag->letter;
            end = stpcpy(end, flag->argument != NULL ? ":" : "");
        }
    }
    const char *word = argv[optind];
    const int found = getopt_long(argc, argv, letters, options, NULL);
    for (int i = 0; i < count; i++) {
        if (found == FIRST_LONG + i || found == usage->flags[i].letter) {
            return i;
        }
    }
    if (found == 'h') {
        print_help(usage);
        exit(EXIT_SUCCESS);
    }
    if (found == ':') {
        errx(EX_USAGE, "%s needs a value; see redlock-lab %s --help", word, usage->command);
    }
    if (found != -1 || (usage->operands == NULL && optind < argc)) {
        errx(EX_USAGE, "%s does not take \"%s\"; see redlock-lab %s --help", usage->command,
             found != -1 ? word : argv[optind], usage->command);
    }
    return -1;
}

int64_t flags_number(const char *what, const char *text, int64_t min, int64_t max)
{
    char *end = NULL;
    errno = 0;
    const int64_t number = strtoll(text, &end, 10);
    if (errno != 0 || end == text || *end != '\0' || number < min || number > max) {
        errx(EX_USAGE, "%s must be a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"",
             what, min, max, text);
    }
    return number;
}

int64_t flags_duration_ms(const char *what, const char *text, int64_t min_ms, int64_t max_ms)
{
    int64_t ms = 0;
    if (redlock_parse_duration(text, &ms) != REDLOCK_OK) {
        errx(EX_USAGE, "%s: %s", what, redlock_last_error());
    }
    if (ms < min_ms || ms > max_ms) {
        errx(EX_USAGE, "%s must be from %gs to %gs, not %s", what, (double)min_ms / 1000,
             (double)max_ms / 1000, text);
    }
    return ms;
}

int64_t flags_rtt_ms(const char *text)
{
    return flags_duration_ms("--rtt", text, 0, MAX_RTT_MS);
}

void flags_setting(redlock_config *config, const char *assignment)
{
    const char *equals = strchr(assignment, '=');
    if (equals == NULL) {
        errx(EX_USAGE, "--set takes KEY=VALUE, as in --set timeout=200ms");
    }
    char key[64];
    snprintf(key, sizeof key, "%.*s", (int)(equals - assignment), assignment);
    if (redlock_config_set(config, key, equals + 1) != REDLOCK_OK) {
        errx(EX_CONFIG, "--set: %s", redlock_last_error());
    }
}
