#!/bin/bash
# homemade.sh MISTAKE: a worker for redlock-lab chaos with a Redlock of its own, and one mistake.
#   none           the published algorithm, asking the nodes in turn
#   setnx-expire   sets the key and its expiry in two commands
#   blind-del      deletes the key without comparing its value
#   one-node       uses only the first node
mistake=$1
ttl=$REDLOCK_LAB_TTL_MS
IFS=, read -ra nodes <<<"$REDLOCK_NODES"
[[ $mistake != one-node ]] || nodes=("${nodes[0]}")

now_ms() { now=$((${EPOCHREALTIME//[!0-9]/} / 1000)); }

# ask NODE COMMAND: sets `reply`, and succeeds if that is OK or 1.
ask() {
    reply=
    { echo "$2" >&3 && read -r -t 0.2 reply <&3; } 3<>"/dev/tcp/${1/://}"
    [[ $reply == +OK* || $reply == :1* ]]
}

take() {
    if [[ $mistake == setnx-expire ]]; then
        ask "$1" "SETNX job $hold" && ask "$1" "PEXPIRE job $ttl"
    else
        ask "$1" "SET job $hold NX PX $ttl"
    fi
}

give_up() {
    if [[ $mistake == blind-del ]]; then
        ask "$1" "DEL job"
    else
        ask "$1" "EVAL \"return redis.call('get', KEYS[1]) == ARGV[1] and redis.call('del', KEYS[1])\" 1 job $hold"
    fi
}

while :; do
    read -r hold </proc/sys/kernel/random/uuid
    now_ms
    done_by=$((now + ttl * 2 / 5))
    votes=0
    for node in "${nodes[@]}"; do
        take "$node" && votes=$((votes + 1))
        # Whoever meets a rival's key backs off, so that a holder has every node. A bare majority
        # would not outlast one node's restart, even without a mistake.
        [[ $reply != '$-1'* && $reply != :0* ]] || break
    done
    while ((2 * votes > ${#nodes[@]})) && now_ms && ((now < done_by)); do
        echo "$hold" >>"$REDLOCK_LAB_EVENTS"
        sleep 0.02
    done
    for node in "${nodes[@]}"; do
        give_up "$node"
    done
    sleep "0.0$((RANDOM % 7 + 3))"
done
