/* random.c: random numbers, from the system or from a seed. */

#include "random.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

uint64_t random_bits(void)
{
    uint64_t bits = 0;
    const int fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, &bits, sizeof bits) != (ssize_t)sizeof bits) {
        err(EX_OSERR, "cannot read /dev/urandom");
    }
    close(fd);
    return bits;
}

struct random random_new(uint32_t seed, int stream)
{
    struct random random = {
        {(unsigned short)seed, (unsigned short)(seed >> 16), (unsigned short)stream}};
    for (int i = 0; i < 4; i++) {
        random_between(&random, 0, 0); /* neighbouring seeds begin alike */
    }
    return random;
}

int64_t random_between(struct random *random, int64_t min, int64_t max)
{
    return min + (((max - min + 1) * nrand48(random->state)) >> 31);
}
