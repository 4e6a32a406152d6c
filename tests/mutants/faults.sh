# shellcheck shell=bash
# faults.sh: the faults that `run` puts in, one at a time, and the tests that must catch each.

simulation=simulation/simulate
chaos=lab/chaos:each_kind_of_lock_passes_while_the_list_changes
story=unit/unit
scripts=simulation/fidelity:the_model_answers_as_the_scripts_do
record=simulation/fidelity:the_model_keeps_a_record_as_the_script_does

# ---- Votes and validity

fault "the quorum is one too small" lib/core/rules.c \
    'node_count / 2 + 1' 'node_count > 1 ? node_count / 2 : 1' \
    $simulation $story:the_vote_that_makes_a_majority_wins_the_lock
fault "drift is not subtracted" lib/core/rules.c \
    'ttl_ns - redlock__rules_drift_ns(rules, ttl_ns)' 'ttl_ns' \
    $simulation $story:validity_counts_from_the_send_less_drift
fault "validity is counted from the reply" lib/core/acquire.c \
    'tally->start_ns, tally->valid_until_ns,' \
    'now_ns, tally->valid_until_ns + now_ns - tally->start_ns,' \
    $simulation $story:validity_counts_from_the_send_less_drift
fault "a quorum wins with no validity left" lib/core/acquire.c \
    'now_ns + MILLISECOND > tally->valid_until_ns' 'false' \
    $story:a_quorum_with_no_validity_left_is_undone
fault "a reply after the deadline is counted" lib/core/vote.c \
    'return redlock__tally_tick(tally, now_ns);' '' \
    $story:a_vote_after_the_deadline_does_not_count
fault "a late reply is counted for a later request" lib/node/pipeline.c \
    'struct entry *entry = queue_pop(&pipeline->flying);' \
    'for (struct entry *newest = pipeline->flying.last; pipeline->flying.first != newest;) {
         queue_push(&pipeline->flying, queue_pop(&pipeline->flying));
     }
     struct entry *entry = queue_pop(&pipeline->flying);' \
    nodes/cleanup:a_late_grant_does_not_count_for_the_next_request
fault "a silent node is not undone" lib/core/acquire.c \
    'tally->undone ? 0 : tally->rules->all' 'tally->undone ? 0 : tally->yes' \
    $simulation $story:a_failed_attempt_is_undone_on_a_silent_node_too
fault "busy is said without a quorum of answers" lib/core/acquire.c \
    'tally->no != 0 && is_quorum(rules, voters)' 'tally->no != 0' \
    $story:held_by_a_lone_reachable_node_is_not_busy

# ---- Release

fault "a release deletes without the compare" lib/redis/scripts/release.lua \
    'value ~= ARGV[a + 1]' 'not value' \
    $scripts nodes/validity:a_holder_whose_keys_went_early_cannot_touch_its_successor
fault "undo deletes without the compare" lib/redis/scripts/exclusive.lua \
    'found == ARGV[a + 1]' 'found' \
    $scripts
fault "a release after the validity succeeds" lib/core/release.c \
    '!redlock__lease_finish(tally->lease, tally->start_ns)' 'false' \
    $story:a_release_after_the_validity_is_lost_and_still_deletes

# ---- Extension, refill and adoption

fault "a lease is extended after its validity" lib/core/lease.c \
    'now_ns >= lease_ends_at(lease)' 'false' \
    $story:an_extension_after_the_validity_is_not_sent
fault "a short extension puts off the renewal" lib/core/lease.c \
    'ttl_ns >= lease->ttl_ns' 'true' $story:a_short_extension_does_not_put_off_a_renewal
fault "extend runs without the compare" lib/redis/scripts/exclusive.lua \
    'elseif found ~= value then' 'elseif not found then' \
    $scripts
fault "an extension shortens the key's life" lib/redis/scripts/exclusive.lua \
    "ttl, 'GT')" 'ttl)' \
    $scripts
