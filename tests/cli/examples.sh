#!/usr/bin/env bash
# examples.sh KIND...: checks the files under docs/examples with the tools that will read them.
#
#   prometheus   needs promtool, redlock and redlock-lab in PATH
#   systemd      needs systemd-analyze and redlock
#   compose      needs docker-compose
#   kubernetes   needs kube-apiserver, etcd, kubectl, openssl and python3
set -euo pipefail

source=$(realpath "$(dirname "$0")/../..")
examples=$source/docs/examples
work=$(mktemp -d)
trap 'jobs -p | xargs -r kill -KILL; wait 2>/dev/null; rm -rf "$work"' EXIT
cd "$work"

fail() {
    echo "examples: $*" >&2
    exit 1
}

check_prometheus() {
    local rules=$examples/prometheus/alerts.yml metric
    redlock-lab sandbox -N 3 -- sh -ec 'redlock-lab node kill 1 >&2; redlock doctor --prometheus' >samples
    promtool check metrics <samples
    promtool check rules "$rules"
    promtool test rules "$source/tests/cli/alerts.yml"
    grep -oE 'redlock_[a-z_]+' "$rules" | while read -r metric; do
        grep -q "^${metric}[ {]" samples || fail "doctor has no metric $metric"
    done
}

# systemd looks for a program only in the system's directories, and merely warns of most mistakes.
check_systemd() {
    cp "$examples"/systemd/* .
    sed -i "s|^ExecStart=redlock|ExecStart=$(command -v redlock)|" ./*.service
    systemd-analyze verify ./*.service ./*.timer >complaints 2>&1 || fail "$(<complaints)"
    ! grep -E 'scheduler|redlock' complaints || fail "systemd has complaints"
}

check_compose() {
    [[ $(docker-compose -f "$examples/compose/compose.yaml" config --services | wc -l) == 3 ]]
}

free_port() {
    python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# An API server of our own validates the manifests. No pod is started.
check_kubernetes() {
    local store peer port token deadline=$((SECONDS + 120))
    store=http://127.0.0.1:$(free_port) peer=http://127.0.0.1:$(free_port) port=$(free_port)
    token=$(openssl rand -hex 16)
    echo "$token,test,test,system:masters" >tokens.csv
    openssl genrsa -out accounts.key 2048
    etcd --data-dir etcd --listen-client-urls "$store" --advertise-client-urls "$store" \
        --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" \
        --initial-cluster "default=$peer" >etcd.log 2>&1 &
    kube-apiserver --etcd-servers "$store" --bind-address 127.0.0.1 --secure-port "$port" \
        --advertise-address 127.0.0.1 --endpoint-reconciler-type none --cert-dir certificates \
        --token-auth-file tokens.csv --authorization-mode RBAC \
        --service-cluster-ip-range 10.0.0.0/24 --service-account-issuer test \
        --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
        >server.log 2>&1 &
    local client=(kubectl --kubeconfig /dev/null --cache-dir cache --token "$token"
        --server "https://127.0.0.1:$port" --certificate-authority certificates/apiserver.crt)
    until "${client[@]}" get namespace default >/dev/null 2>&1; do
        ((SECONDS < deadline)) || fail "the API server did not start: $(tail -n 5 server.log)"
        sleep 0.5
    done
    "${client[@]}" create --validate=strict --warnings-as-errors -f "$examples/kubernetes"
}

(($# > 0)) || fail "name what to check: prometheus, systemd, compose or kubernetes"
for kind; do
    "check_$kind"
    echo "$kind: passed"
done
