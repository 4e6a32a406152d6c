#!/usr/bin/env bash
# kinds.sh OLD NEW: inside a sandbox, two releases of the command read each other's readers, slots,
# locks on several names and cooldowns.
set -euo pipefail

patient=(--set timeout=10s --set connect_timeout=10s)
# shellcheck disable=SC2034 # used by name
old=("$1" "${patient[@]}") new=("$2" "${patient[@]}")

fail() {
    echo "FAIL: $*" >&2
    exit 1
}

is_busy() {
    local status=0
    "$@" >/dev/null 2>&1 || status=$?
    ((status == 75)) || fail "status $status, not 75: $*"
}

# reads FROM TO, as names of arrays
reads() {
    local -n from=$1 to=$2
    local name=$1 first second

    first=$("${from[@]}" acquire --ttl 1m --shared "$name")
    is_busy "${to[@]}" acquire -n "$name"
    second=$("${to[@]}" acquire -n --ttl 1m --shared "$name")
    "${to[@]}" extend --ttl 2m --shared "$name" "$first"
    "${to[@]}" release --shared "$name" "$first"
    is_busy "${from[@]}" acquire -n "$name"
    "${from[@]}" release --shared "$name" "$second"

    first=$("${from[@]}" acquire --ttl 1m --also other "$name")
    is_busy "${to[@]}" acquire -n other
    is_busy "${to[@]}" acquire -n --shared "$name"
    "${to[@]}" release --also other "$name" "$first"

    "${from[@]}" run --slots 2 "$name" -- "${to[@]}" run -n --slots 2 "$name" -- \
        "${from[@]}" run -n -E 0 --slots 2 "$name" false || fail "two slots did not admit two"

    "${from[@]}" run --cooldown 1h "$name" true
    is_busy "${to[@]}" run --cooldown 1h "$name" true
    echo "ok: $2 reads the readers, names, slots and cooldown of $1"
}

reads old new
reads new old

"${new[@]}" release --cooldown old
"${old[@]}" run -n --cooldown 1h old true || fail "the old command obeys a cooldown that was cleared"
is_busy "${new[@]}" run -n --cooldown 1h old true
"${new[@]}" run --cooldown 1h --retry-failed failed false || true
"${old[@]}" run -n --cooldown 1h failed true || fail "the old command obeys a withdrawn cooldown"
is_busy "${new[@]}" run -n --cooldown 1h failed true
echo "ok: the old command runs once a cooldown has been ended, and its own then counts"

"${new[@]}" acquire --ttl 1m broken >/dev/null
"${new[@]}" release --force broken
"${new[@]}" acquire --ttl 1m held >/dev/null
listed=$("${old[@]}" list --json)
[[ $listed == *'"held"'* && $listed != *:redlock-* ]] || fail "the old command lists: $listed"
echo "ok: the old command lists a lock, and none of the keys beside it"