fault "a refill follows a release" lib/core/lease.c \
    'lease->state = LEASE_FINISHED;' 'return true;' \
    $story:a_late_reply_does_not_revive_a_released_lock
fault "a refill needs no node to confirm the key" lib/core/extend.c \
    'is_confirmed ? rules->all' 'true ? rules->all' \
    $story:nothing_is_refilled_until_some_node_confirms_the_key
fault "a refill hides that a majority lacked the key" lib/core/extend.c \
    'tally->no & ~tally->excused;' 'tally->no & ~tally->excused & ~tally->confirmed;' \
    $story:a_broken_lock_does_not_come_back_when_a_refill_outruns_a_reply
fault "a broken lock is refilled" lib/core/vote.c \
    'result->numbers[0] == KEY_BROKEN' 'false' \
    $story:one_node_where_the_lock_was_broken_ends_the_lease_however_late_it_says_so
fault "a break leaves no marker" lib/redis/scripts/break.lua 'left > 0' 'false' $scripts
fault "adoption refills" lib/core/vote.c \
    'redlock__adopt_judge(tally, now_ns);' \
    'redlock__adopt_judge(tally, now_ns);
     command = command_for(tally, VERB_REFILL, tally->yes ? tally->no & ~tally->second_sent : 0);
     command.ttl_ms = 1000;
     tally->second_sent |= command.nodes;' \
    $story:adoption_does_not_revive_a_released_lock
fault "adoption takes the longest PTTL" lib/core/adopt.c \
    'redlock__rules_quorum_reaches(rules, votes, tally->number)' \
    'redlock__rules_quorum_reaches(&(struct rules){.all = votes, .quorum = 1}, votes, tally->number)' \
    $simulation $story:an_adopted_lease_is_what_a_majority_has_left

# ---- The restart guard

fault "guard: a young node's vote is counted" lib/core/vote.c \
    'is_old ? it : 0' 'it' \
    $simulation $story:a_young_nodes_vote_does_not_make_a_second_holder
fault "guard: age is judged at the reply" lib/core/vote.c \
    'ttl_ns) <= tally->start_ns' 'ttl_ns) <= now_ns' \
    $story:a_nodes_age_is_judged_at_the_start_of_the_round
fault "guard: max_ttl is ignored" lib/core/guard.c \
    'rules->max_ttl_ns > 0 ? rules->max_ttl_ns :' 'false ? 0 :' \
    $simulation $story:the_horizon_is_max_ttl_or_else_the_ttl_and_ten_seconds_at_least
fault "guard: a short ttl has a short horizon" lib/core/guard.c \
    'max(ttl_ns, LEAST_HORIZON_NS)' '(ttl_ns > 0 ? ttl_ns : LEAST_HORIZON_NS)' \
    $simulation $story:the_horizon_is_max_ttl_or_else_the_ttl_and_ten_seconds_at_least
fault "guard: a reply is believed before the read behind it" lib/engine/send.c \
    'if (hold_back(engine, node, reply)) {' 'if (false && hold_back(engine, node, reply)) {' $simulation
fault "guard: any time left is the same record" lib/engine/records.c \
    '!redlock__guard_matches(rules, node, &reading)' 'false' $simulation
fault "guard: a read is believed on a new connection" lib/engine/engine.c \
    'redlock__records_node_up(engine, event->node);' '' $simulation
fault "guard: a read leaves out evictions" lib/engine/records.c \
    'is_checked && entry->evictions >= 0' 'false' $simulation
fault "guard: a full check is never repeated" lib/engine/records.c \
    '#define CHECK_EVERY_NS SECOND' '#define CHECK_EVERY_NS (100 * SECOND)' $simulation
fault "guard: a yes from before a loss is counted" lib/core/vote.c \
    'tally->old &= ~changed;' 'return;' $story:a_yes_from_before_a_loss_does_not_count
