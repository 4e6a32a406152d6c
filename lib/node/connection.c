/* connection.c: keeps one node connected: handshake, replies, stalls, backing off. */

#include "node/connection.h"

#include <errno.h>
#include <string.h>

#include "base/list.h"
#include "base/os.h"

#define BACKOFF_FIRST_NS (25 * MILLISECOND)
#define BACKOFF_MAX_NS SECOND
#define UNPARK_EVERY_NS (250 * MILLISECOND)

/* Time-outs of silence after which a connection is replaced, on top of connect_timeout. */
enum { SILENT_TIMEOUTS = 4 };

static void deliver(struct pipeline *pipeline, const struct delivery *deliveries, size_t count)
{
    const struct connection *connection = CONTAINER_OF(pipeline, struct connection, pipeline);
    connection->setup.hooks->answered(connection->setup.owner, deliveries, count);
}

void redlock__connection_init(struct connection *connection, const struct node_setup *setup,
                              int poller)
{
    connection->setup = *setup;
    connection->pipeline.deliver = deliver;
    connection->pipeline.encode = setup->hooks->encode;
    connection->random = setup->seed;
    connection->unpark_ns = NEVER;
    redlock__link_init(&connection->link, setup->settings.endpoint, poller);
}

static void announce(struct connection *connection, enum node_phase phase,
                     const struct fault *fault)
{
    redlock__pipeline_deliver(&connection->pipeline);
    connection->status.phase = phase;
    connection->status.fault = fault != NULL ? *fault : (struct fault){REDLOCK_NODE_READY, ""};
    connection->setup.hooks->changed(connection->setup.owner, &connection->status);
}

static int64_t backoff_ns(struct connection *connection)
{
    const int64_t ceiling_ns =
        min(BACKOFF_FIRST_NS << min(connection->failures++, 8), BACKOFF_MAX_NS);
    return jittered(ceiling_ns * 2 / 3, next_random(&connection->random));
}

static void disconnect(struct connection *connection, const struct fault *fault, int64_t now_ns)
{
    /* A server drops idle connections, and that should cost no vote: commands wait while a
     * connection that had been working is made again. */
    const bool lasted = now_ns - connection->tried_ns >= BACKOFF_MAX_NS;
    if (connection->status.phase == NODE_UP && lasted) {
        connection->failures = 0;
    }
    const bool at_once = connection->status.phase == NODE_UP && connection->failures == 0 &&
                         fault->state == REDLOCK_NODE_UNREACHABLE;
    const int64_t pause_ns = backoff_ns(connection);
    connection->connect_ns = at_once ? now_ns : now_ns + pause_ns;

    redlock__pipeline_deliver(&connection->pipeline); /* while their replies are there */
    redlock__link_reset(&connection->link, !connection->handshake_done);
    redlock__reader_close(&connection->reader);
    connection->handshake_done = false;
    announce(connection, at_once ? NODE_CONNECTING : NODE_DOWN, fault);
    redlock__pipeline_break(&connection->pipeline, &connection->status.fault);
    if (!at_once) {
        redlock__pipeline_park(&connection->pipeline, &connection->status.fault);
    }
    /* A SET that runs late lives for its whole ttl from then. */
    if (!connection->may_run_late) {
        redlock__pipeline_drop_expired(&connection->pipeline, now_ns);
    }
}

static void drop_old_endpoint(struct connection *connection)
{
    if (connection->link.endpoint != connection->setup.settings.endpoint) {
        redlock__endpoint_free(connection->link.endpoint);
        connection->link.endpoint = connection->setup.settings.endpoint;
    }
}

static bool advance_link(struct connection *connection, int64_t now_ns, struct fault *fault)
{
    if (connection->link.state == LINK_CLOSED) {
        connection->tried_ns = now_ns;
        connection->status.plan_number = connection->setup.settings.plan_number;
        drop_old_endpoint(connection);
        redlock__link_open(&connection->link,
                           now_ns + connection->setup.settings.connect_timeout_ns);
    }
    const enum progress progress = redlock__link_advance(&connection->link, now_ns, fault);
    if (progress != PROGRESS_DONE) {
        return progress == PROGRESS_WAITING;
    }
    connection->opened_ns = now_ns;
    if (!redlock__handshake_begin(&connection->handshake, connection->link.endpoint,
                                  &connection->pipeline.out) ||
        !redlock__reader_open(&connection->reader)) {
        redlock__fault_from_errno(fault, ENOMEM);
        return false;
    }
    return true;
}

