# Needs NATS_PASSWORD and POSTGRES_PASSWORD, each letters and digits, in a file named .env.
name: arrivals

x-arrivals: &arrivals
  build: .
  image: arrivals
  environment:
    ARRIVALS_NATS_URL: nats://arrivals:${NATS_PASSWORD:?}@nats:4222
    ARRIVALS_DATABASE_URL: postgresql://arrivals:${POSTGRES_PASSWORD:?}@postgres/arrivals
    ARRIVALS_HOST: 0.0.0.0
    ARRIVALS_PUBLIC_URL: ${ARRIVALS_PUBLIC_URL:-http://127.0.0.1:8470}
    ARRIVALS_PUBLIC_NATS_URL: ${ARRIVALS_PUBLIC_NATS_URL:-nats://127.0.0.1:4222}

x-service: &service
  <<: *arrivals
  restart: unless-stopped
  stop_grace_period: 20s
  depends_on: [nats]

services:
  configure:
    <<: *arrivals
    command: broker-config /config/nats.conf
    volumes: [config:/config]

  nats:
    image: nats:2.12-alpine
    command: --config /config/nats.conf
    restart: unless-stopped
    depends_on:
      configure: {condition: service_completed_successfully}
    ports: ["127.0.0.1:4222:4222"]
    volumes: ["config:/config:ro", nats:/data]

  postgres:
    image: postgres:17
    command: -c log_error_verbosity=terse -c log_min_error_statement=panic
    restart: unless-stopped
    environment:
      POSTGRES_USER: arrivals
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql/data]

  receipt: {<<: *service, command: run receipt, ports: ["127.0.0.1:8470:8470"]}
  validation: {<<: *service, command: run validation}
  commit: {<<: *service, command: run commit}
  watchdog: {<<: *service, command: run watchdog}
  backup-audit: {<<: *service, command: run backup-audit}
  board: {<<: *service, command: run board, ports: ["127.0.0.1:8471:8471"]}

volumes: {config: {}, nats: {}, postgres: {}}
