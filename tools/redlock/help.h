/* help.h: what --help prints. */

#ifndef REDLOCK_TOOL_HELP_H
#define REDLOCK_TOOL_HELP_H

#include "flags.h"

void print_help(enum subcommand_id subcommand);

#endif
