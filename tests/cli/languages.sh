#!/usr/bin/env bash
# languages.sh: the examples of `redlock hold` take the token, release, and stop at a loss.
#
# It needs node, go and a JDK, and runs as: redlock-lab sandbox -N 3 -- languages.sh
# with redlock in PATH.
set -euo pipefail

examples=$(realpath "$(dirname "$0")/../../docs/examples/hold")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
    echo "$language: $*" >&2
    exit 1
}

# Waits for a command to succeed, for less than the ttl of 10 s.
await() {
    local deadline=$((SECONDS + 8))
    until "$@" >/dev/null; do
        ((SECONDS < deadline)) || fail "waited in vain for: $*"
        sleep 0.05
    done
}

is_free() {
    local status=0
    redlock status report || status=$?
    ((status == 1))
}

try() {
    language=$1
    shift
    local before token status=0
    before=$(redlock run --fence report printenv REDLOCK_FENCE)
    "$@" 2 >out || fail "it failed"
    token=$(sed -n 's/^step 2 with token //p' out)
    ((token > before)) || fail "its token is \"$token\", after $before"
    await is_free

    : >out
    "$@" 200 >out 2>err &
    await grep -q 'step 1 ' out
    redlock release --force report 2>/dev/null
    wait $! || status=$?
    ((status == 1)) || fail "it exited with $status after a loss"
    grep -q 'the lock is lost' err || fail "it did not tell of the loss"
    ! grep -q 'step 200 ' out || fail "it worked on after the loss"

    : >out
    "$@" 20 >out 2>err &
    await grep -q 'step 1 ' out
    kill -KILL $!
    wait $! 2>/dev/null || true
    await is_free

    ! REDLOCK_NODES=$work/no.sock REDLOCK_CONFIG=$work/missing "$@" 2 >out 2>err ||
        fail "it succeeded without a lock"
    [[ ! -s out ]] || fail "it worked without a lock"
    echo "$language: passed"
}

go vet "$examples/hold.go"
[[ -z $(gofmt -l "$examples/hold.go") ]]
go build -o hold-go "$examples/hold.go"
javac -Xlint:all -Werror -d . "$examples/Hold.java"

try shell bash "$examples/hold.sh"
# A signal to the script's whole group leaves its commands running, and so must leave their lock.
: >out
setsid bash "$examples/hold.sh" 10 >out &
await grep -q 'step 1 ' out
kill -- "-$!"
redlock run report grep -q 'step 10 ' out || fail "the next holder ran beside its commands"

try Node node "$examples/hold.js"
try Go ./hold-go
try Java java -cp . Hold
