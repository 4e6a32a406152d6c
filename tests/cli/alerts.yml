# For `promtool test rules`: metrics that go missing or stand still raise an alert.
rule_files: [../../docs/examples/prometheus/alerts.yml]
tests:
  - name: the file is removed
    interval: 1m
    input_series:
      - {series: redlock_fit, values: 1x10 stale}
    alert_rule_test:
      - {eval_time: 10m, alertname: RedlockMetricsAbsent}
      - eval_time: 17m
        alertname: RedlockMetricsAbsent
        exp_alerts:
          - exp_annotations:
              summary: No host reports on the nodes. See the log of redlock-metrics.service.
  - name: the file is no longer written
    interval: 1m
    input_series:
      - series: node_textfile_mtime_seconds{instance="web1",file="/metrics/redlock.prom"}
        values: 0+60x10 600x10
    alert_rule_test:
      - {eval_time: 10m, alertname: RedlockMetricsStale}
      - eval_time: 17m
        alertname: RedlockMetricsStale
        exp_alerts:
          - exp_labels: {instance: web1, file: /metrics/redlock.prom}
            exp_annotations:
              summary: The metrics on web1 are old. See redlock-metrics.timer.