fault "guard: a step of the clock is ignored" lib/core/guard.c \
    'is_same && !ends_early(rules, age, reading)' 'is_same' \
    $simulation $story:a_clock_that_steps_forward_makes_the_node_young_for_those_who_saw_it
fault "guard: another server's age is believed" lib/core/guard.c \
    'is_too_old && reading->loss != LOSS_TRUST' 'false && is_too_old' \
    $story:an_old_record_in_the_place_of_another_is_young
fault "guard: young nodes make a lock busy" lib/core/acquire.c \
    'voters = answered & tally->old' 'voters = answered' \
    $story:without_a_quorum_that_is_old_enough_a_held_lock_is_not_busy
fault "guard: a swap leaves the record" lib/redis/scripts/check_record.lua \
    'swaps ~= tonumber(marks[8])' 'false' $record
fault "guard: a change of role leaves the record" lib/redis/scripts/check_record.lua \
    'roles ~= tonumber(marks[7])' 'false' $record
fault "guard: a flushed server gets credit" lib/redis/scripts/check_record.lua \
    "calls('flushall') + calls('flushdb') > 0" 'false' $record

fault "guard: a key on a node whose record cannot be read is not heard" lib/engine/send.c \
    'fault != NULL && !is_warning' 'fault != NULL' \
    nodes/guard:a_node_that_hides_info_is_still_heard_when_it_has_a_key
fault "guard: a key is set on nodes that are known to be young" lib/engine/lock/attempt.c \
    'return young != 0 &&' 'return false &&' \
    nodes/ages:a_client_that_knows_the_nodes_to_be_young_sets_no_key

# ---- Leases of different lengths

fault "guard: a quorum of any age outvotes a key" lib/core/acquire.c \
    'has_heard_all && tally->no == 0' 'has_heard_all' \
    $simulation $story:a_key_on_any_node_refuses_a_quorum_that_is_younger_than_a_day
fault "guard: a young quorum does not wait for the other nodes" lib/core/acquire.c \
    'has_heard_all && tally->no == 0' 'tally->no == 0' \
    $story:such_a_quorum_waits_for_a_silent_node_for_half_a_round
fault "guard: a round is won after its deadline" lib/core/acquire.c \
    ' || now_ns >= tally->deadline_ns' '' \
    $story:such_a_quorum_does_not_win_after_a_pause_beyond_the_round
fault "guard: a node with a key is not asked again" lib/core/acquire.c \
    'ask_again(tally, tally->no, now_ns)' 'ask_again(tally, 0, now_ns)' \
    $story:of_two_who_race_on_nodes_younger_than_a_day_one_wins

# ---- Reclaiming

fault "guard: holders are not told of a loss" lib/engine/records.c \
    'redlock__renewal_reclaim(engine, node);' '' $simulation
fault "guard: a lock that is not renewed does not reclaim" lib/engine/lock/renewal.c \
    'hold->renews || hold->lease.doubted != 0' 'hold->renews' \
    nodes/reclaim:reclaiming_adds_nothing_to_a_lease_that_is_not_renewed
fault "guard: a node that lost data has a veto" lib/core/extend.c \
    'tally->no & ~tally->excused;' 'tally->no;' \
    $simulation $story:a_holder_reclaims_nodes_that_have_all_lost_its_key
fault "guard: a key is put back for less than the lease" lib/core/extend.c \
    'left_ns + redlock__rules_drift_ns(tally->rules, left_ns)' 'left_ns / 2' \
    $story:a_reclaim_alone_covers_the_lease_and_adds_nothing_to_it
fault "guard: a node counts while a rival's round may be open" lib/core/lease.c \
    ' && redlock__guard_rivals_are_over(rules, node, lease->valid_until_ns)' '' \
    $simulation $story:a_node_that_may_have_granted_a_rival_whose_round_is_open_does_not_count \
    $story:nor_does_one_that_our_own_set_reached_after_its_loss
fault "guard: a lease outlasts the time for reclaiming" lib/core/lease.c \
    'if (!is_quorum(rules, lease->kept)) {' 'if (false) {' \
    $story:a_long_lease_ends_unless_it_is_reclaimed_within_the_shortest_horizon
