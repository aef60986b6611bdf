# docker compose up                      one service, with SQLite and files
# docker compose --profile cluster up    PostgreSQL, a Dask scheduler and workers
#
# The API is published on loopback only, unless COMITIA_TLS_PEM is the absolute path of a
# certificate with its key. Put other COMITIA_* settings in comitia.env. See docs/deployment.md.

x-comitia: &comitia
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 45s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: [{ path: comitia.env, required: false }]

x-published: &published
  file: docker/published.yml
  service: port${COMITIA_TLS_PEM:+-with-tls}

x-member: &member
  <<: *comitia
  profiles: [cluster]
  # Not `environment`, which would override comitia.env.
  env_file: [docker/cluster.env, { path: comitia.env, required: false }]
  depends_on:
    postgres: { condition: service_healthy }
    scheduler: { condition: service_started }

services:
  comitia:
    <<: *comitia
    extends: *published
    profiles: [""] # Only when no profile is named.
    volumes: [data:/data]

  api:
    <<: *member
    extends: *published
    volumes: [api-data:/data, blobs:/blobs, dask-tls:/dask-tls:ro]

  worker:
    <<: *member
    command: [worker]
    scale: 2
    healthcheck: { disable: true }
    volumes: [blobs:/blobs, dask-tls:/dask-tls:ro]

  scheduler:
    <<: *comitia
    profiles: [cluster]
    command: [scheduler, --host, scheduler, --tls-dir, /dask-tls]
    healthcheck: { disable: true }
    volumes: [dask-tls:/dask-tls:ro]
    depends_on:
      certificates: { condition: service_completed_successfully }

  certificates:
    <<: *comitia
    profiles: [cluster]
    command: [certificates, /dask-tls]
    restart: "no"
    healthcheck: { disable: true }
    volumes: [dask-tls:/dask-tls]

  postgres:
    image: postgres:17
    profiles: [cluster]
    restart: unless-stopped
    environment:
      POSTGRES_USER: comitia
      # There is no default: without a password, the image refuses to make its database.
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, comitia]
      interval: 2s
      retries: 30
    volumes: [postgres:/var/lib/postgresql/data]

volumes:
  data:
  api-data:
  blobs:
  dask-tls:
  postgres:
