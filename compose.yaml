# docs/deploying.md explains this file and its variables.
name: arrivals

x-arrivals: &arrivals
  build: .
  image: arrivals
  volumes: [secrets:/secrets]
  cap_drop: [ALL]
  env_file: [{path: .env, required: false}]
  environment:
    ARRIVALS_SECRETS: /secrets
    ARRIVALS_HOST: 0.0.0.0
    ARRIVALS_DISKS: /disks/broker,/disks/database
    ARRIVALS_GRPC_PORT: "8472"
    ARRIVALS_HEALTH_PORT: "8479"
    ARRIVALS_PUBLIC_URL: https://${ARRIVALS_DOMAIN:-localhost}
    ARRIVALS_PUBLIC_BOARD_URL: https://board.${ARRIVALS_DOMAIN:-localhost}
    ARRIVALS_PUBLIC_NATS_URL: tls://${ARRIVALS_DOMAIN:-localhost}:4222
    OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}

x-service: &service
  <<: *arrivals
  restart: unless-stopped
  stop_grace_period: 25s
  depends_on:
    migrate: {condition: service_completed_successfully}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://localhost:8479/readyz')"]
    interval: 15s
    start_period: 30s

services:
  secrets:
    <<: *arrivals
    command: secrets /secrets --nats nats:4222 --postgres postgres:5432

  configure:
    <<: *arrivals
    command: broker-config /secrets/nats.conf --listen 0.0.0.0:4222 --store /data
    depends_on:
      secrets: {condition: service_completed_successfully}

  nats:
    image: nats:2.12-alpine
    command: --config /secrets/nats.conf
    restart: unless-stopped
    depends_on:
      configure: {condition: service_completed_successfully}
    healthcheck: {test: [CMD, nc, -z, 127.0.0.1, "4222"], interval: 5s}
    volumes: ["secrets:/secrets:ro", nats:/data]

  postgres:
    image: postgres:17
    command: >-
      -c log_error_verbosity=terse -c log_min_error_statement=panic -c track_wal_io_timing=on
      -c max_wal_size=4GB -c max_locks_per_transaction=512 -c backend_flush_after=1MB
    restart: unless-stopped
    depends_on:
      secrets: {condition: service_completed_successfully}
    environment:
      POSTGRES_USER: arrivals
      POSTGRES_PASSWORD_FILE: /secrets/postgres_password
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, arrivals], interval: 5s}
    volumes: ["secrets:/secrets:ro", postgres:/var/lib/postgresql/data]

  migrate:
    <<: *arrivals
    command: migrate
    depends_on:
      nats: {condition: service_healthy}
      postgres: {condition: service_healthy}

  receipt: {<<: *service, command: run receipt}
  validation: {<<: *service, command: run validation}
  commit: {<<: *service, command: run commit}
  board: {<<: *service, command: run board}
  scheduled:
    <<: *service
    command: run watchdog backup-audit connectors derive
    # Only so that the watchdog sees how full they are. PostgreSQL's files stay closed to its user.
    volumes: [secrets:/secrets, "nats:/disks/broker:ro", "postgres:/disks/database:ro"]

  traefik:
    image: traefik:v3.6
    # By default a request may take only 60 s to arrive, which would end uploads and gRPC streams.
    command: >-
      --providers.file.directory=/routes --ping --global.checkNewVersion=false
      --entryPoints.traefik.address=127.0.0.1:8080
      --entryPoints.https.address=0.0.0.0:8443
      --entryPoints.https.transport.respondingTimeouts.readTimeout=0
      --entryPoints.nats.address=0.0.0.0:4223
    restart: unless-stopped
    environment:
      DOMAIN: ${ARRIVALS_DOMAIN:-localhost}
      CERTIFICATES: /tls
      CLIENT_CA: ${ARRIVALS_CLIENT_CA:-}
      RECEIPT_HOSTS: receipt
      BOARD_HOSTS: board
      NATS_HOSTS: nats
    healthcheck: {test: [CMD, wget, -qO-, "http://127.0.0.1:8080/ping"], interval: 15s}
    ports: ["${ARRIVALS_BIND:-127.0.0.1}:443:8443", "${ARRIVALS_BIND:-127.0.0.1}:4222:4223"]
    volumes: ["./deploy/traefik:/routes:ro", "./tls:/tls:ro"]

volumes: {secrets: {}, nats: {}, postgres: {}}
