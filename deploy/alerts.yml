# Prometheus alert rules for georefresh. docs/runbook.md has an entry for each.
#
# Every worker and server reports the same gauges, so each rule first reduces them to
# one series for each pipeline. If one Prometheus watches several installations, add
# the label that tells them apart to every `by` and `on`.
groups:
  - name: georefresh-freshness
    rules:
      - alert: GeorefreshLagOverSLA
        expr: |
          max by (pipeline) (georefresh_lag_seconds) > max by (pipeline) (georefresh_sla_lag_seconds)
          unless on (pipeline) georefresh_pipeline_state{state="paused"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }} is {{ $value | humanizeDuration }} behind its source"
          runbook: docs/runbook.md#georefreshlagoversla

      # It compares troughs, since lag rises between any two runs. Where those are
      # far apart, it waits until a run is at work.
      - alert: GeorefreshLagGrowing
        expr: |
          min by (pipeline) (min_over_time(georefresh_lag_rows[10m]))
            > min by (pipeline) (min_over_time(georefresh_lag_rows[10m] offset 10m))
          and on (pipeline) georefresh_lag_seconds > 300
          unless on (pipeline) georefresh_pipeline_state{state=~"paused|loading"} == 1
          unless on (pipeline) (
            georefresh_sla_run_every_seconds > 1800
            unless on (pipeline) time() - georefresh_last_batch_timestamp_seconds < 600)
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "The lag of {{ $labels.pipeline }} keeps growing"
          runbook: docs/runbook.md#georefreshlaggrowing

      # A batch counts as a sign of life, since a load or a catch-up may take long.
      - alert: GeorefreshPipelineStopped
        expr: |
          max by (pipeline) (georefresh_sla_run_every_seconds)
          unless on (pipeline) time() - georefresh_last_success_timestamp_seconds <= georefresh_sla_run_every_seconds
          unless on (pipeline) time() - georefresh_last_batch_timestamp_seconds <= georefresh_sla_run_every_seconds
          unless on (pipeline) georefresh_pipeline_state{state=~"paused|held|failed"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }} has not run within {{ $value | humanizeDuration }}"
          runbook: docs/runbook.md#georefreshpipelinestopped

      - alert: GeorefreshFileMissing
        expr: |
          max by (pipeline) (georefresh_sla_file_every_seconds)
          unless on (pipeline) time() - georefresh_last_file_timestamp_seconds <= georefresh_sla_file_every_seconds
          unless on (pipeline) georefresh_lag_rows > 0
          unless on (pipeline) georefresh_pipeline_state{state="paused"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No file has come for {{ $labels.pipeline }} within {{ $value | humanizeDuration }}"
          runbook: docs/runbook.md#georefreshfilemissing

      - alert: GeorefreshPurgesStuck
        expr: max by (pipeline, cache) (georefresh_purge_lag_seconds) > 600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The cache {{ $labels.cache }} has stale tiles of {{ $labels.pipeline }}"
          runbook: docs/runbook.md#georefreshpurgesstuck

  - name: georefresh-faults
    rules:
      - alert: GeorefreshPipelineFailed
        expr: max by (pipeline) (georefresh_pipeline_state{state="failed"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A run of {{ $labels.pipeline }} has failed"
          runbook: docs/runbook.md#georefreshpipelinefailed

      - alert: GeorefreshPipelineHeld
        expr: max by (pipeline) (georefresh_pipeline_state{state="held"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A change to {{ $labels.pipeline }} waits to be approved or rejected"
          runbook: docs/runbook.md#georefreshpipelineheld

      - alert: GeorefreshStepRetrying
        expr: max by (pipeline) (georefresh_retrying_seconds) > 600
        labels: {severity: warning}
        annotations:
          summary: "A step of {{ $labels.pipeline }} keeps failing"
          runbook: docs/runbook.md#georefreshstepretrying

      - alert: GeorefreshDrifting
        expr: max by (pipeline) (georefresh_drifting) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The target of {{ $labels.pipeline }} differs from its source"
          runbook: docs/runbook.md#georefreshdrifting

      - alert: GeorefreshDeadLetters
        expr: max by (pipeline) (georefresh_dead_letters) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} has dead letters: {{ $value }}"
          runbook: docs/runbook.md#georefreshdeadletters

  - name: georefresh-storage
    rules:
      - alert: GeorefreshIndexBloat
        expr: max by (pipeline, index) (georefresh_index_bloat_ratio) > 0.3
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the index {{ $labels.index }} is bloat"
          runbook: docs/runbook.md#georefreshindexbloat

      - alert: GeorefreshAuditTableGrowing
        expr: |
          min by (pipeline) (min_over_time(georefresh_audit_table_bytes[30m]))
            > min by (pipeline) (min_over_time(georefresh_audit_table_bytes[30m] offset 30m))
          and on (pipeline) georefresh_audit_table_bytes > 256e6
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The audit table of {{ $labels.pipeline }} keeps growing"
          runbook: docs/runbook.md#georefreshaudittablegrowing

      - alert: GeorefreshSlotGrowing
        expr: |
          min by (pipeline) (min_over_time(georefresh_retained_wal_bytes[15m]))
            > min by (pipeline) (min_over_time(georefresh_retained_wal_bytes[15m] offset 15m))
          and on (pipeline) georefresh_retained_wal_bytes > 1e9
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: "The slot of {{ $labels.pipeline }} keeps ever more WAL on its source"
          runbook: docs/runbook.md#georefreshslotgrowing

  # While one of these fires, some of the others cannot.
  - name: georefresh-blindness
    rules:
      - alert: GeorefreshNoMetrics
        expr: absent(georefresh_state_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker or server of georefresh reports metrics
          runbook: docs/runbook.md#georefreshnometrics

      - alert: GeorefreshStateUnreadable
        expr: count(max by (pipeline) (georefresh_state_up) == 0) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No process can read the state of some pipelines
          runbook: docs/runbook.md#georefreshstateunreadable

      - alert: GeorefreshSourceUnreadable
        expr: max by (pipeline) (georefresh_source_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "No process can measure the lag of {{ $labels.pipeline }}"
          runbook: docs/runbook.md#georefreshsourceunreadable
