/* main.c: runs seeded schedules, and tells the story of the first that breaks a promise.
 *
 *     simulate                  the schedules of `make check`
 *     simulate COUNT [FIRST]    COUNT schedules, from the seed FIRST
 *     simulate --replay SEED    one schedule, with its trace */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <time.h>

#include "simulation/world.h"

/* Fewer schedules than this say little about how often a corner is reached. */
enum { COVERAGE_FROM = 10000, DEFAULT_COUNT = 20000 };

static struct world world;

static uint64_t number_from(const char *text)
{
    char *end = NULL;
    errno = 0;
    const uint64_t number = strtoull(text, &end, 10);
    if (text[0] < '0' || text[0] > '9' || *end != '\0' || errno != 0) {
        fputs("usage: simulate [COUNT [FIRST_SEED]] | simulate --replay SEED\n", stderr);
        exit(EX_USAGE);
    }
    return number;
}

static bool report_corners(uint64_t count)
{
#define CORNER_ROW(id, name, floor) {name, floor},
    static const struct {
        const char *name;
        uint64_t floor;
    } corners[] = {CORNERS(CORNER_ROW)};
    bool enough = true;
    for (unsigned i = 0; i < CORNER_COUNT; i++) {
        const bool rare =
            count >= COVERAGE_FROM && world.corners[i] < corners[i].floor * count / COVERAGE_FROM;
        printf("%12" PRIu64 "  %s%s\n", world.corners[i], corners[i].name,
               rare ? ": TOO FEW for the run to mean anything" : "");
        enough = enough && !rare;
    }
    return enough;
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "--replay") == 0) {
        return world_run(&world, number_from(argv[2]), true) ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    const uint64_t count = argc > 1 ? number_from(argc > 3 ? "" : argv[1]) : DEFAULT_COUNT;
    const uint64_t first = argc > 2 ? number_from(argv[2]) : 1;
    for (uint64_t seed = first; seed - first < count; seed++) {
        if (!world_run(&world, seed, false)) {
            world_run(&world, seed, true);
            printf("FAILED: seed %" PRIu64 ": %s\nTo see it again: %s --replay %" PRIu64 "\n", seed,
                   world.fault, argv[0], seed);
            return EXIT_FAILURE;
        }
    }
    printf("%" PRIu64 " schedules, %" PRIu64 " steps, no promise broken; %.1f s of processor\n",
           count, world.steps, (double)clock() / CLOCKS_PER_SEC);
    return report_corners(count) ? EXIT_SUCCESS : EXIT_FAILURE;
}
