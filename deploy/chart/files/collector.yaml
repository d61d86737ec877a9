# An OpenTelemetry collector between the services and a trace store. It holds spans while that is away.
receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:COLLECTOR_LISTEN}
processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 400
  batch:
    timeout: 1s
exporters:
  otlphttp:
    endpoint: ${env:TRACES_ENDPOINT}
service:
  telemetry:
    metrics:
      level: none
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [otlphttp]
