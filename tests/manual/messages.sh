#!/usr/bin/env bash
# messages.sh: each message that docs/troubleshooting.md quotes is one that the code gives.
set -euo pipefail

source=$(realpath "${srcdir:?run this through make check}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The code's strings, with those that span lines joined; and the words that come from the system.
find "$source/lib" "$source/tools/redlock" -name '*.c' -exec cat {} + |
    tr '\n' '\r' | sed 's/"\r *"//g' | tr '\r' '\n' | grep -oE '"([^"\\]|\\.)*"' >"$work/said"
./redlock-lab sandbox -N 1 -- sh -c 'redlock-lab node kill 1; ! redlock run -n job true' &>>"$work/said"

# Prints the parts of the messages in a page's first columns that the code does not have.
unknown() {
    local part
    # shellcheck disable=SC2016 # Markdown's quotes
    grep '^| `' | cut -d'|' -f2 | grep -oE '`[^`]+`' | tr -d '`' | sed -E 's/ ?\.\.\. ?/\n/g' |
        while read -r part; do
            grep -qF -- "$part" "$work/said" || echo "no message has: $part"
        done
}

missing=$(unknown <"$source/docs/troubleshooting.md")
[[ -z $missing ]] || {
    echo "$missing"
    exit 1
}

# shellcheck disable=SC2016
[[ $(unknown <<<'| `it has no port`, `is young ... and sleepy` | `a remedy` |') == "no message has: and sleepy" ]]
