# `usher serve`. Mount the configuration at /etc/usher, secrets at /run/usher and a volume at /var/lib/usher.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package usher && install -d -m 700 /data

# This image has glibc and the root certificates, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/usher /usr/local/bin/usher
COPY --from=build --chown=65532:65532 /data /var/lib/usher
COPY --from=build --chown=65532:65532 /data /run/usher
USER 65532:65532
ENV USHER_CONFIG=/etc/usher/usher.toml
VOLUME /var/lib/usher
EXPOSE 8787
ENTRYPOINT ["/usr/local/bin/usher", "--data", "/var/lib/usher"]
CMD ["serve", "--listen", "0.0.0.0:8787", "--secrets-dir", "/run/usher"]
