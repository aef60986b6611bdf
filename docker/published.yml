# How docker-compose.yml publishes the API. COMITIA_TLS_PEM chooses between the two.
services:
  port:
    ports: ["127.0.0.1:8000:8000"]
  port-with-tls:
    ports: ["8000:8000"]
    environment:
      COMITIA_TLS_CERT: /service.pem
    volumes:
      - type: bind
        source: ${COMITIA_TLS_PEM:-/dev/null}
        target: /service.pem
        read_only: true
        bind: { create_host_path: false }
