#!/usr/bin/env bash
# abi.sh: the library and its header keep every promise in promised.c, and make no other.
set -euo pipefail

srcdir=${srcdir:?run this through make check}
library=.libs/libredlock.so
[[ -f $library ]] || exit 77 # a static build
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Turns the object's v1_1__redlock_list into redlock_list@@REDLOCK_1.1.
promised_symbols() {
    nm --defined-only "$1" | sed -E 's/.* v([0-9_]+)__(.*)/\1 \2/' |
        awk '{ gsub("_", ".", $1); print $2 "@@REDLOCK_" $1 }'
}

# keeps_promises INCLUDE-DIRECTORY LIBRARY
keeps_promises() {
    cc -std=c11 -Werror -I"$1" -c "$srcdir/tests/packaging/promised.c" -o "$work/promised.o" &&
        diff -U0 --label promised --label exported \
            <(promised_symbols "$work/promised.o" | sort) \
            <(nm -D --defined-only "$2" | awk '$2 != "A" { print $3 }' | sort)
}

must_be_caught() {
    if keeps_promises "$2" "$3" &>/dev/null; then
        echo "this break was not caught: $1"
        exit 1
    fi
}

keeps_promises "$srcdir/include" "$library"
[[ $(readelf -d "$library") == *'[libredlock.so.0]'* ]]

# The check can fail: for a parameter, a result, an enum, a flag and a struct's layout...
for edit in 's/redlock_lock \*lock, int64_t ttl_ms/redlock_lock *lock, int ttl_ms/' \
    's/^uint64_t redlock_fence/uint32_t redlock_fence/' \
    's/^    REDLOCK_BUSY,/    REDLOCK_NEW, REDLOCK_BUSY,/' \
    's/REDLOCK_FENCE = 2/REDLOCK_FENCE = 4/' \
    's/^    size_t size;/    size_t size; int64_t added;/'; do
    sed "$edit" "$srcdir/include/redlock.h" >"$work/redlock.h"
    cc -fsyntax-only "$work/redlock.h"
    must_be_caught "$edit" "$work" "$library"
done

# ...and for a symbol that is no longer exported, which the same link with no edit does export.
relink() {
    sed "$1" "$srcdir/lib/libredlock.sym" >"$work/symbols"
    cc -shared -Wl,--whole-archive .libs/libinternal.a -Wl,--no-whole-archive \
        -Wl,--version-script="$work/symbols" -o "$work/relinked.so"
}
relink ''
keeps_promises "$srcdir/include" "$work/relinked.so"
relink '/redlock_extend;/d'
must_be_caught "redlock_extend is hidden" "$srcdir/include" "$work/relinked.so"
