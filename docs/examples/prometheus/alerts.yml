groups:
  - name: redlock
    rules:
      - alert: RedlockUnfit
        expr: redlock_fit == 0
        for: 2m
        annotations:
          summary: Locks cannot be taken, or are not safe. Run redlock doctor.
      - alert: RedlockNoSpareNode
        expr: redlock_spare < 1
        for: 10m
        annotations:
          summary: If one more node fails, no lock can be taken.
      - alert: RedlockClockOffset
        expr: abs(redlock_node_clock_offset_seconds) > 1
        for: 10m
        annotations:
          summary: The clock of {{ $labels.node }} is off. If it is stepped, locks expire early.
      - alert: RedlockMetricsAbsent
        expr: absent(redlock_fit)
        for: 5m
        annotations:
          summary: No host reports on the nodes. See the log of redlock-metrics.service.
      - alert: RedlockMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~"(.*/)?redlock.prom"} > 300
        annotations:
          summary: The metrics on {{ $labels.instance }} are old. See redlock-metrics.timer.
