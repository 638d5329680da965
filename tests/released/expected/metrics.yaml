# Recorded from commit 3ccae41 by record.py.
salt_reconcile_verdicts_total:
  type: counter
  labels: [status]
salt_reconcile_rewrites_total:
  type: counter
  labels: [policy]
salt_reconcile_last_return_timestamp_seconds:
  type: gauge
  labels: []
salt_reconcile_problems:
  type: gauge
  labels: []
salt_reconcile_enforcing:
  type: gauge
  labels: []
salt_reconcile_policy_errors:
  type: gauge
  labels: []
salt_reconcile_ledger_size_bytes:
  type: gauge
  labels: []
salt_reconcile_ledger_backlog_bytes:
  type: gauge
  labels: []
salt_reconcile_ledger_unshipped_records:
  type: gauge
  labels: []
salt_reconcile_written_timestamp_seconds:
  type: gauge
  labels: []
salt_reconcile_unrecorded_verdicts_total:
  type: counter
  labels: []
