# Three nodes for development:
#
#     docker compose up --detach --wait
#     export REDLOCK_NODES=127.0.0.1:7001,127.0.0.1:7002,127.0.0.1:7003
x-node: &node
  image: redis:7
  command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
  restart: unless-stopped
  healthcheck:
    test: [CMD, redis-cli, ping]
    interval: 2s

services:
  node1:
    <<: *node
    ports: ["127.0.0.1:7001:6379"]
  node2:
    <<: *node
    ports: ["127.0.0.1:7002:6379"]
  node3:
    <<: *node
    ports: ["127.0.0.1:7003:6379"]
