# The server, with the built-in model. docs/install.md shows how to run it.
FROM rust:1.95-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path crates/connote-cli --root /usr/local

FROM debian:bookworm-slim
# The certificates are for downloading other models.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home connote
COPY --from=build /usr/local/bin/connote /usr/local/bin/
USER 10001
WORKDIR /home/connote
# On this address it refuses to start without CONNOTE_API_KEY or --no-auth.
ENV CONNOTE_HOST=0.0.0.0 CONNOTE_PORT=8080
EXPOSE 8080
ENTRYPOINT ["connote"]
CMD ["serve"]
