/* promised.c: what programs already built rely on. It stops compiling if redlock.h breaks a
 * promise, and abi.sh compares its symbols with the library's. Add lines; never change one. */

#include "redlock.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names. */
#define FUNCTION(result, name, parameters) result(*const v1__##name) parameters = name
#define FUNCTION_1_1(result, name, parameters) result(*const v1_1__##name) parameters = name
#define FUNCTION_1_2(result, name, parameters) result(*const v1_2__##name) parameters = name
#define VALUE(name, value) _Static_assert((name) == (value), #name " has changed")

/* A struct's fields are listed in order, each with the one before it. */
#define END_OF(type, name) (offsetof(type, name) + sizeof(__typeof__(((type *)0)->name)))
#define FIELD_AT(start, type, kind, name)                                                          \
    _Static_assert(_Generic(((type *)0)->name, kind : 1, default : 0) &&                           \
                       offsetof(type, name) ==                                                     \
                           ((start) + _Alignof(kind) - 1) / _Alignof(kind) * _Alignof(kind),       \
                   #type "." #name " has changed")
#define FIRST(type, kind, name) FIELD_AT(0, type, kind, name)
#define NEXT(type, before, kind, name) FIELD_AT(END_OF(type, before), type, kind, name)
/* NOLINTEND(bugprone-macro-parentheses) */

FUNCTION(const char *, redlock_strerror, (redlock_status));
FUNCTION(const char *, redlock_last_error, (void));
FUNCTION(const char *, redlock_version, (void));
FUNCTION(redlock_status, redlock_config_new, (redlock_config **));
FUNCTION(redlock_status, redlock_config_set, (redlock_config *, const char *, const char *));
FUNCTION(redlock_status, redlock_config_load, (redlock_config *, const char *));
FUNCTION(void, redlock_config_set_log,
         (redlock_config *, void (*)(void *, redlock_log_level, const char *), void *));
FUNCTION(void, redlock_config_free, (redlock_config *));
FUNCTION(redlock_status, redlock_parse_duration, (const char *, int64_t *));
FUNCTION(redlock_status, redlock_open, (const char *, const redlock_config *, redlock_client **));
FUNCTION(void, redlock_close, (redlock_client *));
FUNCTION(redlock_status, redlock_acquire,
         (redlock_client *, const char *, int64_t, int64_t, unsigned, redlock_lock **));
FUNCTION(redlock_status, redlock_acquire_with,
         (redlock_client *, const char *, const redlock_options *, redlock_lock **));
FUNCTION(redlock_status, redlock_adopt,
         (redlock_client *, const char *, const char *, const redlock_options *, redlock_lock **));
FUNCTION(redlock_status, redlock_canceller_new, (redlock_canceller **));
FUNCTION(void, redlock_cancel, (redlock_canceller *));
FUNCTION(void, redlock_canceller_free, (redlock_canceller *));
FUNCTION(redlock_status, redlock_extend, (redlock_lock *, int64_t));
FUNCTION(redlock_status, redlock_release, (redlock_lock *));
FUNCTION(void, redlock_detach, (redlock_lock *));
FUNCTION(int64_t, redlock_validity_ms, (const redlock_lock *));
FUNCTION(const char *, redlock_value, (const redlock_lock *));
FUNCTION(uint64_t, redlock_fence, (const redlock_lock *));
FUNCTION(redlock_status, redlock_loss_fd, (redlock_lock *, int *));
FUNCTION(redlock_status, redlock_inspect, (redlock_client *, const char *, redlock_view **));
FUNCTION(void, redlock_view_free, (redlock_view *));
FUNCTION(redlock_status, redlock_break, (redlock_client *, const char *, const char *));
FUNCTION(redlock_status, redlock_probe, (redlock_client *, const char *, redlock_health **));
FUNCTION(void, redlock_health_free, (redlock_health *));
FUNCTION(uint64_t, redlock_count, (redlock_client *, redlock_counter));

FUNCTION_1_1(redlock_status, redlock_reconfigure,
             (redlock_client *, const char *, const redlock_config *));
FUNCTION_1_1(redlock_status, redlock_acquire_all,
             (redlock_client *, const char *const *, size_t, const redlock_options *,
              redlock_lock **));
FUNCTION_1_1(redlock_status, redlock_adopt_all,
             (redlock_client *, const char *const *, size_t, const char *, const redlock_options *,
              redlock_lock **));
FUNCTION_1_1(unsigned, redlock_slot, (const redlock_lock *));
FUNCTION_1_1(redlock_status, redlock_dispatcher_new, (redlock_client *, redlock_dispatcher **));
FUNCTION_1_1(int, redlock_dispatcher_fd, (const redlock_dispatcher *));
FUNCTION_1_1(size_t, redlock_dispatch, (redlock_dispatcher *, int64_t));
FUNCTION_1_1(void, redlock_dispatcher_free, (redlock_dispatcher *));
FUNCTION_1_1(redlock_status, redlock_acquire_async,
             (redlock_dispatcher *, const char *const *, size_t, const redlock_options *,
              void (*)(void *, redlock_status, redlock_lock *), void *));
FUNCTION_1_1(redlock_status, redlock_extend_async,
             (redlock_dispatcher *, redlock_lock *, int64_t, redlock_done_fn *, void *));
FUNCTION_1_1(redlock_status, redlock_release_async,
             (redlock_dispatcher *, redlock_lock *, redlock_done_fn *, void *));
FUNCTION_1_1(redlock_status, redlock_on_loss,
             (redlock_dispatcher *, redlock_lock *, redlock_done_fn *, void *));
FUNCTION_1_1(redlock_status, redlock_list,
             (redlock_client *, const char *, int (*)(void *, const char *, const redlock_view *),
              void *));
FUNCTION_1_1(redlock_status, redlock_watch,
             (redlock_dispatcher *, const char *, redlock_canceller *,
              void (*)(void *, redlock_status, const redlock_view *), void *));

VALUE(REDLOCK_FOREVER, -1);
VALUE(REDLOCK_UNKNOWN, INT64_MIN);

VALUE(REDLOCK_OK, 0);
VALUE(REDLOCK_BUSY, 1);
VALUE(REDLOCK_NO_QUORUM, 2);
VALUE(REDLOCK_LOST, 3);
VALUE(REDLOCK_CANCELLED, 4);
VALUE(REDLOCK_INVALID, 5);
VALUE(REDLOCK_SYSTEM, 6);

VALUE(REDLOCK_LOG_ERROR, 0);
VALUE(REDLOCK_LOG_WARNING, 1);
VALUE(REDLOCK_LOG_INFO, 2);

VALUE(REDLOCK_RENEW, 1);
VALUE(REDLOCK_FENCE, 2);
VALUE(REDLOCK_SHARED, 4);

VALUE(REDLOCK_KEY_UNKNOWN, 0);
VALUE(REDLOCK_KEY_FREE, 1);
VALUE(REDLOCK_KEY_HELD, 2);
VALUE(REDLOCK_KEY_OTHER_TYPE, 3);
VALUE(REDLOCK_KEY_SHARED, 4);

VALUE(REDLOCK_NODE_READY, 0);
VALUE(REDLOCK_NODE_UNREACHABLE, 1);
VALUE(REDLOCK_NODE_UNAVAILABLE, 2);
VALUE(REDLOCK_NODE_DENIED, 3);
VALUE(REDLOCK_NODE_UNFIT, 4);

VALUE(REDLOCK_CAN_ACQUIRE, 1);
VALUE(REDLOCK_CAN_EXTEND, 2);
VALUE(REDLOCK_CAN_RELEASE, 4);
VALUE(REDLOCK_CAN_FENCE, 8);
VALUE(REDLOCK_CAN_WAKE, 16);

VALUE(REDLOCK_RISK_REPLICAS, 1);
VALUE(REDLOCK_RISK_PROMOTED, 2);
VALUE(REDLOCK_RISK_NOT_DURABLE, 4);
VALUE(REDLOCK_RISK_EVICTION, 8);
VALUE(REDLOCK_RISK_NO_RUN_ID, 16);
VALUE(REDLOCK_RISK_UPTIME, 32);

VALUE(REDLOCK_COUNT_ATTEMPTS, 0);
VALUE(REDLOCK_COUNT_ACQUIRED, 1);
VALUE(REDLOCK_COUNT_BUSY, 2);
VALUE(REDLOCK_COUNT_NO_QUORUM, 3);
VALUE(REDLOCK_COUNT_EXTENDED, 4);
VALUE(REDLOCK_COUNT_REFILLED, 5);
VALUE(REDLOCK_COUNT_LOST, 6);
VALUE(REDLOCK_COUNT_CONNECTS, 7);
VALUE(REDLOCK_COUNT_HELD_NOW, 8);
VALUE(REDLOCK_COUNT_CONNECTED_NOW, 9);

FIRST(redlock_options, size_t, size);
NEXT(redlock_options, size, int64_t, ttl_ms);
NEXT(redlock_options, ttl_ms, int64_t, wait_ms);
NEXT(redlock_options, wait_ms, unsigned, flags);
NEXT(redlock_options, flags, int64_t, max_hold_ms);
NEXT(redlock_options, max_hold_ms, redlock_canceller *, canceller);

FIRST(redlock_key, const char *, address);
NEXT(redlock_key, address, const char *, problem);
NEXT(redlock_key, problem, redlock_key_state, state);
NEXT(redlock_key, state, const char *, value);
NEXT(redlock_key, value, size_t, value_size);
NEXT(redlock_key, value_size, int64_t, ttl_ms);

FIRST(redlock_view, const redlock_key *, verdict);
NEXT(redlock_view, verdict, size_t, quorum);
NEXT(redlock_view, quorum, size_t, node_count);
NEXT(redlock_view, node_count, const redlock_key *const *, nodes);

FIRST(redlock_node_health, const char *, address);
NEXT(redlock_node_health, address, const char *, host);
NEXT(redlock_node_health, host, redlock_node_state, state);
NEXT(redlock_node_health, state, const char *, problem);
NEXT(redlock_node_health, problem, unsigned, abilities);
NEXT(redlock_node_health, abilities, const char *, server);
NEXT(redlock_node_health, server, const char *, version);
NEXT(redlock_node_health, version, const char *, role);
NEXT(redlock_node_health, role, const char *, persistence);
NEXT(redlock_node_health, persistence, const char *, eviction);
NEXT(redlock_node_health, eviction, int64_t, round_trip_us);
NEXT(redlock_node_health, round_trip_us, int64_t, uptime_s);
NEXT(redlock_node_health, uptime_s, int64_t, clock_offset_ms);
NEXT(redlock_node_health, clock_offset_ms, int64_t, barred_ms);
NEXT(redlock_node_health, barred_ms, unsigned, risks);

FIRST(redlock_health, size_t, quorum);
NEXT(redlock_health, quorum, size_t, node_count);
NEXT(redlock_health, node_count, const redlock_node_health *const *, nodes);

NEXT(redlock_options, canceller, uint64_t, slots);
NEXT(redlock_options, slots, uint64_t, reentry);
NEXT(redlock_options, reentry, int64_t, cooldown_ms);
NEXT(redlock_view, nodes, size_t, readers);
NEXT(redlock_view, readers, size_t, waiters);
NEXT(redlock_view, waiters, int64_t, cooldown_ms);
NEXT(redlock_view, cooldown_ms, unsigned, slot);
NEXT(redlock_health, nodes, const char *, restart_guard);
NEXT(redlock_health, restart_guard, int64_t, max_ttl_ms);

FUNCTION_1_2(redlock_status, redlock_trust, (redlock_client *, int));
VALUE(REDLOCK_WAIT_YOUNG, 8);
NEXT(redlock_key, ttl_ms, int64_t, age_ms);
NEXT(redlock_key, age_ms, const char *, last_loss);
NEXT(redlock_node_health, risks, int64_t, age_ms);
NEXT(redlock_node_health, age_ms, const char *, last_loss);
FUNCTION_1_2(redlock_status, redlock_check, (redlock_lock *));
FUNCTION_1_2(void, redlock_report, (redlock_lock *, int, const char *));
FUNCTION_1_2(redlock_status, redlock_clear_cooldown,
             (redlock_client *, const char *, const char *));
FUNCTION_1_2(redlock_status, redlock_list_cooldowns,
             (redlock_client *, const char *, redlock_list_fn *, void *));
FUNCTION_1_2(redlock_status, redlock_history_read,
             (redlock_client *, const char *, redlock_history **));
FUNCTION_1_2(void, redlock_history_free, (redlock_history *));
FUNCTION_1_2(redlock_status, redlock_ready, (redlock_client *));
VALUE(REDLOCK_COUNT_WAITING_NOW, 10);
VALUE(REDLOCK_COUNT_WAITED_MS, 11);
VALUE(REDLOCK_COUNT_HELD_MS, 12);
VALUE(REDLOCK_END_UNKNOWN, 0);
VALUE(REDLOCK_END_NOT_YET, 1);
VALUE(REDLOCK_END_RELEASED, 2);
VALUE(REDLOCK_END_LOST, 3);
VALUE(REDLOCK_END_BROKEN, 4);
NEXT(redlock_key, last_loss, const char *, owner);
NEXT(redlock_key, owner, int64_t, held_ms);
NEXT(redlock_key, held_ms, uint64_t, fence);
NEXT(redlock_view, slot, const char *, cooldown_owner);
NEXT(redlock_view, cooldown_owner, size_t, slots_held);
FIRST(redlock_history_row, const char *, name);
NEXT(redlock_history_row, name, const char *, value);
NEXT(redlock_history_row, value, const char *, owner);
NEXT(redlock_history_row, owner, unsigned, slot);
NEXT(redlock_history_row, slot, int, shared);
NEXT(redlock_history_row, shared, uint64_t, fence);
NEXT(redlock_history_row, fence, int64_t, start_ms);
NEXT(redlock_history_row, start_ms, int64_t, end_ms);
NEXT(redlock_history_row, end_ms, redlock_end, end);
NEXT(redlock_history_row, end, int, exit_status);
NEXT(redlock_history_row, exit_status, const char *, cause);
FIRST(redlock_history, size_t, row_count);
NEXT(redlock_history, row_count, const redlock_history_row *const *, rows);
NEXT(redlock_history, rows, size_t, quorum);
NEXT(redlock_history, quorum, size_t, nodes_read);
NEXT(redlock_history, nodes_read, const char *, missing);
