#!/usr/bin/env bash
# run.sh: compiles wrapper.cpp and the examples in docs/cpp.md without a warning, and runs them.
set -euo pipefail

srcdir=${srcdir:?run this through make check}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# compile NAME SOURCE: with the library's own flags, which may name a sanitizer.
compile() {
    # shellcheck disable=SC2086 # lists of flags
    ./libtool --quiet --tag=CC --mode=link ${CXX:-c++} $CFLAGS -O0 -std=c++17 -pthread -Werror -Wall \
        -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -I"$srcdir/include" "${@:2}" \
        libredlock.la $CHECK_FLAGS -no-install -o "$work/$1"
}

if ! command -v "${CXX:-c++}" >/dev/null; then
    echo "missing: a C++ compiler"
    exit 77
fi

# glibc_of COMPILER...: prints the version of glibc that it builds for, or nothing for another library.
glibc_of() {
    "$@" -dM -E -x c -include stdlib.h /dev/null | sed -n 's/^#define __GLIBC_MINOR__ //p'
}

# shellcheck disable=SC2086 # a compiler may come with flags
if [[ $(glibc_of ${CXX:-c++}) != "$(glibc_of $CC)" ]]; then
    echo "missing: a C++ compiler for the C library that this build uses"
    exit 77
fi

compile wrapper "$srcdir/tests/cpp/wrapper.cpp"
./redlock-lab sandbox -N 3 -- "$work/wrapper"

for example in 'writing the report' 'writing with token' 'stepping down'; do
    "$srcdir/tests/packaging/code-block.sh" "$srcdir/docs/cpp.md" cpp "$example" >"$work/example.cpp"
    compile example "$work/example.cpp"
    ./redlock-lab sandbox -N 3 -- "$work/example" | grep "$example"
done
