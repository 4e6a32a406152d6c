/* program.c: a user's program, which is compiled against a release's header and run on
 * today's library. */

#include <redlock.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: %s: %s\n", __LINE__, #condition, redlock_last_error());      \
            exit(EXIT_FAILURE);                                                                    \
        }                                                                                          \
    } while (0)

int main(void)
{
    redlock_config *config = NULL;
    redlock_client *client = NULL;
    REQUIRE(redlock_config_new(&config) == REDLOCK_OK);
    REQUIRE(redlock_config_set(config, "timeout", "10s") == REDLOCK_OK);
    REQUIRE(redlock_config_set(config, "connect_timeout", "10s") == REDLOCK_OK);
    REQUIRE(redlock_open(getenv("REDLOCK_NODES"), config, &client) == REDLOCK_OK);

    /* What follows the options in memory must not be read as the fields that they gained. */
    struct {
        redlock_options options;
        unsigned char rest[64];
    } padded = {{.size = sizeof(redlock_options), .ttl_ms = 60000, .flags = REDLOCK_FENCE}, {0}};
    memset(padded.rest, 0xff, sizeof padded.rest);
    redlock_lock *lock = NULL;
    redlock_lock *other = NULL;
    REQUIRE(redlock_acquire_with(client, "job", &padded.options, &lock) == REDLOCK_OK);
    REQUIRE(redlock_fence(lock) > 0);
    REQUIRE(redlock_acquire(client, "job", 60000, 0, REDLOCK_RENEW, &other) == REDLOCK_BUSY);

    redlock_view *view = NULL;
    REQUIRE(redlock_inspect(client, "job", &view) == REDLOCK_OK);
    REQUIRE(view->node_count == 3 && view->quorum == 2 && view->verdict->state == REDLOCK_KEY_HELD);
    REQUIRE(strcmp(view->verdict->value, redlock_value(lock)) == 0);
    redlock_detach(lock);
    padded.options.flags = 0;
    REQUIRE(redlock_adopt(client, "job", view->verdict->value, &padded.options, &lock) ==
            REDLOCK_OK);
    REQUIRE(redlock_extend(lock, 120000) == REDLOCK_OK && redlock_validity_ms(lock) > 60000);
    REQUIRE(redlock_release(lock) == REDLOCK_OK);
    redlock_view_free(view);

    redlock_health *health = NULL;
    REQUIRE(redlock_probe(client, NULL, &health) == REDLOCK_OK);
    REQUIRE(health->nodes[2]->state == REDLOCK_NODE_READY && health->nodes[2]->barred_ms == 0);
    REQUIRE(redlock_count(client, REDLOCK_COUNT_ACQUIRED) == 1);
    redlock_health_free(health);
    redlock_close(client);
    redlock_config_free(config);
    puts("ok: a program of an earlier release runs on this library");
    return EXIT_SUCCESS;
}
