#!/usr/bin/env bash
# use.sh SOURCE: uses the installed libredlock that the environment leads to, in each way that the
# README and the manual in the directory SOURCE show.
set -euo pipefail

source=$(realpath "${1:?give the source directory}")
libdir=$(pkg-config --variable=libdir redlock)
version=$(pkg-config --modversion redlock)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
    echo "use.sh: $*" >&2
    exit 1
}

# block PAGE LANGUAGE [TEXT]
block() { "$source/tests/packaging/code-block.sh" "$source/$1" "${@:2}"; }

runs_with_the_shared_library() {
    [[ $(ldd "$1" | awk '/libredlock/ { print $3 }') -ef $libdir/libredlock.so ]] ||
        fail "$1 does not use the installed library"
    redlock-lab sandbox -- "$1"
}

block README.md c 'int main' >report.c
block docs/installing.md sh 'cc report.c' | sh -e
runs_with_the_shared_library ./report

# glibc warns about getaddrinfo in every static program.
read -ra flags < <(pkg-config --static --cflags --libs redlock)
cc -Wall -Wextra -Werror -static report.c "${flags[@]}" -o static 2>link.log || fail "$(cat link.log)"
redlock-lab sandbox -- ./static

block docs/installing.md cmake >CMakeLists.txt
cmake -B cmake >/dev/null
cmake --build cmake >/dev/null
runs_with_the_shared_library cmake/report
sed -i 's/redlock [0-9.]* CONFIG/redlock 99 CONFIG/' CMakeLists.txt
[[ $(cmake -B cmake 2>&1) == *"version: $version"* ]] || fail "CMake did not refuse $version for 99"

block docs/installing.md sh redlock.cdef | sh -e
[[ $(block docs/installing.md python cffi | /usr/bin/python3) == "$version" ]] ||
    fail "cffi did not give the version"

read -ra flags < <(pkg-config --cflags --libs redlock)
program='#include <redlock.h>
#include <stdio.h>
int main(void) { return puts(redlock_version()) < 0; }'
for compiler in 'cc -x c -std=c99' 'c++ -x c++ -std=c++11'; do
    $compiler -Wall -Wextra -Werror -pedantic-errors - "${flags[@]}" -o version <<<"$program"
    [[ $(./version) == "$version" ]] || fail "$compiler: wrong version"
done

block docs/cpp.md cpp 'writing the report' >report.cpp
c++ -std=c++17 report.cpp "${flags[@]}" -o report++
runs_with_the_shared_library ./report++

[[ $(redlock-lab sandbox -- redlock run job printenv REDLOCK_NAME) == job ]] ||
    fail "redlock run did not run its command"
