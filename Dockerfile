# docker build -t georefresh .
# docker run --env-file env -v /etc/georefresh:/etc/georefresh:ro --stop-timeout 30 georefresh

# The binary embeds MapLibre, so that the console needs no CDN.
FROM node:22-bookworm-slim AS maplibre
WORKDIR /web
COPY web/package.json web/package-lock.json web/.npmrc ./
RUN npm ci --include=dev --ignore-scripts --no-audit --no-fund
RUN mkdir maplibre && cd node_modules/maplibre-gl && \
    cp LICENSE.txt dist/maplibre-gl.mjs dist/maplibre-gl-worker.mjs dist/maplibre-gl.css ../../maplibre/

FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
COPY --from=maplibre /web/maplibre/ web/maplibre/
RUN CGO_ENABLED=0 go build -tags=timetzdata -ldflags=-s -o /georefresh ./cmd/georefresh

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /georefresh /usr/local/bin/georefresh
USER 65532:65532
ENV GEOREFRESH_CONFIG=/etc/georefresh/georefresh.yml
EXPOSE 9090
ENTRYPOINT ["/usr/local/bin/georefresh"]
CMD ["worker", "--log-format", "json", "--listen", ":9090"]
