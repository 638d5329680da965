# Example Prometheus rules for the engine's metrics_file. Tune the times to how often your fleet runs jobs.
groups:
  - name: salt-reconcile
    rules:
      - alert: SaltReconcileEngineStopped
        expr: time() - salt_reconcile_written_timestamp_seconds > 120
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The reconcile engine on {{ $labels.instance }} has stopped writing its metrics.
          description: Check that the master is up, then run salt-run reconcile.status.

      - alert: SaltReconcileMetricsMissing
        expr: absent(salt_reconcile_written_timestamp_seconds)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No master reports reconcile metrics.
          description: Check that metrics_file ends in .prom and lies in node_exporter's textfile directory.

      - alert: SaltReconcileUnhealthy
        expr: salt_reconcile_problems > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: salt-run reconcile.status lists problems on {{ $labels.instance }}.

      - alert: SaltReconcilePoliciesRefused
        expr: salt_reconcile_policy_errors > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A pillar's policies are refused on {{ $labels.instance }}, and older ones stay in force.
          description: salt-run reconcile.status names the pillar and the mistake.

      - alert: SaltReconcileVerdictsUnrecorded
        expr: increase(salt_reconcile_unrecorded_verdicts_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Verdicts on {{ $labels.instance }} are not reaching the ledger.
          description: Check the space and the permissions of the ledger's folder.

      - alert: SaltReconcileLedgerBacklog
        expr: salt_reconcile_ledger_backlog_bytes > 10e6 or salt_reconcile_ledger_unshipped_records > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The ledger on {{ $labels.instance }} is falling behind.
          description: Check the disk, and PostgreSQL if the ledger is kept there.

      - alert: SaltReconcileNoReturns
        expr: time() - salt_reconcile_last_return_timestamp_seconds > 6 * 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has handled no return for six hours."

      - alert: SaltReconcileManyFailures
        expr: |
          sum without (status) (increase(salt_reconcile_verdicts_total{status=~"failed|crashed"}[30m]))
            / sum without (status) (increase(salt_reconcile_verdicts_total{status!="running"}[30m])) > 0.2
          and sum without (status) (increase(salt_reconcile_verdicts_total{status=~"failed|crashed"}[30m])) >= 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of the verdicts on {{ $labels.instance }} are failures.
          description: salt-run reconcile.list_jobs since=30m status=failed,crashed

      # reconcile.ack silences these three. They wait until the next hourly highstate has had its chance.
      - alert: SaltReconcileMinionsFailing
        expr: salt_reconcile_failing_minions > 0
        for: 90m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} minions of {{ $labels.instance }} did not pass their last highstate."
          description: salt-run reconcile.fleet

      - alert: SaltReconcileMinionsStale
        expr: salt_reconcile_stale_minions > 0
        for: 90m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} minions of {{ $labels.instance }} have run no highstate within stale_after."
          description: salt-run reconcile.fleet status=stale

      - alert: SaltReconcileProblemsOpen
        expr: salt_reconcile_open_problems{kind=~"failing|flaky"} > 0
        for: 4h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} has had {{ $labels.kind }} states for four hours, which nobody has acknowledged."
          description: salt-run reconcile.problems kind={{ $labels.kind }}
