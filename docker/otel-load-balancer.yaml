# For the OpenTelemetry Collector's contrib or k8s distribution:
#   otelcol-contrib --config docker/otel-load-balancer.yaml
# Before version 0.153, write loadbalancing in place of load_balancing.
# It sends all of a trace's spans and log records to the same spanscore collector.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:LISTEN_HOST:-127.0.0.1}:4317
        max_recv_msg_size_mib: 32
      http:
        endpoint: ${env:LISTEN_HOST:-127.0.0.1}:4318

exporters:
  load_balancing:
    routing_key: traceID
    resolver:
      # A fixed list keeps each trace with its collector while that one restarts.
      static:
        hostnames:
          - spanscore-1:4317
          - spanscore-2:4317
    protocol:
      otlp:
        timeout: 30s
        headers:
          authorization: Bearer ${env:SPANSCORE_INGEST_TOKEN}
        # For a private network. Remove it where the collectors have certificates.
        tls:
          insecure: true
        # A collector's share waits here, in memory, for as long as that collector is away.
        retry_on_failure:
          max_elapsed_time: 0s
        sending_queue:
          queue_size: 10000

service:
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [load_balancing]
    logs:
      receivers: [otlp]
      exporters: [load_balancing]