static bool take_handshake_reply(struct connection *connection, const redisReply *reply,
                                 struct fault *fault)
{
    const enum progress progress = redlock__handshake_take(&connection->handshake, reply, fault);
    if (progress == PROGRESS_WAITING) {
        return true;
    }
    connection->status.info = connection->handshake.info;
    memcpy(connection->status.host, connection->link.host, sizeof connection->status.host);
    const struct node_hooks *hooks = connection->setup.hooks;
    if (progress == PROGRESS_FAILED ||
        (hooks->admits != NULL &&
         !hooks->admits(connection->setup.owner, &connection->status.info, fault))) {
        return false;
    }
    connection->status.round_trip_ns = redlock__os_now() - connection->opened_ns;
    connection->pipeline.dialect.plain_set = redlock__info_is_redis(&connection->status.info);
    connection->handshake_done = true;
    connection->may_run_late = false;
    connection->status.connections++;
    announce(connection, NODE_UP, NULL);
    redlock__pipeline_unpark(&connection->pipeline);
    return true;
}

static bool take_reply(struct connection *connection, const redisReply *reply, int64_t now_ns,
                       struct fault *fault)
{
    const struct node_hooks *hooks = connection->setup.hooks;
    const redisReply *kind = redlock__reply_element(reply, 0, REDIS_REPLY_STRING);
    const redisReply *channel = redlock__reply_element(reply, 1, REDIS_REPLY_STRING);
    bool sound = true;
    if (!connection->handshake_done) {
        sound = take_handshake_reply(connection, reply, fault);
    } else if (hooks->published != NULL && kind != NULL && channel != NULL &&
               strcmp(kind->str, "message") == 0) {
        hooks->published(connection->setup.owner, channel->str, channel->len);
    } else if (connection->pipeline.flying.first == NULL) {
        redlock__fault_set(fault, REDLOCK_NODE_UNFIT, "sent a reply to no command; is it Redis?");
        sound = false;
    } else {
        if (connection->status.phase == NODE_STALLED) {
            announce(connection, NODE_UP, NULL);
        }
        sound = redlock__pipeline_answer(&connection->pipeline, reply, now_ns, fault);
        connection->failures = sound ? 0 : connection->failures;
    }
    return sound;
}

/* One read at a time, so that a peer that never stops talking cannot keep us from the rest. */
static bool read_replies(struct connection *connection, int64_t now_ns, struct fault *fault)
{
    char bytes[READ_SIZE];
    const ssize_t count = redlock__link_read(&connection->link, bytes, sizeof bytes, fault);
    if (count < 0 && !connection->handshake_done) {
        redlock__handshake_explain_end(&connection->handshake, fault);
    }
    if (count <= 0) {
        return count == 0;
    }
    if (!redlock__reader_feed(&connection->reader, bytes, (size_t)count, fault)) {
        return false;
    }
    for (;;) {
        const redisReply *reply = NULL;
        if (!redlock__reader_next(&connection->reader, &reply, fault)) {
            return false;
        }
        if (reply == NULL) {
            return true;
        }
        if (!take_reply(connection, reply, now_ns, fault)) {
            return false;
        }
        if (redlock__reader_is_half_full(&connection->reader)) {
            redlock__pipeline_deliver(&connection->pipeline);
            redlock__reader_recycle(&connection->reader);
        }
    }
}

/* When silence from an open connection next has a consequence. */
static int64_t patience_ends_ns(const struct connection *connection)
{
    const int64_t timeout_ns = connection->setup.settings.timeout_ns;
    if (!connection->handshake_done) {
        return connection->link.deadline_ns;
    }
    if (connection->pipeline.flying.first == NULL) {
        return NEVER;
    }
    return connection->pipeline.quiet_since_ns +
           (connection->status.phase == NODE_UP
                ? timeout_ns
                : SILENT_TIMEOUTS * timeout_ns + connection->setup.settings.connect_timeout_ns);
}

static bool check_silence(struct connection *connection, int64_t now_ns, struct fault *fault)
{
    if (now_ns < patience_ends_ns(connection)) {
        return true;
    }
    redlock__fault_set(
        fault, REDLOCK_NODE_UNREACHABLE, "timed out: %s",
        connection->handshake_done
            ? "it has stopped answering"
            : "it accepts the connection, but does not answer within connect_timeout");
    if (connection->status.phase == NODE_UP) {
        /* Keep the connection: only there is an undo certain to run after its SET. */
        announce(connection, NODE_STALLED, fault);
        redlock__pipeline_stall(&connection->pipeline, &connection->status.fault);
        return true;
    }
    connection->may_run_late = connection->may_run_late || connection->handshake_done;
    return false;
}

void redlock__connection_receive(struct connection *connection, unsigned flags, int64_t now_ns)
{
    struct link *link = &connection->link;
    struct fault fault;
    bool sound = true;
    redlock__link_mark_ready(link, flags);
    if (link->state == LINK_OPEN) {
        /* The silence may be ours: this process can have been stopped. */
        redlock__link_mark_ready(link, now_ns >= patience_ends_ns(connection) ? SOCKET_READY : 0);
        sound = (!link->readable || read_replies(connection, now_ns, &fault)) &&
                check_silence(connection, now_ns, &fault);
    } else if (link->state != LINK_CLOSED || now_ns >= connection->connect_ns) {
        sound = advance_link(connection, now_ns, &fault);
    }
    if (!sound) {
        disconnect(connection, &fault, now_ns);
    }
    redlock__pipeline_deliver(&connection->pipeline);
}