fault "guard: a node counts after a rival may have come and gone" lib/core/lease.c \
    'return has_had_no_rival &&' 'return' \
    $story:a_node_on_which_a_rival_may_have_come_and_gone_makes_no_quorum
fault "guard: an unchanged record does not show the key" lib/core/lease.c \
    'confirmed_ns[node] = rules->ages->of[node].confirmed_ns;' 'confirmed_ns[node] = LONG_AGO;' \
    $story:a_long_lease_ends_unless_it_is_reclaimed_within_the_shortest_horizon
fault "guard: nodes whose clocks stepped are reclaimed" lib/core/guard.c \
    'rules->ages->of[node].loss == LOSS_CLOCK' 'false' \
    $story:nodes_whose_clocks_all_seem_to_have_stepped_are_not_reclaimed
fault "guard: a reclaim passes a break's marker" lib/redis/scripts/exclusive.lua \
    'found ~= value and redis.pcall' "found ~= value and ARGV[a + 3] ~= '1' and redis.pcall" \
    $scripts
fault "guard: a yes from before the loss that its read finds is counted" lib/core/vote.c \
    'changed_ns > result->command->queued_ns' 'changed_ns > result->command->queued_ns + NEVER' \
    $simulation $story:a_yes_that_a_loss_follows_before_its_read_is_reclaimed_too
fault "guard: an adoption counts young nodes" lib/core/adopt.c \
    'votes = tally->yes & tally->old' 'votes = tally->yes' \
    $story:a_released_lock_that_a_snapshot_brought_back_is_not_adopted
successor=nodes/ages:an_adoption_does_not_outvote_a_successor_with_nodes_younger_than_a_day
fault "guard: an adoption outvotes a successor" lib/core/adopt.c \
    ' && rivals == 0' '' $successor
fault "guard: an adoption is won after its deadline" lib/core/adopt.c \
    'has_won && !tally->too_slow' 'has_won' \
    $story:an_adoption_does_not_win_after_a_pause_beyond_the_round
fault "guard: an adoption waits for a silent node until its deadline" lib/core/adopt.c \
    ' / 2, hearing_ends_ns(tally))' ' / 2, tally->deadline_ns)' \
    $story:an_adoption_waits_for_a_silent_node_for_half_a_round
fault "guard: an adoption yields to a key that is being undone" lib/core/adopt.c \
    '(tally->pending | rivals) != 0' 'tally->pending != 0' \
    $story:an_adoption_on_young_nodes_yields_only_to_a_key_that_stays
fault "guard: an adoption does not hear every node" lib/core/adopt.c \
    'now_ns < hearing_ends_ns(tally)' 'false' $successor
fault "guard: a release after a flush reports a loss" lib/core/release.c \
    'is_protected ? tally->excused : 0' 'is_protected ? 0 : 0' \
    $story:a_release_that_finds_the_nodes_flushed_succeeds_unless_a_rival_had_time

# ---- Fencing

fault "the token is not raised" lib/core/vote.c \
    'redlock__fence_begin(tally, now_ns)' \
    '(redlock__fence_begin(tally, now_ns), redlock__acquire_win(tally, now_ns))' \
    $simulation $story:a_token_stands_only_once_a_majority_has_it
fault "a raise confirms without our key" lib/redis/scripts/fence.lua \
    'return ours and largest' 'return largest' \
    $scripts nodes/fence:a_node_that_no_longer_holds_our_value_does_not_confirm
fault "a raise confirms with a counter above the token" lib/core/fence.c \
    '(uint64_t)result->numbers[0] == tally->token' 'true' \
    $story:a_counter_above_the_token_does_not_confirm
fault "a second raise takes another holder's token" lib/core/fence.c \
    ' + (tally->token != 0)' '' $story:a_token_is_above_a_counter_that_someone_else_has_raised
