/* history.c: the request for the events in every node's history, which it reads page by page. */

#include "engine/inspect/history.h"

#include <stdio.h>
#include <stdlib.h>

#include "engine/send.h"

/* Several times what the cap allows, so that the reading ends however fast events come. */
enum { PAGES_MAX = 400 };

static answer_fn page_read;

static bool ask(struct engine *engine, struct history_read *read, unsigned node, const char *from)
{
    char key[KEY_CAPACITY];
    char storage[NOTED_VALUE_SIZE];
    const int prefix_size = (int)engine->settings.prefix_size;
    snprintf(key, sizeof key, "%.*s" HISTORY_SUFFIX, prefix_size, engine->settings.record_key);
    struct target target = redlock__target_of(key);
    target.value = from;
    target.value_size = (uint16_t)strnlen(from, VALUE_SIZE_MAX);
    const struct command command = {
        .verb = VERB_HISTORY,
        .target = redlock__target_with_note(&target, read->name != NULL ? read->name : "", storage),
        .number = prefix_size};
    return redlock__ask(engine, &read->cursors[node].listener, &command, nodeset_of(node),
                        engine_rules(engine)->timeout_ns, page_read);
}

static bool keep(struct history_read *read, const struct result *page)
{
    if (page->text_size == 0 || page->text[page->text_size - 1] != '\0') {
        return true;
    }
    if (read->size + page->text_size > read->capacity) {
        read->capacity = 2 * (read->size + page->text_size);
        char *events = realloc(read->events, read->capacity);
        if (events == NULL) {
            return false;
        }
        read->events = events;
    }
    memcpy(read->events + read->size, page->text, page->text_size);
    read->size += page->text_size;
    return true;
}

static void page_read(struct engine *engine, struct listener *listener, unsigned node,
                      const struct result *result)
{
    struct history_cursor *cursor = CONTAINER_OF(listener, struct history_cursor, listener);
    struct history_read *read = cursor->read;
    struct result page = *result;
    const char *next = result_take_string(&page);
    const char *trouble = result_take_string(&page);
    const bool goes_on = next[0] != '\0' && ++cursor->pages < PAGES_MAX;
    if (!keep(read, &page) || (goes_on && !ask(engine, read, node, next))) {
        redlock__request_end(engine, &read->request, REDLOCK_SYSTEM, NULL);
        return;
    }
    if (goes_on) {
        return;
    }
    if (result->fault != NULL) {
        redlock__explain_node(engine, node, result->fault->text, read->missing);
    } else if (trouble[0] != '\0') {
        redlock__explain_node(engine, node,
                              trouble[0] == 'a'
                                  ? "records nothing from this user, who lacks +xadd"
                                  : "records nothing while it uses over 80% of its maxmemory",
                              read->missing);
    }
    read->nodes_read += result->fault == NULL;
    if (--read->pending == 0) {
        redlock__request_end(engine, &read->request, REDLOCK_OK, NULL);
    }
}

static void connected(struct engine *engine, struct request *request)
{
    struct history_read *read = CONTAINER_OF(request, struct history_read, request);
    const struct rules *rules = engine_rules(engine);
    read->quorum = rules->quorum;
    read->pending = nodeset_count(rules->all);
    NODES_EACH (node, rules->all) {
        read->cursors[node].read = read;
        if (!ask(engine, read, node, read->name != NULL && read->name[0] == '\0' ? "+" : "-")) {
            redlock__request_end(engine, request, REDLOCK_SYSTEM, NULL);
            return;
        }
    }
}

static void stop(struct engine *engine, struct request *request)
{
    struct history_read *read = CONTAINER_OF(request, struct history_read, request);
    for (unsigned node = 0; node < NODES_MAX; node++) {
        redlock__listener_stop(engine, &read->cursors[node].listener);
    }
}

void redlock__history_read_init(struct history_read *read, const char *name)
{
    static const struct request_type type = {
        .connected = connected, .stop = stop, .needs_every_node = true};
    *read = (struct history_read){.request.type = &type, .name = name};
}
