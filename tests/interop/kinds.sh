#!/usr/bin/env bash
# kinds.sh THEIRS...: inside a sandbox, each kind of lock keeps another client out, and is kept out
# by it. share.sh says what THEIRS must do.
set -euo pipefail

redlock=(./redlock --set timeout=10s --set connect_timeout=10s)

fail() {
    echo "FAIL: $*" >&2
    exit 1
}

# With one slot, ours has slot 0, which is all that another client sees.
for kind in '--also other' '--shared' '--shared --also other' '--slots 1'; do
    read -ra flags <<<"$kind"
    answer=$("${redlock[@]}" run "${flags[@]}" kinds -- "$@" hold kinds </dev/null)
    [[ $answer == busy ]] || fail "they said \"$answer\" of a lock that is ours with $kind"

    coproc holder { "$@" hold kinds; }
    pid=$!
    input=${holder[1]}
    read -r answer <&"${holder[0]}"
    [[ $answer == held ]] || fail "they found the lock $answer after ours with $kind"
    "${redlock[@]}" run -n -E 0 "${flags[@]}" kinds false || fail "$kind was not kept out"
    # shellcheck disable=SC2016 # the command's shell expands it
    [[ $("${redlock[@]}" run -n --slots 2 kinds -c 'echo $REDLOCK_SLOT') == 1 ]] ||
        fail "their lock did not count as slot 0"
    exec {input}>&-
    wait "$pid" || fail "they could not release after our attempt with $kind"
    echo "ok: $kind keeps them out, and is kept out"
done
