# Reactor beside a cluster rather than in it. Settings come from .env: see docs/install.md.
#   docker compose up --build --detach --scale worker=2
name: reactor

x-reactor: &reactor
  build: .
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 75s
  depends_on: [redis]
  env_file:
    - { path: .env, required: false }
  healthcheck:
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8081/readyz"]
    interval: 10s

x-settings: &settings
  REDIS_URL: redis://redis:6379
  REDIS_PASSWORD: &redis-password ${REDIS_PASSWORD:?set it in .env}
  REACTOR_ADMIN_ADDR: 0.0.0.0:8081

services:
  ingest:
    <<: *reactor
    command: [ingest]
    environment:
      <<: *settings
      REACTOR_WEBHOOK_TOKEN: ${REACTOR_WEBHOOK_TOKEN:?set it in .env}
      # It faces the network, so it is not given the workers' secrets from .env.
      REACTOR_ADMIN_PASSWORD: ""
      HOMEASSISTANT_TOKEN: ""
      NUT_PASSWORD: ""
      UNIFI_API_KEY: ""
      UNIFI_PASSWORD: ""
    ports:
      - "9090:9090"

  worker:
    <<: *reactor
    command: [worker]
    # A kubeconfig is usually readable by its owner alone.
    user: ${REACTOR_UID:-1000}
    environment:
      <<: *settings
      KUBECONFIG: /etc/reactor/kubeconfig
      REACTOR_ADMIN_PASSWORD: ${REACTOR_ADMIN_PASSWORD:?set it in .env}
    volumes:
      - type: bind
        source: ${REACTOR_KUBECONFIG:?set it in .env to the path of a kubeconfig}
        target: /etc/reactor/kubeconfig
        read_only: true
    # A range, so that each replica finds a port. `docker compose port worker 8081` tells which.
    ports:
      - "127.0.0.1:8081-8089:8081"

  redis:
    image: docker.io/library/redis:8.8-alpine
    restart: unless-stopped
    user: redis
    read_only: true
    cap_drop: [ALL]
    working_dir: /data
    entrypoint: [sh, /redis.sh]
    environment:
      REDIS_PASSWORD: *redis-password
    volumes:
      - ./infra/helm/files/redis.sh:/redis.sh:ro
      - redis:/data

volumes:
  redis:
