# One image for each program. From the repository's root:
#
#   docker build -f deploy/Dockerfile --build-arg PROGRAM=gateway -t sluice/gateway .
#   docker build -f deploy/Dockerfile --build-arg PROGRAM=script-runner --target python -t sluice/script-runner .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    GOWORK=off CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
      -ldflags "-s -w -X github.com/sluice-workflows/sluice/libs/platform/service.version=$VERSION" -o /out/ ./cmd/* ./services/*/cmd/* \
    && mkdir -p /empty/artifacts

# script-runner needs bash and Python. Build on this image to add your own packages.
FROM python:3.12-slim AS python
RUN pip install --no-cache-dir pandas pyarrow && useradd --uid 65532 --create-home sluice
COPY --from=build --chown=65532:65532 /empty/artifacts /artifacts
COPY --from=build /out/script-runner /program
USER 65532:65532
ENV SLUICE_HTTP_ADDR=:8420
EXPOSE 8420
ENTRYPOINT ["/program"]

# Every other program needs only root certificates and time zones.
FROM gcr.io/distroless/static-debian12:nonroot AS static
ARG PROGRAM
# A new volume takes its owner from this folder.
COPY --from=build --chown=65532:65532 /empty/artifacts /artifacts
COPY --from=build /out/${PROGRAM} /program
USER 65532:65532
ENV SLUICE_HTTP_ADDR=:8420
EXPOSE 8420
ENTRYPOINT ["/program"]
