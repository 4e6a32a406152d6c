#!/bin/sh
# The benchmark runs the npm package redlock, and compares us with it.
set -eu
[ -d npm/node_modules ] ||
    exec "$(dirname "$0")/../interop/missing.sh" "the npm packages: run 'make npm-packages'"
report=$(./redlock-lab bench --npm npm --duration 50ms --repeats 1 --set timeout=5s single)
echo "$report"
echo "$report" | grep -Eq '^  npm-1 +[1-9]'
echo "$report" | grep -q '^  cycles/s of libredlock-1 / npm-1 = '
