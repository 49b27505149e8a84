# Tidegate without Kubernetes: `docker compose up --build`, then use `tidegate` on this machine as usual.
# Whoever can reach Redis can run commands in the workers, so every port is published on loopback only.
name: tidegate

x-tidegate: &tidegate
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    TIDEGATE_REDIS_URL: redis://redis:6379/0
  depends_on:
    redis:
      condition: service_healthy

services:
  redis:
    image: redis:8.8.0
    # Every write is on disk before it is acknowledged.
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory, 1gb, --maxmemory-policy, noeviction]
    restart: unless-stopped
    ports: ["127.0.0.1:${TIDEGATE_COMPOSE_REDIS_PORT:-6379}:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 2s
      start_period: 2m

  admitter:
    <<: *tidegate
    command: [admitter, --config, /etc/tidegate/config.yaml]
    volumes: ["./deploy/compose/config.yaml:/etc/tidegate/config.yaml:ro"]
    deploy:
      replicas: 2
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8081/readyz')"]
      interval: 10s
      start_period: 1m

  rq-adapter:
    <<: *tidegate
    command: [adapter, rq]

  worker:
    <<: *tidegate
    command: [worker, --allow-commands, --concurrency, "5"]
    # A stopped worker lets its running commands finish first.
    stop_grace_period: 1m
    deploy:
      replicas: 2

  dashboard:
    <<: *tidegate
    command: [dashboard, --host, 0.0.0.0, --port, "8080", --no-token]
    ports: ["127.0.0.1:${TIDEGATE_COMPOSE_DASHBOARD_PORT:-8080}:8080"]

volumes:
  redis:
