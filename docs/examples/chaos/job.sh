#!/bin/sh
# The work of one hold, as redlock-lab chaos wants to hear of it: a line for each step, with a word
# that no other hold has, and the fencing token if there is one. It takes no lock itself.
read -r hold </proc/sys/kernel/random/uuid
for _ in 1 2 3 4 5; do
    echo "$hold ${REDLOCK_FENCE:-}" >>"$REDLOCK_LAB_EVENTS"
    sleep 0.04
done
