# Untested: no image has been built from this file.
#
# From the root of the repository:
#   docker build -f examples/deploy/Dockerfile -t berth .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/berth ./cmd/berth \
    && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/berth /usr/local/bin/berth
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
# With no --storage, the data is in /data/berth.db.
WORKDIR /data
# These addresses are not loopback, so the server needs TLS and a callers file, or --insecure.
ENV BERTH_GRPC=:7470 BERTH_HTTP=:7471
EXPOSE 7470 7471
ENTRYPOINT ["/usr/local/bin/berth"]
CMD ["serve"]
