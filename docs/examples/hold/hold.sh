#!/usr/bin/env bash
# Runs several commands under the lock "report", and stops them if it is lost: bash hold.sh STEPS
set -eum # a process group for each job, so that a signal to this script releases nothing early
steps=${1:-3}

work() {
    for ((step = 1; step <= steps; step++)); do
        echo "step $step with token $token"
        sleep 0.1
    done
}

# The lock lasts while descriptor 4 is open. The commands inherit it, so they are covered even if
# this script is killed.
coproc hold { exec redlock hold --fence report; }
holder=$! input=${hold[1]}
exec 3<&"${hold[0]}" 4>&"$input" {input}>&-
read -r acquired <&3
token=${acquired##*\"fence\":}
token=${token%%,*}

work &
worker=$!
{ grep -q '"event":"lost"' || true; kill -- "-$worker"; } <&3 4>&- &
watcher=$!
disown "$watcher"

status=0
wait "$worker" || status=$?
kill -- "-$watcher" 2>/dev/null || true
exec 4>&-
wait "$holder" || { echo "the lock is lost" >&2 && exit 1; }
exit "$status"
