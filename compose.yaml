# Tidegate without Kubernetes: `docker compose up --build`, then use `tidegate` in this folder as usual.
# Redis's URL and the dashboard's link, with their generated secrets, are in .tidegate/. Ports are on loopback only.
name: tidegate

x-tidegate: &tidegate
  build: .
  init: true
  restart: unless-stopped
  # Root only until start.sh has read the secrets. KILL lets the init process pass signals on.
  user: "0"
  entrypoint: [sh, /etc/tidegate/start.sh, /secrets, "redis:6379"]
  cap_drop: [ALL]
  cap_add: [SETUID, SETGID, KILL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["secrets:/secrets:ro", "./deploy/compose:/etc/tidegate:ro"]
  depends_on:
    redis:
      condition: service_healthy

services:
  credentials:
    image: redis:8.8.0
    entrypoint: [sh, /credentials.sh, /secrets, /owner, /compose.yaml]
    command: ["${TIDEGATE_COMPOSE_REDIS_PORT:-6379}", "${TIDEGATE_COMPOSE_DASHBOARD_PORT:-8080}"]
    network_mode: none
    volumes:
      - secrets:/secrets
      - ./.tidegate:/owner
      - ./compose.yaml:/compose.yaml:ro
      - ./deploy/compose/credentials.sh:/credentials.sh:ro

  redis:
    image: redis:8.8.0
    # Every write is on disk before it is acknowledged.
    command:
      [redis-server, /secrets/redis.conf, --appendonly, "yes", --appendfsync, always,
       --maxmemory, 1gb, --maxmemory-policy, noeviction]
    restart: unless-stopped
    ports: ["127.0.0.1:${TIDEGATE_COMPOSE_REDIS_PORT:-6379}:6379"]
    networks: [default, work]
    volumes: ["redis:/data", "secrets:/secrets:ro"]
    depends_on:
      credentials:
        condition: service_completed_successfully
    healthcheck:
      test: [CMD-SHELL, "REDISCLI_AUTH=$$(cat /secrets/password) redis-cli -e ping"]
      interval: 2s
      start_period: 2m

  admitter:
    <<: *tidegate
    command: [admitter, --config, /etc/tidegate/config.yaml]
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
    command: [worker, --allow-commands, --no-shared-files, --concurrency, "5"]
    # Its commands cannot reach the metrics, Prometheus or Grafana, which ask for no password.
    networks: [work]
    # Its commands get SIGTERM and their grace period, and then queue again.
    stop_signal: SIGHUP
    stop_grace_period: 1m
    deploy:
      replicas: 2

  dashboard:
    <<: *tidegate
    command: [dashboard, --host, 0.0.0.0, --port, "8080"]
    ports: ["127.0.0.1:${TIDEGATE_COMPOSE_DASHBOARD_PORT:-8080}:8080"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:${TIDEGATE_COMPOSE_PROMETHEUS_PORT:-9090}:9090"]
    volumes:
      - ./deploy/compose/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/monitoring/rules.yaml:/etc/prometheus/rules.yaml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:${TIDEGATE_COMPOSE_GRAFANA_PORT:-3000}:3000"]
    environment:
      # Anyone may look, and nobody can log in with the default password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/tidegate.json
    volumes:
      - ./deploy/compose/grafana-datasource.yaml:/etc/grafana/provisioning/datasources/tidegate.yaml:ro
      - ./deploy/compose/grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/tidegate.yaml:ro
      - ./deploy/monitoring/grafana-dashboard.json:/etc/grafana/dashboards/tidegate.json:ro
    depends_on: [prometheus]

networks:
  work:

volumes:
  prometheus:
  redis:
  secrets:
