#!/usr/bin/env bash
# install.sh TARBALL GIT-URL: installs from each, and uses the result as the manual does.
set -euo pipefail

tarball=$(realpath "${1:?give the tarball}")
url=${2:?give the git URL}
here=$(dirname "$(realpath "$0")")
project=$here/../..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CFLAGS=-O0 MAKEFLAGS
MAKEFLAGS=-sj$(nproc)

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

unpack() {
    mkdir source
    tar -xzf "$tarball" -C source --strip-components=1
}

# configure_without MODULES ARGUMENT...: MODULES is a pattern for those that pkg-config denies.
configure_without() {
    printf '#!/bin/sh\ncase "$*" in %s) exit 1 ;; esac\nexec pkg-config "$@"\n' "$1" >pkg-config-without
    chmod +x pkg-config-without
    (cd source && PKG_CONFIG=$work/pkg-config-without ./configure -q "${@:2}")
}

# refuses WORDS COMMAND...
refuses() {
    if "${@:2}" &>refusal || ! grep -q -e "$1" refusal; then
        fail "\"${*:2}\" did not fail with \"$1\""
    fi
}

# The source is removed first, so that nothing can be using it.
use() {
    rm -rf source
    PATH=$1/bin:$PATH PKG_CONFIG_PATH=$1/lib/pkgconfig LD_LIBRARY_PATH=$1/lib CMAKE_PREFIX_PATH=$1 \
        "$here/use.sh" "$project"
    for page in "$project"/docs/man/*; do
        [[ -s $1/share/man/man${page##*.}/${page##*/} ]] || fail "$page is not installed"
    done
    diff -r -x man -x development "$project/docs" "$1/share/doc/libredlock/docs" ||
        fail "the installed manual differs"
}

unpack
for module in hiredis:libhiredis-dev jansson:libjansson-dev openssl:libssl-dev; do
    refuses "install ${module#*:}" configure_without "*${module%:*}*"
done
configure_without '*check*' --prefix="$work/from-tarball"
refuses 'install check' make -C source check
make -C source install >/dev/null
use "$work/from-tarball"
echo "installed from the tarball, and used"

unpack
configure_without '*check* | *jansson*' --disable-tools --disable-shared --prefix="$work/alone"
refuses 'without --disable-tools' make -C source check
make -C source install >/dev/null
[[ ! -e alone/bin ]] || fail "--disable-tools installed a command"
rm -rf source
mv alone moved
mkdir report
"$here/code-block.sh" "$project/README.md" c 'int main' >report/report.c
"$here/code-block.sh" "$project/docs/installing.md" cmake >report/CMakeLists.txt
(cd report && cmake -DCMAKE_PREFIX_PATH="$work/moved" . && make) >/dev/null
from-tarball/bin/redlock-lab sandbox -- report/report
echo "installed the static library alone, moved it, and used it through CMake"

git clone -q "$url" source
"$here/code-block.sh" source/docs/installing.md sh 'make install' >commands
(cd source && HOME=$work sh -e ../commands) &>commands.log || fail "$(tail -n 40 commands.log)"
use "$work/.local"
echo "installed from a clone, and used"
