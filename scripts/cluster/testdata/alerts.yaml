rule_files: [../../../deploy/chart/files/alerts.yaml]
tests:
  - name: a healthy deployment is quiet
    interval: 1m
    input_series:
      - {series: 'sluice_scheduler_shards{instance="a"}', values: 8+0x40}
      - {series: 'sluice_scheduler_shards{instance="b"}', values: 8+0x40}
      - {series: 'sluice_queue_depth{queue="notifier"}', values: 9+0x10 0 9+0x10 0+0x20}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[40m])', eval_time: 40m, exp_samples: []}
  - name: silence
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="SluiceShardsUnowned"}', value: 1}
          - {labels: '{alertname="SluiceNoGateway"}', value: 1}
  - name: trouble
    interval: 1m
    input_series:
      - {series: sluice_scheduler_shards, values: 16+0x40}
      - {series: 'sluice_queue_depth{queue="notifier"}', values: 9+0x40}
      - {series: sluice_scheduler_errors_total, values: 0+1x40}
      - {series: sluice_retention_failures_total, values: 0+0x10 1+0x10 2+0x20}
      - {series: sluice_file_triggers_failing, values: 1+0x40}
      - {series: 'sluice_scheduler_commit_duration_seconds_bucket{le="1.024"}', values: 0+1x40}
      - {series: 'sluice_scheduler_commit_duration_seconds_bucket{le="+Inf"}', values: 0+10x40}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="SluiceQueueStalled"}', value: 1}
          - {labels: '{alertname="SluiceSchedulerErrors"}', value: 1}
          - {labels: '{alertname="SluiceCommitsSlow"}', value: 1}
          - {labels: '{alertname="SluiceRetentionFailing"}', value: 1}
          - {labels: '{alertname="SluiceFilesUnlisted"}', value: 1}
