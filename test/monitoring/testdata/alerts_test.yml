# For `promtool test rules`. A sample comes each minute. Where an alert fires, a worker
# and a server both report its gauges, and it must fire once.
rule_files: [../../../deploy/alerts.yml]
evaluation_interval: 1m

tests:
  - name: lag over its SLA
    interval: 1m
    input_series:
      - {series: 'georefresh_lag_seconds{pipeline="late", job="worker"}', values: 0+60x20}
      - {series: 'georefresh_lag_seconds{pipeline="late", job="server"}', values: 0+60x20}
      - {series: 'georefresh_sla_lag_seconds{pipeline="late", job="worker"}', values: 300x20}
      - {series: 'georefresh_sla_lag_seconds{pipeline="late", job="server"}', values: 300x20}
      - {series: 'georefresh_lag_seconds{pipeline="lenient"}', values: 0+60x20}
      - {series: 'georefresh_sla_lag_seconds{pipeline="lenient"}', values: 3600x20}
      - {series: 'georefresh_lag_seconds{pipeline="unlimited"}', values: 0+60x20}
      - {series: 'georefresh_lag_seconds{pipeline="paused"}', values: 0+60x20}
      - {series: 'georefresh_sla_lag_seconds{pipeline="paused"}', values: 300x20}
      - {series: 'georefresh_pipeline_state{pipeline="paused", state="paused"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 7m, alertname: GeorefreshLagOverSLA, exp_alerts: []}
      - eval_time: 10m
        alertname: GeorefreshLagOverSLA
        exp_alerts:
          - exp_labels: {pipeline: late, severity: critical}
            exp_annotations:
              summary: "late is 10m 0s behind its source"
              runbook: docs/runbook.md#georefreshlagoversla

  - name: lag that keeps growing
    interval: 1m
    input_series:
      - {series: 'georefresh_lag_rows{pipeline="swamped", job="worker"}', values: 0+100x70}
      - {series: 'georefresh_lag_rows{pipeline="swamped", job="server"}', values: 0+100x70}
      - {series: 'georefresh_lag_seconds{pipeline="swamped", job="worker"}', values: 0+30x70}
      - {series: 'georefresh_lag_seconds{pipeline="swamped", job="server"}', values: 0+30x70}
      # Runs every 15 minutes, on a source that gets busier.
      - {series: 'georefresh_lag_rows{pipeline="sawtooth"}', values: 0+100x14 10+110x14 20+120x14 30+130x14 40+140x14}
      - {series: 'georefresh_lag_seconds{pipeline="sawtooth"}', values: 0+60x14 0+60x14 0+60x14 0+60x14 0+60x14}
      - {series: 'georefresh_lag_rows{pipeline="draining"}', values: 90000-100x70}
      - {series: 'georefresh_lag_seconds{pipeline="draining"}', values: 600+60x70}
      - {series: 'georefresh_lag_rows{pipeline="paused"}', values: 0+100x70}
      - {series: 'georefresh_lag_seconds{pipeline="paused"}', values: 0+60x70}
      - {series: 'georefresh_pipeline_state{pipeline="paused", state="paused"}', values: 1x70}
      # Two that run nightly: one waits for its turn, and one is at work and falls behind.
      - {series: 'georefresh_lag_rows{pipeline="waiting"}', values: 0+100x70}
      - {series: 'georefresh_lag_seconds{pipeline="waiting"}', values: 0+60x70}
      - {series: 'georefresh_sla_run_every_seconds{pipeline="waiting"}', values: 108600x70}
      - {series: 'georefresh_last_batch_timestamp_seconds{pipeline="waiting"}', values: 0x70}
      - {series: 'georefresh_lag_rows{pipeline="working"}', values: 0+100x70}
      - {series: 'georefresh_lag_seconds{pipeline="working"}', values: 0+30x70}
      - {series: 'georefresh_sla_run_every_seconds{pipeline="working"}', values: 108600x70}
      - {series: 'georefresh_last_batch_timestamp_seconds{pipeline="working"}', values: 0+60x70}
    alert_rule_test:
      - {eval_time: 25m, alertname: GeorefreshLagGrowing, exp_alerts: []}
      - eval_time: 59m
        alertname: GeorefreshLagGrowing
        exp_alerts:
          - exp_labels: {pipeline: swamped, severity: warning}
            exp_annotations:
              summary: "The lag of swamped keeps growing"
              runbook: docs/runbook.md#georefreshlaggrowing
          - exp_labels: {pipeline: working, severity: warning}
            exp_annotations:
              summary: "The lag of working keeps growing"
              runbook: docs/runbook.md#georefreshlaggrowing

  - name: a pipeline that stopped running
    interval: 1m
    input_series:
      - {series: 'georefresh_sla_run_every_seconds{pipeline="stopped", job="worker"}', values: 600x40}
      - {series: 'georefresh_sla_run_every_seconds{pipeline="stopped", job="server"}', values: 600x40}
      - {series: 'georefresh_last_success_timestamp_seconds{pipeline="stopped", job="worker"}', values: 0+60x10 600x29}
      - {series: 'georefresh_last_success_timestamp_seconds{pipeline="stopped", job="server"}', values: 0+60x10 600x29}
      - {series: 'georefresh_sla_run_every_seconds{pipeline="never"}', values: _x20 600x20}
      - {series: 'georefresh_sla_run_every_seconds{pipeline="idle"}', values: 600x40}
      - {series: 'georefresh_last_success_timestamp_seconds{pipeline="idle"}', values: 0+60x40}
      - {series: 'georefresh_last_batch_timestamp_seconds{pipeline="idle"}', values: 0x40}
      - {series: 'georefresh_sla_run_every_seconds{pipeline="loading"}', values: 600x40}
      - {series: 'georefresh_last_batch_timestamp_seconds{pipeline="loading"}', values: 0+60x40}
      - {series: 'georefresh_sla_run_every_seconds{pipeline="paused"}', values: 600x40}
      - {series: 'georefresh_pipeline_state{pipeline="paused", state="paused"}', values: 1x40}
      - {series: 'georefresh_last_success_timestamp_seconds{pipeline="unscheduled"}', values: 0x40}
    alert_rule_test:
      - {eval_time: 22m, alertname: GeorefreshPipelineStopped, exp_alerts: []}
      - eval_time: 30m
        alertname: GeorefreshPipelineStopped
        exp_alerts:
          - exp_labels: {pipeline: stopped, severity: critical}
            exp_annotations:
              summary: "stopped has not run within 10m 0s"
              runbook: docs/runbook.md#georefreshpipelinestopped
          - exp_labels: {pipeline: never, severity: critical}
            exp_annotations:
              summary: "never has not run within 10m 0s"
              runbook: docs/runbook.md#georefreshpipelinestopped

  - name: a file that did not arrive
    interval: 1m
    input_series:
      - {series: 'georefresh_sla_file_every_seconds{pipeline="missing", job="worker"}', values: 600x30}
      - {series: 'georefresh_sla_file_every_seconds{pipeline="missing", job="server"}', values: 600x30}
      - {series: 'georefresh_last_file_timestamp_seconds{pipeline="missing", job="worker"}', values: 0x30}
      - {series: 'georefresh_last_file_timestamp_seconds{pipeline="missing", job="server"}', values: 0x30}
      - {series: 'georefresh_lag_rows{pipeline="missing", job="worker"}', values: 0x30}
      - {series: 'georefresh_lag_rows{pipeline="missing", job="server"}', values: 0x30}
      - {series: 'georefresh_sla_file_every_seconds{pipeline="punctual"}', values: 600x30}
      - {series: 'georefresh_last_file_timestamp_seconds{pipeline="punctual"}', values: 0x8 540x8 1080x12}
      # Its file has come, and no run has taken it.
      - {series: 'georefresh_sla_file_every_seconds{pipeline="untaken"}', values: 600x30}
      - {series: 'georefresh_last_file_timestamp_seconds{pipeline="untaken"}', values: 0x30}
      - {series: 'georefresh_lag_rows{pipeline="untaken"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 12m, alertname: GeorefreshFileMissing, exp_alerts: []}
      - eval_time: 20m
        alertname: GeorefreshFileMissing
        exp_alerts:
          - exp_labels: {pipeline: missing, severity: warning}
            exp_annotations:
              summary: "No file has come for missing within 10m 0s"
              runbook: docs/runbook.md#georefreshfilemissing

  - name: purges that are stuck
    interval: 1m
    input_series:
      - {series: 'georefresh_purge_lag_seconds{pipeline="p", cache="down", job="worker"}', values: 0+60x30}
      - {series: 'georefresh_purge_lag_seconds{pipeline="p", cache="down", job="server"}', values: 0+60x30}
      - {series: 'georefresh_purge_lag_seconds{pipeline="p", cache="busy"}', values: 5x30}
    alert_rule_test:
      - {eval_time: 12m, alertname: GeorefreshPurgesStuck, exp_alerts: []}
      - eval_time: 20m
        alertname: GeorefreshPurgesStuck
        exp_alerts:
          - exp_labels: {pipeline: p, cache: down, severity: critical}
            exp_annotations:
              summary: "The cache down has stale tiles of p"
              runbook: docs/runbook.md#georefreshpurgesstuck

  - name: a failure, until a run succeeds
    interval: 1m
    input_series:
      - {series: 'georefresh_pipeline_state{pipeline="p", state="failed", job="worker"}', values: 1x5 0x5}
      - {series: 'georefresh_pipeline_state{pipeline="p", state="failed", job="server"}', values: 1x5 0x5}
      - {series: 'georefresh_pipeline_state{pipeline="q", state="ok"}', values: 1x11}
    alert_rule_test:
      - eval_time: 3m
        alertname: GeorefreshPipelineFailed
        exp_alerts:
          - exp_labels: {pipeline: p, severity: critical}
            exp_annotations:
              summary: "A run of p has failed"
              runbook: docs/runbook.md#georefreshpipelinefailed
      - {eval_time: 8m, alertname: GeorefreshPipelineFailed, exp_alerts: []}

  - name: a hold, until it is decided
    interval: 1m
    input_series:
      - {series: 'georefresh_pipeline_state{pipeline="p", state="held", job="worker"}', values: 1x5 0x5}
      - {series: 'georefresh_pipeline_state{pipeline="p", state="held", job="server"}', values: 1x5 0x5}
      - {series: 'georefresh_pipeline_state{pipeline="q", state="failed"}', values: 1x11}
    alert_rule_test:
      - eval_time: 3m
        alertname: GeorefreshPipelineHeld
        exp_alerts:
          - exp_labels: {pipeline: p, severity: critical}
            exp_annotations:
              summary: "A change to p waits to be approved or rejected"
              runbook: docs/runbook.md#georefreshpipelineheld
      - {eval_time: 8m, alertname: GeorefreshPipelineHeld, exp_alerts: []}

  - name: a step that is retried without end
    interval: 1m
    input_series:
      - {series: 'georefresh_retrying_seconds{pipeline="p", job="worker"}', values: 0+60x15}
      - {series: 'georefresh_retrying_seconds{pipeline="p", job="server"}', values: 0+60x15}
      - {series: 'georefresh_retrying_seconds{pipeline="brief"}', values: 0+60x5 0x10}
    alert_rule_test:
      - {eval_time: 5m, alertname: GeorefreshStepRetrying, exp_alerts: []}
      - eval_time: 12m
        alertname: GeorefreshStepRetrying
        exp_alerts:
          - exp_labels: {pipeline: p, severity: warning}
            exp_annotations:
              summary: "A step of p keeps failing"
              runbook: docs/runbook.md#georefreshstepretrying

  - name: drift, until it is repaired
    interval: 1m
    input_series:
      - {series: 'georefresh_drifting{pipeline="p", job="worker"}', values: 1x5 0x5}
      - {series: 'georefresh_drifting{pipeline="p", job="server"}', values: 1x5 0x5}
    alert_rule_test:
      - eval_time: 3m
        alertname: GeorefreshDrifting
        exp_alerts:
          - exp_labels: {pipeline: p, severity: warning}
            exp_annotations:
              summary: "The target of p differs from its source"
              runbook: docs/runbook.md#georefreshdrifting
      - {eval_time: 8m, alertname: GeorefreshDrifting, exp_alerts: []}

  - name: one dead letter
    interval: 1m
    input_series:
      - {series: 'georefresh_dead_letters{pipeline="p", job="worker"}', values: 0x4 1x5}
      - {series: 'georefresh_dead_letters{pipeline="p", job="server"}', values: 0x4 1x5}
    alert_rule_test:
      - {eval_time: 3m, alertname: GeorefreshDeadLetters, exp_alerts: []}
      - eval_time: 8m
        alertname: GeorefreshDeadLetters
        exp_alerts:
          - exp_labels: {pipeline: p, severity: warning}
            exp_annotations:
              summary: "p has dead letters: 1"
              runbook: docs/runbook.md#georefreshdeadletters

  - name: bloat that no reindex removes
    interval: 1m
    input_series:
      - {series: 'georefresh_index_bloat_ratio{pipeline="p", index="stuck", job="worker"}', values: 0.31x40}
      - {series: 'georefresh_index_bloat_ratio{pipeline="p", index="stuck", job="server"}', values: 0.31x40}
      - {series: 'georefresh_index_bloat_ratio{pipeline="p", index="rebuilt"}', values: 0.5x10 0x30}
      - {series: 'georefresh_index_bloat_ratio{pipeline="p", index="fair"}', values: 0.3x40}
    alert_rule_test:
      - {eval_time: 9m, alertname: GeorefreshIndexBloat, exp_alerts: []}
      - eval_time: 35m
        alertname: GeorefreshIndexBloat
        exp_alerts:
          - exp_labels: {pipeline: p, index: stuck, severity: warning}
            exp_annotations:
              summary: "31% of the index stuck is bloat"
              runbook: docs/runbook.md#georefreshindexbloat

  - name: an audit table that keeps growing
    interval: 1m
    input_series:
      - {series: 'georefresh_audit_table_bytes{pipeline="growing", job="worker"}', values: 300000000+1000000x130}
      - {series: 'georefresh_audit_table_bytes{pipeline="growing", job="server"}', values: 300000000+1000000x130}
      - {series: 'georefresh_audit_table_bytes{pipeline="small"}', values: 0+1000x130}
      # One bulk edit, whose space is then used again.
      - {series: 'georefresh_audit_table_bytes{pipeline="bulk"}', values: 1000x39 900000000x90}
    alert_rule_test:
      - {eval_time: 80m, alertname: GeorefreshAuditTableGrowing, exp_alerts: []}
      - eval_time: 110m
        alertname: GeorefreshAuditTableGrowing
        exp_alerts:
          - exp_labels: {pipeline: growing, severity: warning}
            exp_annotations:
              summary: "The audit table of growing keeps growing"
              runbook: docs/runbook.md#georefreshaudittablegrowing

  - name: a slot that keeps growing
    interval: 1m
    input_series:
      - {series: 'georefresh_retained_wal_bytes{pipeline="growing", job="worker"}', values: 0+100000000x70}
      - {series: 'georefresh_retained_wal_bytes{pipeline="growing", job="server"}', values: 0+100000000x70}
      - {series: 'georefresh_retained_wal_bytes{pipeline="small"}', values: 0+1000x70}
      - {series: 'georefresh_retained_wal_bytes{pipeline="advancing"}', values: 1500000000+100000000x9 1500000000+100000000x9 1500000000+100000000x9 1500000000+100000000x9 1500000000+100000000x9 1500000000+100000000x9 1500000000+100000000x9}
    alert_rule_test:
      - {eval_time: 40m, alertname: GeorefreshSlotGrowing, exp_alerts: []}
      - eval_time: 65m
        alertname: GeorefreshSlotGrowing
        exp_alerts:
          - exp_labels: {pipeline: growing, severity: critical}
            exp_annotations:
              summary: "The slot of growing keeps ever more WAL on its source"
              runbook: docs/runbook.md#georefreshslotgrowing

  - name: no metrics at all
    interval: 1m
    input_series:
      - {series: 'georefresh_state_up{pipeline="p", job="worker"}', values: 1x4 stale}
      - {series: 'georefresh_state_up{pipeline="p", job="server"}', values: 1x4 stale}
    alert_rule_test:
      - {eval_time: 4m, alertname: GeorefreshNoMetrics, exp_alerts: []}
      - eval_time: 12m
        alertname: GeorefreshNoMetrics
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No worker or server of georefresh reports metrics"
              runbook: docs/runbook.md#georefreshnometrics

  - name: a state that nobody can read makes one alert for all pipelines
    interval: 1m
    input_series:
      # For a while, only the server cannot.
      - {series: 'georefresh_state_up{pipeline="p", job="server"}', values: 0x20}
      - {series: 'georefresh_state_up{pipeline="p", job="worker"}', values: 1x9 0x10}
      - {series: 'georefresh_state_up{pipeline="q", job="worker"}', values: 1x9 0x10}
      - {series: 'georefresh_state_up{pipeline="q", job="server"}', values: 1x9 0x10}
    alert_rule_test:
      - {eval_time: 9m, alertname: GeorefreshStateUnreadable, exp_alerts: []}
      - eval_time: 18m
        alertname: GeorefreshStateUnreadable
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No process can read the state of some pipelines"
              runbook: docs/runbook.md#georefreshstateunreadable

  - name: a source that nobody can read
    interval: 1m
    input_series:
      - {series: 'georefresh_source_up{pipeline="p", job="worker"}', values: 0x15}
      - {series: 'georefresh_source_up{pipeline="p", job="server"}', values: 0x15}
      - {series: 'georefresh_source_up{pipeline="walled", job="server"}', values: 0x15}
      - {series: 'georefresh_source_up{pipeline="walled", job="worker"}', values: 1x15}
    alert_rule_test:
      - {eval_time: 5m, alertname: GeorefreshSourceUnreadable, exp_alerts: []}
      - eval_time: 12m
        alertname: GeorefreshSourceUnreadable
        exp_alerts:
          - exp_labels: {pipeline: p, severity: warning}
            exp_annotations:
              summary: "No process can measure the lag of p"
              runbook: docs/runbook.md#georefreshsourceunreadable
