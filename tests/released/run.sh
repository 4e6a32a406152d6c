#!/usr/bin/env bash
# run.sh: builds the first release from git, and holds today's library and command to its promises.
set -euo pipefail

release=e29349c
srcdir=${srcdir:?run this through make check}
here=$(dirname "$(realpath "$0")")

if [[ $(git -C "$srcdir" rev-parse --show-prefix 2>&1) != '' ]] ||
    ! git -C "$srcdir" cat-file -e "$release^{commit}" 2>/dev/null; then
    echo "missing: the git history, with commit $release"
    exit 77
fi
if ! $CC -E -x c - >/dev/null 2>&1 <<<$'#include <stdlib.h>\n#if !__GLIBC_PREREQ(2, 34)\n#error\n#endif'; then
    echo "missing: glibc 2.34 or later, which the first release needs"
    exit 77
fi
# A program that is not built with a sanitizer cannot load a library that is.
[[ -f .libs/libredlock.so && $CFLAGS != *-fsanitize* ]] || exit 77

# The build is kept for the next run. It leaves out all that does not concern the nodes.
old=$PWD/released/$release
if [[ ! -x $old/tests/interop/contender ]]; then
    rm -rf "$old"
    mkdir -p "$old"
    git -C "$srcdir" archive "$release" | tar -x -C "$old"
    (cd "$old" && unset MAKEFLAGS MAKELEVEL && autoreconf -i &&
        ./configure --without-tls --disable-static CFLAGS=-O0 &&
        make lib/scripts.h && make -j"$(nproc)" redlock tests/interop/contender) \
        >"$old.log" 2>&1 || {
        tail -n 40 "$old.log"
        exit 1
    }
fi

cc -std=c11 -Wall -Werror -I"$old/include" "$here/program.c" -L.libs -lredlock -o released/program
LD_LIBRARY_PATH=.libs ./redlock-lab sandbox -N 3 -- released/program
./redlock-lab sandbox -N 3 -- "$here/turns.sh" "$old/redlock" "$PWD/redlock"
./redlock-lab sandbox -N 3 -- "$srcdir/tests/interop/kinds.sh" "$old/tests/interop/contender"
./redlock-lab bench --ttl 1s --duration 100ms --repeats 1 --baseline "$old/.libs/libredlock.so" single |
    grep 'libredlock-1 / baseline-1 = '