/* On a connection that works, a deletion is parked only for lack of memory. */
static void retry_parked(struct connection *connection, int64_t now_ns)
{
    if (connection->status.phase != NODE_UP || connection->pipeline.parked.first == NULL) {
        connection->unpark_ns = NEVER;
    } else if (connection->unpark_ns == NEVER) {
        connection->unpark_ns = now_ns + UNPARK_EVERY_NS;
    } else if (now_ns >= connection->unpark_ns) {
        connection->unpark_ns = NEVER;
        redlock__pipeline_unpark(&connection->pipeline);
    }
}

void redlock__connection_send(struct connection *connection, struct entry_queue *entries,
                              int64_t now_ns)
{
    struct pipeline *pipeline = &connection->pipeline;
    struct link *link = &connection->link;
    const struct node_status *status = &connection->status;
    redlock__pipeline_add(pipeline, entries, status->phase == NODE_STALLED ? &status->fault : NULL);
    if (status->phase == NODE_DOWN) {
        redlock__pipeline_park(pipeline, &status->fault);
    }
    retry_parked(connection, now_ns);

    struct fault fault;
    if (connection->handshake_done) {
        if (!redlock__pipeline_send(pipeline, link, now_ns, &fault)) {
            disconnect(connection, &fault, now_ns);
        }
    } else if (link->state == LINK_OPEN && !redlock__pipeline_flush(pipeline, link, &fault)) {
        /* A server that turns us away says why first: the read will find that, or the end. */
        redlock__link_mark_ready(link, SOCKET_READY | SOCKET_HUNG_UP);
    }
    redlock__pipeline_deliver(pipeline);
}

int64_t redlock__connection_wake_ns(const struct connection *connection)
{
    const struct link *link = &connection->link;
    if (link->state != LINK_OPEN) {
        return link->state == LINK_CLOSED ? connection->connect_ns : link->wake_ns;
    }
    return link->readable ? LONG_AGO : min(patience_ends_ns(connection), connection->unpark_ns);
}

void redlock__connection_update(struct connection *connection, const struct node_settings *settings)
{
    if (connection->setup.settings.endpoint != connection->link.endpoint) {
        redlock__endpoint_free(connection->setup.settings.endpoint);
    }
    connection->setup.settings = *settings;
    /* The next failure must be one of the new credentials. */
    if (connection->status.phase == NODE_DOWN) {
        redlock__link_reset(&connection->link, false);
        redlock__reader_close(&connection->reader);
        redlock__pipeline_break(&connection->pipeline, &connection->status.fault);
    }
}

void redlock__connection_hurry(struct connection *connection, bool replace, int64_t now_ns)
{
    if (replace && connection->status.phase == NODE_STALLED) {
        const struct fault fault = connection->status.fault;
        connection->may_run_late = true;
        disconnect(connection, &fault, now_ns);
    }
    connection->connect_ns = min(connection->connect_ns, connection->tried_ns + BACKOFF_FIRST_NS);
}

void redlock__connection_wind_down(struct connection *connection)
{
    connection->connect_ns = LONG_AGO;
    connection->last_chance_ns =
        connection->link.state == LINK_CLOSED ? redlock__os_now() : LONG_AGO;
    if (connection->handshake_done) {
        redlock__pipeline_unpark(&connection->pipeline);
    }
}

bool redlock__connection_is_drained(const struct connection *connection)
{
    const struct pipeline *pipeline = &connection->pipeline;
    if (connection->handshake_done) {
        return connection->status.phase == NODE_STALLED ||
               (pipeline->waiting.first == NULL && pipeline->flying.first == NULL);
    }
    const bool gave_up = connection->link.state == LINK_CLOSED &&
                         connection->status.phase == NODE_DOWN &&
                         connection->tried_ns >= connection->last_chance_ns;
    return gave_up || (pipeline->waiting.first == NULL && pipeline->parked.first == NULL);
}

void redlock__connection_destroy(struct connection *connection)
{
    static const struct fault closed = {REDLOCK_NODE_UNREACHABLE, "the client is closed"};
    struct pipeline *pipeline = &connection->pipeline;
    if (connection->link.state == LINK_OPEN && !connection->handshake_done) {
        /* A frozen server will find the releases behind the handshake when it thaws. They do
         * no harm on any server, whatever the handshake would have shown. */
        struct fault ignored;
        redlock__pipeline_park(pipeline, &closed);
        redlock__pipeline_unpark(pipeline);
        redlock__pipeline_send(pipeline, &connection->link, LONG_AGO, &ignored);
    }
    redlock__pipeline_destroy(pipeline, &closed);
    redlock__reader_close(&connection->reader);
    redlock__link_destroy(&connection->link);
    drop_old_endpoint(connection);
    redlock__endpoint_free(connection->link.endpoint);
}
