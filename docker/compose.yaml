name: spanscore

services:
  spanscore:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    # Anonymous only because the ports are published on loopback. A token, if set, is enforced.
    command: [serve, --host, 0.0.0.0, --allow-anonymous, --allow-host, spanscore]
    environment:
      - SPANSCORE_TOKEN
      - SPANSCORE_INGEST_TOKEN
    ports:
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
    volumes:
      - data:/data
    init: true
    restart: unless-stopped

volumes:
  data:
