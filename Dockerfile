FROM rust:1.100-bookworm AS build
COPY . /source
RUN cargo install --locked --path /source --root /built

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates ffmpeg jq && rm -rf /var/lib/apt/lists/*
COPY --from=build /built/bin/gemelo /usr/local/bin/
COPY packaging/container-start /usr/local/bin/
VOLUME /data
EXPOSE 8470
ENTRYPOINT ["container-start"]
