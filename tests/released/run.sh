#!/usr/bin/env bash
# run.sh: builds each release from git, and holds today's library and command to its promises.
set -euo pipefail

first=e29349c  # 1.0
second=679f754 # 1.1
srcdir=${srcdir:?run this through make check}
here=$(dirname "$(realpath "$0")")

for release in "$first" "$second"; do
    if [[ $(git -C "$srcdir" rev-parse --show-prefix 2>&1) != '' ]] ||
        ! git -C "$srcdir" cat-file -e "$release^{commit}" 2>/dev/null; then
        echo "missing: the git history, with commit $release"
        exit 77
    fi
done
if ! $CC -E -x c - >/dev/null 2>&1 <<<$'#include <stdlib.h>\n#if !__GLIBC_PREREQ(2, 34)\n#error\n#endif'; then
    echo "missing: glibc 2.34 or later, which the first release needs"
    exit 77
fi
# A program that is not built with a sanitizer cannot load a library that is.
[[ -f .libs/libredlock.so && $CFLAGS != *-fsanitize* ]] || exit 77

# build COMMIT SCRIPTS-HEADER: it is kept for the next run, and leaves out all that does not
# concern the nodes.
build() {
    local old=$PWD/released/$1
    [[ ! -x $old/tests/interop/contender ]] || return 0
    rm -rf "$old"
    mkdir -p "$old"
    git -C "$srcdir" archive "$1" | tar -x -C "$old"
    (cd "$old" && unset MAKEFLAGS MAKELEVEL && autoreconf -i &&
        ./configure --without-tls --disable-static --disable-dependency-tracking CFLAGS=-O0 &&
        make "$2" && make -j"$(nproc)" redlock tests/interop/contender) >"$old.log" 2>&1 || {
        tail -n 40 "$old.log"
        return 1
    }
}

build "$first" lib/scripts.h &
build "$second" lib/redis/scripts.h
wait $!

sandbox=(./redlock-lab sandbox -N 3 --)
for release in "$first" "$second"; do
    old=$PWD/released/$release
    cc -std=c11 -Wall -Werror -I"$old/include" "$here/program.c" -L.libs -lredlock -o released/program
    LD_LIBRARY_PATH=.libs "${sandbox[@]}" released/program
    "${sandbox[@]}" "$here/turns.sh" "$old/redlock" "$PWD/redlock"
    "${sandbox[@]}" "$srcdir/tests/interop/kinds.sh" "$old/tests/interop/contender"
    ./redlock-lab bench --ttl 1s --duration 100ms --repeats 1 --baseline "$old/.libs/libredlock.so" single |
        grep 'libredlock-1 / baseline-1 = '
done
"${sandbox[@]}" "$here/kinds.sh" "$PWD/released/$second/redlock" "$PWD/redlock"
