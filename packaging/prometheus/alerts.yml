# Example rules for Prometheus. They expect a scrape job named `sluice`; docs/monitoring.md has one.
groups:
  - name: sluice
    rules:
      - alert: SluiceUnreachable
        expr: up{job="sluice"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: slurmrestd is down, or no controller answers it.
      - alert: SluiceNodesDown
        expr: sum without (state) (sluice_nodes{state="down"}) / sum without (state) (sluice_nodes) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: More than a tenth of the nodes are down. `sinfo -R` lists the reasons.
      - alert: SluicePartitionStalled
        expr: >-
          sluice_partition_jobs{state="pending"} > 0
          and ignoring (state) sluice_partition_allocated_cpus == 0
          and ignoring (state) sluice_partition_up == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Jobs wait in {{ $labels.partition }} while all of its nodes are idle. Ask `sluice why`.
      - alert: SluiceCommitsSlow
        expr: histogram_quantile(0.99, rate(sluice_commit_duration_seconds_bucket[10m])) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Commits are slow, and every command waits for one. Look at the disk of StateSaveLocation.
      - alert: SluiceAccountingBehind
        expr: min_over_time(sluice_accounting_backlog[15m]) > 1000
        labels: { severity: warning }
        annotations:
          summary: slurmdbd does not keep up, or is down. New jobs are refused once MaxDBDMsgs records wait.
