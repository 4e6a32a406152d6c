#!/bin/sh
# compare.sh SEED [FAULT...]: runs the three workers beside this file under each fault in turn.
# Run it in the build directory, after `make npm-packages`, with python3-redis installed. Each
# run's verdict is kept in compare/.
set -eu
seed=$1
shift
[ $# -gt 0 ] || set -- kill restart-empty restart-data freeze flush-scripts cut blackhole delay \
    reset outage kill-worker silence pause-worker
here=$(dirname "$0")
export NODE_PATH="$PWD/npm/node_modules"
mkdir -p compare

# chaos FAULT NAME FLAG... -- PROGRAM...
chaos() {
    fault=$1 log=compare/$seed-$1-$2.txt
    shift 2
    ./redlock-lab chaos --seed "$seed" --duration 15s --faults "$fault" --set max_ttl=1s "$@" \
        >"$log" 2>&1 || true
}

# Prints the rules that the run broke, or else its verdict.
result() {
    awk '$1 == "BROKEN" { broken = broken " " $2 } /^[A-Z]+:/ { verdict = $1 }
        END { sub(":", "", verdict); printf "%s%s", verdict, broken }' "compare/$seed-$1-$2.txt"
}

printf '%-14s %-18s %-18s %s\n' fault libredlock 'npm redlock' redis-py
for each; do
    chaos "$each" ours -- "$here/redlock-run.sh" --set max_ttl=1s &
    chaos "$each" npm -- node "$here/npm-redlock.js" &
    chaos "$each" py -N 1 -- /usr/bin/python3 "$here/redis-py.py" &
    wait
    printf '%-14s %-18s %-18s %s\n' "$each" "$(result "$each" ours)" "$(result "$each" npm)" \
        "$(result "$each" py)"
done
