/* commands.h: the subcommands. Each takes its own name as argv[0], and returns an exit status. */

#ifndef LAB_COMMANDS_H
#define LAB_COMMANDS_H

int sandbox_main(int argc, char **argv);
int node_main(int argc, char **argv);
int demo_main(int argc, char **argv);
int chaos_main(int argc, char **argv);
int bench_main(int argc, char **argv);

#endif
