#!/usr/bin/env bash
# version.sh: every file that states the version states the one in configure.ac.
set -euo pipefail

srcdir=${srcdir:?run this through make check}
version=$(sed -n 's/^Version: //p' redlock.pc)

# agrees FILE ITS-VERSION
agrees() {
    [[ $2 == "$version" ]] && return
    echo "$1 has the version \"$2\", but configure.ac has $version"
    exit 1
}

agrees redlock.h "$(cc -E -P -include "$srcdir/include/redlock.h" - \
    <<<'REDLOCK_VERSION_MAJOR REDLOCK_VERSION_MINOR REDLOCK_VERSION_PATCH' | tail -n 1 | tr ' ' .)"
agrees debian/changelog "$(sed -n '1s/.*(\(.*\)).*/\1/p' "$srcdir/debian/changelog")"
