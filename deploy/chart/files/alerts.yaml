# Prometheus rules about the platform. A workflow's own failures are for its `notify`.
groups:
  - name: sluice
    rules:
      - alert: SluiceShardsUnowned
        expr: (sum(sluice_scheduler_shards) or vector(0)) < 16
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Some workflows have no scheduler. Check the schedulers, and their way to Postgres and NATS.
      - alert: SluiceNoGateway
        expr: absent(sluice_queue_depth)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No gateway reaches NATS, so tasks get no connections, and events and logs are not stored.
      - alert: SluiceQueueStalled
        expr: max by (queue) (sluice_queue_depth) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The queue {{ $labels.queue }} has not been empty for a quarter of an hour. Add executors, or start one.
      - alert: SluiceSchedulerErrors
        expr: sum(increase(sluice_scheduler_errors_total[10m])) > 5
        labels: {severity: warning}
        annotations:
          summary: Schedulers keep reloading after database errors.
      - alert: SluiceCommitsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(sluice_scheduler_commit_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Commits take over a second, and a scheduler's lease is three. Check Postgres's disk.
      - alert: SluiceRetentionFailing
        expr: sum(increase(sluice_retention_failures_total[3h])) > 1.5
        labels: {severity: warning}
        annotations:
          summary: Old runs or artifacts cannot be removed. The gateway's log has the cause.
      - alert: SluiceFilesUnlisted
        expr: max(sluice_file_triggers_failing) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A workflow has not been able to list its files for a quarter of an hour. `sluice workflows` shows which.
