/* contender.c: libredlock's side of a shared lock. share.sh describes the two verbs. */

#include <redlock.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TTL_MS = 30000, HOLD_US = 5000 };

static redlock_status hold(redlock_client *client, const char *name)
{
    redlock_lock *lock;
    redlock_status status = redlock_acquire(client, name, TTL_MS, 0, 0, &lock);
    if (status == REDLOCK_BUSY) {
        puts("busy");
        return REDLOCK_OK;
    }
    if (status != REDLOCK_OK) {
        return status;
    }
    puts("held");
    fflush(stdout);
    while (getchar() != EOF) {
    }
    return redlock_release(lock);
}

static redlock_status contend(redlock_client *client, const char *name, const char *flag)
{
    while (access(flag, F_OK) == 0) {
        redlock_lock *lock;
        redlock_status status = redlock_acquire(client, name, TTL_MS, REDLOCK_FOREVER, 0, &lock);
        if (status != REDLOCK_OK) {
            return status;
        }
        dprintf(STDOUT_FILENO, "enter ours %d\n", getpid());
        usleep(HOLD_US);
        dprintf(STDOUT_FILENO, "leave ours %d\n", getpid());
        status = redlock_release(lock);
        if (status != REDLOCK_OK) {
            return status;
        }
    }
    return REDLOCK_OK;
}

int main(int argc, char **argv)
{
    if (argc < 3 || argc != (strcmp(argv[1], "hold") == 0 ? 3 : 4)) {
        fputs("usage: contender { hold NAME | contend NAME FLAG }\n", stderr);
        return EXIT_FAILURE;
    }
    redlock_config *config;
    redlock_client *client = NULL;
    redlock_status status = redlock_config_new(&config);
    if (status == REDLOCK_OK) {
        /* A loaded machine must not turn "busy" into "no quorum". */
        status = redlock_config_set(config, "timeout", "10s");
    }
    if (status == REDLOCK_OK) {
        status = redlock_config_set(config, "connect_timeout", "10s");
    }
    if (status == REDLOCK_OK) {
        status = redlock_open(getenv("REDLOCK_NODES"), config, &client);
    }
    if (status == REDLOCK_OK) {
        status = argc == 3 ? hold(client, argv[2]) : contend(client, argv[2], argv[3]);
    }
    if (status != REDLOCK_OK) {
        fprintf(stderr, "contender: %s\n", redlock_last_error());
    }
    redlock_close(client);
    redlock_config_free(config);
    return status == REDLOCK_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
