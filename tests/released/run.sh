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

# The header of Lua that each release's Makefile makes.
scripts_of_first() {
    for script in scripts/*.lua; do
        echo "static const char lua_$(basename "$script" .lua)[] = $(sed -f scripts/embed.sed "$script");"
    done >scripts.h
}

scripts_of_second() {
    for script in redis/scripts/*.lua; do
        name=$(basename "$script" .lua)
        printf '#define LUA_%s \\\n%s\n\n' "${name^^}" "$(sed -f redis/scripts/embed.sed "$script")"
    done >redis/scripts.h
}

# build COMMIT SCRIPTS: without TLS, and without autotools, which would take five times as long. It
# is kept for the next run.
# shellcheck disable=SC2046 # lists of files and of flags
build() (
    [[ ! -x released/$1/contender ]] || exit 0
    mkdir -p "released/$1"
    git -C "$srcdir" archive "$1" | tar -x -C "released/$1"
    cd "released/$1"
    (cd lib && "$2")
    local cc=(cc -std=c11 -pthread -w -D_GNU_SOURCE -DPACKAGE_VERSION="\"$1\"" -Iinclude -Ilib)
    "${cc[@]}" -shared -fPIC $(find lib -name '*.c' ! -name tls.c) -Wl,-Bsymbolic \
        $(pkg-config --cflags --libs hiredis) -o libredlock.so
    "${cc[@]}" tools/redlock/*.c "$PWD/libredlock.so" $(pkg-config --cflags --libs jansson) -o redlock
    "${cc[@]}" tests/interop/contender.c "$PWD/libredlock.so" -o contender
)

build "$first" scripts_of_first
build "$second" scripts_of_second

sandbox=(./redlock-lab sandbox -N 3 --)
for release in "$first" "$second"; do
    old=$PWD/released/$release
    cc -std=c11 -Wall -Werror -I"$old/include" "$here/program.c" -L.libs -lredlock -o released/program
    LD_LIBRARY_PATH=.libs "${sandbox[@]}" released/program
    "${sandbox[@]}" "$here/turns.sh" "$old/redlock" "$PWD/redlock"
    "${sandbox[@]}" "$srcdir/tests/interop/kinds.sh" "$old/contender"
    ./redlock-lab bench --set timeout=5s --duration 100ms --repeats 1 \
        --baseline "$old/libredlock.so" single |
        grep 'libredlock-1 / baseline-1 = '
done
"${sandbox[@]}" "$here/kinds.sh" "$PWD/released/$second/redlock" "$PWD/redlock"
