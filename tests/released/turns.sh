#!/usr/bin/env bash
# turns.sh OLD NEW: inside a sandbox, two releases of the command share one name.
set -euo pipefail

old=("$1" --set timeout=10s --set connect_timeout=10s)
new=("$2" --set timeout=10s --set connect_timeout=10s)
cd "$(mktemp -d)"
trap 'rm -rf "$PWD"' EXIT

fail() {
    echo "FAIL: $*" >&2
    exit 1
}

take_turns() {
    for _ in {1..10}; do
        # shellcheck disable=SC2016 # the command's shell expands it
        "$@" run --ttl 1m --fence job -c \
            'mkdir inside && echo $REDLOCK_FENCE >>tokens && sleep 0.01 && rmdir inside' || return
    done
}

take_turns "${old[@]}" &
take_turns "${new[@]}" || fail "a turn of the new command failed"
wait $! || fail "a turn of the old command failed"
[[ $(wc -l <tokens) == 20 ]] || fail "a turn is missing"
sort -c -n -u tokens || fail "a token did not rise"
echo "ok: old and new took 20 turns, with rising tokens"

# hands_over FROM TO, as names of arrays
hands_over() {
    local -n from=$1 to=$2
    local value
    value=$("${from[@]}" acquire --ttl 1m job)
    "${to[@]}" extend --ttl 2m job "$value"
    "${to[@]}" release job "$value"

    # The holder must see the other's marker on the one node that lacks its key, and not refill.
    value=$("${from[@]}" acquire --ttl 1m job)
    "${to[@]}" release --nodes "${REDLOCK_NODES%%,*}" --force job
    "${from[@]}" extend --ttl 2m job "$value" 2>/dev/null || true
    [[ $(redis-cli -u "redis://${REDLOCK_NODES%%,*}" exists job) == 0 ]] ||
        fail "$1 refilled a key that $2 had broken"
    "${to[@]}" release --force job
    echo "ok: $2 extends, releases and breaks a lock of $1"
}

hands_over old new
hands_over new old

node=redis://${REDLOCK_NODES%%,*}
record=$(redis-cli -u "$node" get :redlock-node)
[[ -n $record ]] || fail "the node has no record"
"${old[@]}" doctor job >/dev/null || fail "the old doctor finds fault with nodes that have records"
"${old[@]}" run -n job true
[[ $(redis-cli -u "$node" get :redlock-node) == "$record" ]] || fail "the old command changed a record"
echo "ok: the old command ignores the record"

# Ahead of every clock, so only the counter can give the next token.
for node in ${REDLOCK_NODES//,/ }; do
    redis-cli -u "redis://$node" set counted:redlock-fence 4000000000000000 >/dev/null
done
"${old[@]}" run --fence counted true
[[ $("${new[@]}" run --fence counted printenv REDLOCK_FENCE) == 4000000000000002 ]] ||
    fail "the new command did not go on from the old one's counter"
echo "ok: the counter is read to its last digit"
