#!/usr/bin/env bash
# kvrocks.sh SERVER BUILD-DIRECTORY: locks and the restart guard on a real Kvrocks, whose SET NX
# overwrites a key of another type, and whose INFO has no run_id.
set -euo pipefail

server=${1:?the path of kvrocks}
work=$(mktemp -d)
socket=$work/socket
redlock=("${2:?the build directory}/redlock" --nodes "$socket" --set timeout=2s)
pid=

fail() {
    echo "FAIL: $*" >&2
    exit 1
}

node() { redis-cli -s "$socket" "$@"; }

# await WHAT COMMAND...
await() {
    local deadline=$((SECONDS + 20))
    until "${@:2}" &>/dev/null; do
        ((SECONDS < deadline)) || fail "waited in vain for $1"
        sleep 0.05
    done
}

stop() {
    [[ -z $pid ]] || { kill "$pid" && wait "$pid"; } || true
    pid=
}
trap 'stop; rm -rf "$work"' EXIT

# With a socket and no address to bind, it opens no TCP port.
start() {
    "$server" --unixsocket "$socket" --dir "$work/data" --log-dir stdout >>"$work/log" 2>&1 &
    pid=$!
    await "the server" node ping
}

# refused STATUS WORDS ACQUIRE-FLAG...
refused() {
    local status=0 said
    said=$("${redlock[@]}" acquire -w 0 "${@:3}" 2>&1) || status=$?
    [[ $status == "$1" && $said == *"$2"* ]] || fail "acquire ${*:3}: status $status: $said"
}

has_key() { [[ $(node exists "$1") == 1 ]]; }
is_up_for() { (($(node info server | tr -d '\r' | sed -n 's/^uptime_in_seconds://p') >= $1)); }

start
refused 69 'is young (start' job
"${redlock[@]}" trust
echo "ok: a new node votes once it is trusted"

reader=$("${redlock[@]}" acquire -w 0 --ttl 10m --shared job)
for kind in '' --fence '--also other' '--fence --also other' '--slots 1'; do
    read -ra flags <<<"$kind"
    refused 75 '' "${flags[@]}" job
    [[ -n $(node zscore job "$reader") && $(node type job) == zset ]] ||
        fail "a writer ($kind) removed the reader"
done
"${redlock[@]}" release --shared job "$reader"
"${redlock[@]}" run -w 0 job true
echo "ok: no writer is granted over a reader"

# Without a run_id, a restart shows as a start that is over 2 s later.
await "the server to age" is_up_for 4
stop
start
has_key :redlock-node || fail "the record did not outlive the restart"
refused 69 'is young (start' job
"${redlock[@]}" trust
echo "ok: a restart makes the node young"

"${redlock[@]}" run -w 0 --ttl 1m job sh -c "until [ -e '$work/done' ]; do sleep 0.05; done" &
holder=$!
await "the grant" has_key job
node flushall >/dev/null
refused 69 'is young (flush' job
await "the holder to reclaim the node" has_key job
touch "$work/done"
wait "$holder" || fail "the holder did not keep its lock"
echo "ok: a flush makes the node young, and the holder reclaims it"
