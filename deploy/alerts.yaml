# Prometheus rules for the alerts of `baler health`. docs/operations.md says what to do about each.
#
# The limits are metrics, which follow each feed's `alerts` settings, so change them there. An
# alert that a feed ignores has no limit, and cannot fire.
groups:
  - name: baler
    rules:
      - alert: BalerDown
        expr: up{job="baler"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The sidecar at {{ $labels.instance }} does not answer"

      - alert: BalerFailing
        expr: baler_failing_seconds > baler_failing_limit_seconds
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.feed }} has been failing for {{ $value | humanizeDuration }}"

      - alert: BalerStalled
        expr: baler_lag_seconds > baler_lag_limit_seconds
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.feed }} has a row that has waited {{ $value | humanizeDuration }}"

      - alert: BalerSilent
        expr: baler_silence_seconds > baler_silence_limit_seconds
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }} has had no drop for {{ $value | humanizeDuration }}"

      - alert: BalerLostEvents
        expr: baler_lost_events > baler_lost_events_limit
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.feed }} has lost {{ $value }} events, or their latest values"

      - alert: BalerBlockedPartitions
        expr: baler_blocked_partitions > baler_blocked_partitions_limit
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }} cannot publish in {{ $value }} partitions"

      - alert: BalerVerifyMismatch
        expr: baler_verify_mismatches > baler_verify_mismatches_limit
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.feed }} differs from its drops in {{ $value }} events"

      - alert: BalerRejects
        expr: baler_recent_rejects > baler_recent_rejects_limit
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }} has {{ $value }} recent rejects"

      - alert: BalerNewColumns
        expr: baler_new_columns > baler_new_columns_limit
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }} has {{ $value }} new columns"

      - alert: BalerUnregistered
        expr: baler_unregistered_partitions > baler_unregistered_partitions_limit
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }} has {{ $value }} partitions that are not registered"

      - alert: BalerTooManyFiles
        expr: baler_day_files > baler_day_files_limit
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }} has {{ $value }} files in a day ({{ $labels.day }})"

      - alert: BalerSmallFiles
        expr: baler_day_mean_file_bytes < baler_day_mean_file_limit_bytes
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }} has files of {{ $value | humanize }}B on average ({{ $labels.day }})"

      - alert: BalerDuplicatesHigh
        expr: baler_day_duplicate_ratio > baler_day_duplicate_max_ratio
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }} had {{ $value | humanizePercentage }} duplicates in its last day, more than usual"

      - alert: BalerDuplicatesLow
        expr: baler_day_duplicate_ratio < baler_day_duplicate_min_ratio
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }} had {{ $value | humanizePercentage }} duplicates in its last day, fewer than usual"

      - alert: BalerNameNodeQueue
        expr: baler_namenode_queued_calls > baler_namenode_queued_calls_limit
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }} sees {{ $value }} calls queued at {{ $labels.namenode }}"

      - alert: BalerSlowProbe
        expr: baler_probe_p95_seconds > baler_probe_p95_limit_seconds
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }} has a probe query whose p95 is {{ $value | humanizeDuration }}"

      - alert: BalerCheckFailed
        expr: baler_check_failed > baler_check_failed_limit
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }} cannot run its {{ $labels.check }} check"
