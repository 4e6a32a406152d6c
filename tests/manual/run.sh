#!/usr/bin/env bash
# run.sh: runs every code block of the README and the manual, or names the test that does.
set -euo pipefail

source=$(realpath "${srcdir:?run this through make check}")
build=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export PATH=$build:$PATH

# Prints the test that has a block in its care, if another has.
owner_of() {
    case $1:$2:$3 in
    *:text:*) echo "nobody: it is no code" ;;
    README.md:sh:tools/quickstart*) echo .ci/run ;;
    README.md:python:* | python.md:python:*) echo bindings/python/tests/test_manual.py ;;
    recipes.md:python:* | recipes.md:sql:*) echo bindings/python/tests/test_recipes.py ;;
    python.md:sh:*) echo tests/packaging/python.sh ;;
    cpp.md:cpp:*) echo tests/cpp/run.sh ;;
    installing.md:*) echo "the stages dist and debian of .ci/run" ;;
    operating.md:redis:* | operating.md:sh:*) echo "tests/cli/recipes.c and tests/servers/access.c" ;;
    recipes.md:crontab:* | recipes.md:sh:* | monitoring.md:sh:*) echo tests/cli/recipes.c ;;
    chaos.md:sh:*compare.sh*) echo "the stage comparison of .ci/run" ;;
    your-program.md:sh:'#!/bin/sh'*) echo "the blocks after it, which run it" ;;
    esac
}

# The programs that the examples stand for.
make_stand_ins() {
    local name
    for name in backup export migrate transfer write-report; do
        # shellcheck disable=SC2016 # the stand-in expands it
        printf '#!/bin/sh\necho "$0 ran under $REDLOCK_NAME"\n' >"$name"
    done
    "$source/tests/packaging/code-block.sh" "$source/docs/your-program.md" sh '#!/bin/sh' >job.sh
    cp "$source/docs/examples/chaos/redlock-run.sh" my-worker
    chmod +x ./*
}

# A block without `main` is the body of one, with a client open.
run_c() {
    if grep -q 'int main' "$1"; then
        cp "$1" example.c
    else
        cat >example.c <<END
#include <redlock.h>
#include <stdio.h>
#include <stdlib.h>
int main(void)
{
    redlock_client *client = NULL;
    redlock_open(getenv("REDLOCK_NODES"), NULL, &client);
$(<"$1")
    redlock_close(client);
}
END
    fi
    # shellcheck disable=SC2086 # a list of flags, which may name a sanitizer
    "$build/libtool" --quiet --tag=CC --mode=link $CC $CFLAGS -std=c11 -Wall -Wextra -Werror \
        -I"$source/include" example.c "$build/libredlock.la" -no-install -o example &&
        redlock-lab sandbox -N 3 -- ./example
}

# Chaos runs take minutes as they are written, so only their flags and schedules are tried here.
# The reader's own server is the sandbox's first node.
run_sh() {
    # shellcheck disable=SC2016 # the block expands it
    sed -i 's/redlock-lab chaos/& --dry-run/; s/localhost:6379/${REDLOCK_NODES%%,*}/' "$1"
    redlock-lab sandbox -N 3 -- sh -e "$1"
}

# run_block LANGUAGE FILE
run_block() {
    case $1 in
    c) run_c "$2" ;;
    sh) run_sh "$2" ;;
    *) echo "no test runs a block of \"$1\"" && false ;;
    esac
}

cd "$work"
make_stand_ins
status=0
for page in "$source"/*.md "$source"/docs/*.md "$source"/docs/development/*.md; do
    rm -f block.*
    awk '/^```/ { file = file ? "" : sprintf("block.%03d.%s", NR, substr($0, 4)); next }
        file { print > file }' "$page"
    for block in block.*; do
        [[ -f $block ]] || continue
        language=${block##*.}
        owner=$(owner_of "${page##*/}" "$language" "$(<"$block")")
        if [[ -n $owner ]]; then
            echo "${page##*/}, $block: left to $owner"
        elif run_block "$language" "$block" >output && [[ -s output ]]; then
            echo "${page##*/}, $block: $(head -n 1 output)"
        else
            echo "${page##*/}, $block: FAILED, or printed nothing"
            cat "$block" output
            status=1
        fi
    done
done
exit "$status"
