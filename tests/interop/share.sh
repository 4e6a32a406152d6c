#!/bin/bash
# share.sh THEIRS...: inside a sandbox, shares one lock between libredlock and another client.
#
# THEIRS is a command that, like contender.c, takes the nodes from REDLOCK_NODES and knows two verbs:
#   hold NAME           makes one attempt; prints "busy", or prints "held" and releases at end of input
#   contend NAME FLAG   takes turns while the file FLAG exists, and prints "enter SIDE PID" and
#                       "leave SIDE PID" inside each
set -euo pipefail

their_command=("$@")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
contenders=()

ours() { tests/interop/contender "$@"; }
theirs() { "${their_command[@]}" "$@"; }

fail() {
    echo "FAIL: $*" >&2
    exit 1
}

# await WHAT COMMAND...
await() {
    local deadline=$((SECONDS + 60))
    until "${@:2}"; do
        ((SECONDS < deadline)) || fail "waited in vain for $1"
        sleep 0.1
    done
}

# keeps_out HOLDER OTHER
keeps_out() {
    local answer input
    coproc holder { "$1" hold shared; }
    local pid=$!
    input=${holder[1]}
    read -r answer <&"${holder[0]}"
    [[ $answer == held ]] || fail "$1 found a free lock $answer"
    answer=$("$2" hold shared </dev/null)
    [[ $answer == busy ]] || fail "$2 said \"$answer\" of a lock that is $1"
    exec {input}>&-
    wait "$pid" || fail "$1 could not release after the attempt of $2"
    answer=$("$2" hold shared </dev/null)
    [[ $answer == held ]] || fail "$2 found the lock $answer after $1 released it"
    echo "ok: a lock of $1 keeps $2 out until it is released"
}

begin_history() {
    : >"$work/history"
    : >"$work/flag"
}

# start COUNT SIDE NAME
start() {
    for _ in $(seq "$1"); do
        "$2" contend "$3" "$work/flag" >>"$work/history" &
        contenders+=($!)
    done
}

stop_all() {
    rm "$work/flag"
    for pid in "${contenders[@]}"; do
        wait "$pid" || fail "a contender failed"
    done
    contenders=()
}

has_overlap() {
    awk '$1 == "enter" && inside++ { found = 1 } $1 == "leave" { inside-- } END { exit !found }' \
        "$work/history"
}

# have_held COUNT SIDE: so many processes of that side have had a turn.
have_held() {
    (($(sort -u "$work/history" | grep -c "^enter $2") >= $1))
}

# changed_sides COUNT
changed_sides() {
    (($(cut -d' ' -f2 "$work/history" | uniq | wc -l) > $1))
}

has_queue() {
    local node
    for node in ${REDLOCK_NODES//,/ }; do
        [[ $(redis-cli -u "redis://$node" exists shared:redlock-queue) == 1 ]] && return
    done
    return 1
}

# take_turns OUR_COUNT THEIR_COUNT: ours never pause, and are in full swing when theirs arrive.
take_turns() {
    begin_history
    start "$1" ours shared
    await "each of ours to hold" have_held "$1" ours
    if (($1 > 1)); then
        await "our waiters to queue" has_queue
    fi
    start "$2" theirs shared
    await "each of theirs to hold" have_held "$2" theirs
    await "the lock to change sides 20 times" changed_sides 20
    stop_all
    if has_overlap; then
        fail "two holders at once"
    fi
    echo "ok: $1 of ours and $2 of theirs took $(grep -c '^enter ours' "$work/history") and" \
        "$(grep -c '^enter theirs' "$work/history") turns, none overlapping"
}

different_names_overlap() {
    begin_history
    start 1 ours one
    start 1 theirs another
    await "holders of different names to overlap" has_overlap
    stop_all
    echo "ok: the history does show an overlap where there is one"
}

keeps_out ours theirs
keeps_out theirs ours
"$(dirname "$0")/kinds.sh" "${their_command[@]}"
take_turns 1 2
take_turns 4 1
different_names_overlap
