# POSTGRES_PASSWORD=… docker compose -f deploy/compose.yaml up
# The admin token: docker compose -f deploy/compose.yaml exec patchbay cat /data/admin-token
services:
  patchbay:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      PATCHBAY_DATABASE_URL: postgres://patchbay@postgres/patchbay
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    ports: ["127.0.0.1:55765:55765"]
    volumes: ["patchbay:/data"]
    depends_on:
      postgres:
        condition: service_healthy
    stop_grace_period: 30s
    restart: unless-stopped
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: patchbay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "patchbay"]
      interval: 2s
      retries: 30
    restart: unless-stopped
volumes:
  patchbay:
  postgres:
