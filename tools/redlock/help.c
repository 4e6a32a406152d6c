/* help.c: what --help prints. */

#include "help.h"

#include <stdio.h>

#include "output.h"
#include "subcommands.h"

static void print_subcommands(void)
{
    for (enum subcommand_id id = NO_SUBCOMMAND + 1; id < SUBCOMMAND_COUNT; id++) {
        printf("  %-20s  %s\n", subcommand_table[id].synopsis, subcommand_table[id].summary);
    }
}

static void print_flag(const struct flag *flag)
{
    const struct phrase letter =
        flag->letters[0] != '\0' ? phrase("-%c,", flag->letters[0]) : phrase(" ");
    const struct phrase form =
        phrase("--%s %s", flag->name, flag->operand != NULL ? flag->operand : "");
    printf("  %3s %-25s  %s\n", letter.text, form.text, flag->help);
}

void print_help(enum subcommand_id subcommand)
{
    fputs(subcommand_table[subcommand].introduction, stdout);
    if (subcommand == NO_SUBCOMMAND) {
        print_subcommands();
    }
    puts("\nFlags:");
    for (enum flag_id id = 0; id < FLAG_COUNT; id++) {
        if (flag_applies(id, subcommand) && flag_table[id].help != NULL) {
            print_flag(&flag_table[id]);
        }
    }
    printf("\n%s", subcommand_table[subcommand].conclusion);
}
