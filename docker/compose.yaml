# The API, the workers and the two databases, each in its own container. See docs/how-to/deploy.md.
name: scenekb

x-scenekb: &scenekb
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 1m
  volumes:
    - cache:/var/cache/scenekb
  depends_on:
    postgres:
      condition: service_healthy
    neo4j:
      condition: service_healthy

x-stores: &stores
  SCENEKB_POSTGRES_URL: postgresql://scenekb:${POSTGRES_PASSWORD:?run docker/make-env first}@postgres:5432/scenekb
  SCENEKB_NEO4J_URL: bolt://neo4j:${NEO4J_PASSWORD:?run docker/make-env first}@neo4j:7687

services:
  api:
    <<: *scenekb
    environment:
      <<: *stores
      SCENEKB_TOKEN: ${SCENEKB_TOKEN:?run docker/make-env first}
      SCENEKB_WORKER: "false"
    ports:
      # Plain HTTP, so it is published to this machine only. Put a TLS proxy in front for robots.
      - 127.0.0.1:8420:8420

  worker:
    <<: *scenekb
    environment:
      <<: *stores
      SCENEKB_HOST: 127.0.0.1 # a worker's API serves only its own health check

  postgres:
    image: pgvector/pgvector:0.8.2-pg18-trixie
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: scenekb
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run docker/make-env first}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, because the image's first-run server listens on its socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=scenekb]
      interval: 5s
      retries: 20

  neo4j:
    image: neo4j:5.26-community
    restart: unless-stopped
    stop_grace_period: 1m
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?run docker/make-env first}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_dbms_security_allow__csv__import__from__file__urls: "false"
      NEO4J_internal_dbms_cypher__ip__blocklist: 0.0.0.0/0,::/0
      NEO4J_server_memory_heap_max__size: 1g
      NEO4J_server_memory_pagecache_size: 512m
      NEO4J_db_memory_transaction_max: 256m
    volumes:
      - neo4j:/data
    healthcheck:
      test:
        - CMD-SHELL
        - NEO4J_USERNAME=neo4j NEO4J_PASSWORD="$${NEO4J_AUTH#*/}" cypher-shell "RETURN 1"
      interval: 15s
      timeout: 15s
      start_period: 2m

volumes:
  cache:
  neo4j:
  postgres:
