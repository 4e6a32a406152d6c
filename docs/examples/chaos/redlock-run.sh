#!/bin/sh
# A worker for redlock-lab chaos: job.sh under redlock run, which finds the nodes in REDLOCK_NODES.
exec redlock run "$@" --ttl "${REDLOCK_LAB_TTL_MS}ms" --fence job "$(dirname "$0")/job.sh"