fault "a reply to an earlier raise is counted" lib/core/fence.c \
    '(uint64_t)result->command->number != tally->token' 'false' \
    $story:a_reply_to_an_earlier_raise_is_not_taken_for_the_latest
fault "the counter ignores the clock" lib/redis/scripts/fence.lua \
    'time[1] * 1000000 + time[2]' '0' \
    $scripts nodes/fence:tokens_rise_after_every_node_restarts_empty_or_from_an_old_snapshot
fault "a proposal that one node took is the token" lib/core/fence.c \
    'is_quorum(tally->rules, takers)' 'takers != 0' \
    $simulation
fault "a proposal below the counter is taken" lib/redis/scripts/fence.lua \
    'token >= counter and ' '' \
    $scripts
fault "a proposal ahead of the clock is taken" lib/redis/scripts/fence.lua \
    ' and token <= clock' '' \
    $scripts
fault "a proposal far behind the clock is taken" lib/redis/scripts/fence.lua \
    ' and token >= clock - ARGV[a + 5]' '' \
    $scripts
fault "a proposal may be a whole horizon behind" lib/core/guard.c \
    'min(horizon_ns(rules, 0), LEAST_HORIZON_NS) / 40' 'horizon_ns(rules, 0) * 40' \
    $simulation

# ---- Batches and the scheduler

fault "a command passes another on its own key" lib/redis/encode.c \
    '(passed_keys.is_empty || !has_any_key(&passed_keys, &command->target))' 'true' \
    $simulation async/batches:a_command_never_passes_another_on_its_own_key
fault "each command of a batch gets the first one's reply" lib/node/pipeline.c \
    'reply->element[index]' 'reply->element[index * 0]' \
    $simulation
fault "a batch fetches a key that two commands share" lib/redis/scripts/batch.lua \
    'if seen[key] then' 'if false then' \
    async/batches:of_two_releases_of_one_lock_in_a_batch_only_the_first_finds_it
fault "every write sends a check until one is answered" lib/engine/records.c \
    'entry->open_checks >= OPEN_CHECKS_MAX' 'false' \
    nodes/ages:writes_that_wait_for_a_check_do_not_each_send_one
fault "work is admitted by its count" lib/engine/send.c \
    '(unsigned)(keys + sent->command.size / BYTES_PER_COST)' 'keys > 0' \
    nodes/load:work_is_admitted_by_its_weight

# ---- Waiting

fault "the head of the queue waits for a call that was lost" lib/core/retry.c \
    'retry->attempted_ns + jittered(retry->backoff_ns, random)' 'now_ns + 1000 * SECOND' \
    $simulation $story:the_head_backs_off_from_a_lock_that_only_looks_free
fault "a waiter stays in the other nodes' queues" lib/engine/wait/queue.c \
    'line->joined |= others;' '' $simulation
fault "a waiter leaves no queue" lib/engine/wait/queue.c \
    '&command, line->joined);' '&command, 0);' $simulation
fault "a waiter that found no quorum never tries again" lib/engine/wait/waiting.c \
    'waiter->state = WAITER_NO_QUORUM;' 'waiter->state = WAITER_TRYING;' $simulation
fault "a waiter for a slot takes slot 0 from the one that it passes" lib/engine/wait/waiting.c \
    'standing = STANDING_PASSING;' 'standing = STANDING_HEAD;' \
    kinds/slots:a_waiter_that_passes_a_plain_one_leaves_it_slot_0
fault "lines with a name in common all join its queue" lib/engine/wait/queue.c \
    'may_queue && park(engine, line)' 'may_queue && park(engine, line) && false' \
    kinds/names:a_clients_waiters_with_a_name_in_common_have_one_place_in_its_queue
fault "a waiter is not told of a hold under its own id" lib/engine/lock/acquire.c \
    'redlock__waiting_note_held(engine, &hold->target, id);' '' \
    kinds/reentry:one_that_is_waiting_when_its_id_gets_a_hold_joins_or_is_refused_at_once

