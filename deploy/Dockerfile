# From the project's root: docker build -f deploy/Dockerfile -t patchbay .
FROM rust:1.100-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --profile dist --locked

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/* \
 && useradd --system --create-home --home-dir /data patchbay
COPY --from=build /source/target/dist/patchbay /usr/local/bin/
USER patchbay
ENV PATCHBAY_LISTEN=0.0.0.0:55765 PATCHBAY_DATA_DIR=/data
VOLUME /data
EXPOSE 55765
ENTRYPOINT ["patchbay"]
CMD ["serve"]