# ---- Requests and holds

fault "a failed acquire is not undone on a node that is down" lib/engine/lock/round.c \
    'deletes ? hold->queued_to : 0' '0' \
    $simulation
fault "a cancelled acquire is not undone" lib/core/vote.c \
    'is_acquire(tally) ? redlock__acquire_undo(tally) : NO_COMMAND' 'NO_COMMAND' $simulation
fault "a grant that nobody claims is kept" lib/engine/lock/acquire.c \
    'redlock__release_unheard(engine, acquire->hold, WORK_BLOCKING);' '' \
    $simulation
fault "a grant that has lapsed is delivered" lib/engine/lock/acquire.c \
    '} else if (!redlock__hold_check(engine, hold)) {' '} else if (false) {' $simulation
fault "closing leaves a waiter waiting" lib/engine/engine.c \
    'redlock__requests_cancel_all(engine);' \
    'if (engine->lines_by_keys.count > 0) {
         return;
     }
     redlock__requests_cancel_all(engine);' $simulation
fault "a break ignores silent nodes" lib/engine/inspect/break.c \
    '} else if (lock_break->silent != 0) {' '} else if (false) {' \
    nodes/inspect:break_is_no_quorum_unless_every_node_answers

# ---- Availability

fault "a split vote is taken for busy" lib/core/split.c \
    'return granted_nothing ||' 'return true ||' \
    $simulation nodes/split:of_simultaneous_single_attempts_exactly_one_wins
fault "a node that comes back is not repaired" lib/engine/engine.c \
    'may_lack_any ? ~(nodeset)0 : nodeset_of(event->node)' 'may_lack_any & 0' \
    nodes/load:a_node_that_comes_back_has_only_the_locks_repaired_that_it_may_lack
fault "a silent connection is not replaced in time" lib/engine/lock/renewal.c \
    'valid_until_ns - engine->now_ns < patience_ns' 'false' \
    $simulation nodes/repair:a_lock_outlives_a_firewall_that_forgets_its_connections
fault "a lock on a bare quorum is not repaired" lib/engine/lock/renewal.c \
    'wants_rounds(round->hold) &&' 'false &&' \
    nodes/repair:a_lock_on_a_bare_quorum_takes_the_last_node_once_that_is_free

# ---- Kinds of lock

fault "several names are set although one is taken" lib/redis/scripts/exclusive.lua \
    'if get(KEYS[i]) then' 'if i == k + 1 and get(KEYS[i]) then' \
    $scripts $chaos
fault "a token counts only the first name's counter" lib/redis/scripts/fence.lua \
    'counter_in(i + n, batch) + 1' 'counter_in(k + 1 + n, batch) + 1' \
    kinds/names:its_token_is_above_each_names_last_and_below_each_names_next
fault "a reader's release removes every reader" lib/redis/scripts/shared_remove.lua \
    'if left < 0 then' 'if true then' \
    $scripts $chaos kinds/shared:readers_overlap_and_never_with_a_writer
fault "a waiting writer bars nobody" lib/redis/scripts/shared_add.lua \
    "ARGV[a + 3] == '0'" 'false' \
    $scripts kinds/shared:a_waiting_writer_bars_new_readers_and_a_dead_one_for_under_a_second
fault "a contender that loses one slot tries no other" lib/engine/lock/attempt.c \
    'is_held && attempt->parameters->target.slots > 1' 'false' $simulation
fault "a winner calls nobody for the spare slots" lib/engine/wait/queue.c \
    'line->target.slots > 1 ? (unsigned)' 'false ? (unsigned)' \
    kinds/slots:a_winner_calls_a_waiter_for_each_slot_that_is_still_free
fault "every holder is told that it has slot 0" lib/api/handle.c \
    'lock->hold->target.slot : 0' '0 : 0' $chaos
fault "the first release ends a lock that was entered twice" lib/engine/lock/release.c \
    '--hold->handles == 0 &&' '--hold->handles < 2 &&' $chaos
fault "a lost hold is entered again" lib/engine/lock/acquire.c \
    '    if (!redlock__hold_check(engine, hold)) {
        end(' '    if (false) {
        end(' \
    kinds/reentry:entering_never_shortens_the_lease_and_a_loss_reaches_every_handle

# ---- Withdrawing a cooldown

withdrawing=nodes/cooldown:a_record_that_is_being_withdrawn_is_neither_obeyed_nor_copied
clearing=nodes/cooldown:clearing_takes_one_value_or_all_and_a_node_that_missed_it_brings_nothing_back
starting=cli/cooldown:only_a_command_that_has_started_uses_up_its_period

fault "an unclaimed grant's cooldown is not withdrawn" lib/engine/lock/cooldown.c \
    'hold->owes_withdrawal = true;' '' \
    nodes/cooldown:the_record_of_a_grant_that_nobody_claims_is_undone
fault "a claimed grant's cooldown is withdrawn" lib/engine/lock/hold.c \
    ' && move != MOVE_CLAIM' '' $starting
fault "a withdrawn cooldown is obeyed where it is left" lib/engine/lock/cooldown.c \
    'redlock__value_is_withdrawn(value, records[node].withdrawn)' 'false' $withdrawing $clearing
fault "a holder does not put its cooldown back" lib/engine/lock/round.c \
    'redlock__hold_restore_cooldown(engine, round->hold, command.nodes);' '' \
    nodes/cooldown:a_holder_puts_its_cooldown_back_with_its_key
fault "a release does not put its cooldown back" lib/engine/lock/release.c \
    'hold->release = NULL;
    redlock__hold_restore_cooldown(engine, hold, hold->lease.doubted);' 'hold->release = NULL;' \
    nodes/cooldown:thousands_of_holders_that_close_in_an_outage_all_put_their_cooldowns_back
fault "a detach does not put its cooldown back" lib/engine/lock/release.c \
    'engine->shares_holds = true;
    redlock__hold_restore_cooldown(engine, hold, hold->lease.doubted);' 'engine->shares_holds = true;' \
    nodes/cooldown:a_holder_that_ends_before_it_could_reclaim_still_puts_its_cooldown_back
fault "a cooldown that no node has is not withdrawn, and is put back" lib/engine/lock/cooldown.c \
    '.left_ms = UNSEEN_LEFT_MS' '.left_ms = 0' \
    nodes/cooldown:a_cooldown_that_is_cleared_while_the_nodes_lack_it_is_not_put_back
fault "a lost lock's cooldown is put back at its release" lib/engine/lock/hold.c \
    'hold->restores_cooldown = false;' '' \
    nodes/cooldown:a_lost_lock_puts_no_cooldown_back_when_it_is_released
fault "a cooldown that could not be put back at a loss is dropped" lib/engine/lock/hold.c \
    ') == owed;' ') <= owed;' \
    nodes/cooldown:a_lost_lock_puts_its_cooldown_back_at_once_or_else_at_its_release
fault "a withdrawn cooldown is shown as running" lib/engine/inspect/view.c \
    '!redlock__value_is_withdrawn(records[position].cooldown, records[i].withdrawn)' 'true' $clearing
fault "a withdrawn cooldown is brought back by a late copy" lib/redis/scripts/cooldown.lua \
    'if is_withdrawn(value, text(KEYS[i + n]))' 'if false' \
    nodes/cooldown:a_copy_that_comes_after_the_withdrawal_is_refused
fault "a successor's cooldown is withdrawn by a node" lib/redis/scripts/cooldown.lua \
    'text(KEYS[i]) == value' 'true' $withdrawing
fault "a successor's cooldown is withdrawn by a client" lib/engine/lock/cooldown.c \
    'strcmp(target->value, value) == 0' 'true' \
    $clearing cli/cooldown:a_failed_job_leaves_its_successors_cooldown_alone
fault "the cooldown of a command that cannot start is not withdrawn" tools/redlock/run/run.c \
    '(!has_run || ' '(' $starting
fault "a failed job's cooldown is withdrawn without --retry-failed" tools/redlock/run/run.c \
    'arguments->retry_failed && ' '' $starting

# ---- The scheduler

fault "a full window leaves no share" lib/engine/scheduler.c \
    'SHARE_MIN = 32' 'SHARE_MIN = 0' \
    nodes/load:blocked_callers_who_fill_the_window_cost_no_other_work_its_turn
fault "what nobody listens to is not bounded" lib/engine/send.c \
    'TOLD_MAX = 1024' 'TOLD_MAX = 1 << 20' \
    nodes/load:thousands_of_waiters_who_leave_at_once_do_not_flood_the_nodes
fault "a round may outlast the horizon" lib/core/guard.c \
    'ttl_ns / 2), redlock__guard_protects_until(rules, 0))' 'ttl_ns / 2), NEVER)' \
    $story:no_vote_outlasts_the_horizon_however_long_the_timeout
fault "a replica that takes writes votes" lib/redis/scripts/check_record.lua \
    "== 'slave'" "== 'nobody'" \
    nodes/unfit:a_connected_client_notices_that_a_node_has_become_a_replica_that_accepts_writes
fault "a refusal of the old password counts against the new" lib/engine/nodes.c \
    'status->plan_number == engine->nodes.plan_number' 'true' \
    nodes/reconfigure:a_late_refusal_of_the_old_password_fails_no_request

# ---- Watching and listing

fault "a view is one node's word" lib/engine/inspect/view.c \
    'backers >= view->quorum &&' 'backers >= 1 &&' $simulation
forgotten=nodes/watch:a_lock_that_the_nodes_forgot_is_not_shown_as_free
fault "young nodes show a lock as free" lib/engine/inspect/view.c \
    'lacking & ~redlock__guard_young(rules, 0, engine->now_ns)' 'lacking' $forgotten
fault "a watcher takes a flush for a release" lib/engine/inspect/watch.c \
    'watch->last.state != REDLOCK_KEY_FREE' 'false' $forgotten
fault "a watcher does not hear every node" lib/engine/inspect/view.c \
    ' || poll->listener.pending != 0' '' \
    nodes/watch:nodes_younger_than_a_day_do_not_outvote_a_key_that_is_far_away
fault "a watcher polls only once" lib/engine/inspect/watch.c \
    '    }
    pause_and_poll(engine, watch);
}

static void heard' '    }
}

static void heard' $simulation
fault "a list scans one node" lib/engine/inspect/list.c \
    'is_quorum(rules, outvoting)' 'outvoting != 0' $simulation
minority=nodes/trust:a_lock_that_most_nodes_forgot_is_listed_and_needs_force
fault "a list scans only young nodes" lib/engine/inspect/list.c \
    'is_quorum(rules, outvoting)' 'is_quorum(rules, outvoting | scan->scanned)' $minority
fault "a list does not check the records" lib/engine/inspect/list.c \
    '->all & ~scan->scanned & ~scan->failed);' '->all & 0);' \
    nodes/list:a_list_during_which_the_node_loses_data_is_not_called_complete
fault "a break believes young nodes" lib/engine/inspect/break.c \
    'if (lock_break->may_return)' 'if (false)' \
    nodes/ages:a_break_that_finds_no_key_on_young_nodes_claims_nothing
fault "a list forgets what it has shown" lib/engine/inspect/list.c \
    'strncmp(known, key, size) == 0' 'false' $simulation

# ---- Changing the node list

fault "a hold moves without a quorum of the new list" lib/engine/lock/renewal.c \
    'is_quorum(engine_rules(engine), tally->counted)' 'true' $simulation
fault "a node that is joining votes" lib/core/rules.h \
    'nodeset_count(nodes & rules->all)' 'nodeset_count(nodes)' $simulation
