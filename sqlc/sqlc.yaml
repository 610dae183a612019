version: "2"
sql:
  - engine: postgresql
    schema: [namespace.sql, migrations, delta.sql]
    queries: queries
    gen:
      go:
        package: sqlc
        out: .
        sql_package: pgx/v5
        emit_pointers_for_null_types: true
        omit_unused_structs: true
        query_parameter_limit: 3
        rename:
          georefresh_backlog: Backlog
          georefresh_batch: Batch
          georefresh_change: Change
          georefresh_consumer: Consumer
          georefresh_dead_letter: DeadLetter
          georefresh_definition: Definition
          georefresh_gate_hold: GateHold
          georefresh_hold: Hold
          georefresh_inbox: Inbox
          georefresh_index_size: IndexSize
          georefresh_notice: Notice
          georefresh_pipeline: Pipeline
          georefresh_rollback: Rollback
          georefresh_stage: Stage
          georefresh_suspect: Suspect
          georefresh_verdict: Verdict
          georefresh_verification: Verification
          georefresh_verification_range: VerificationRange
          uid: UID
        overrides:
          - {db_type: timestamptz, go_type: time.Time}
          - {db_type: timestamptz, nullable: true, go_type: {import: time, type: Time, pointer: true}}
          - {db_type: pg_catalog.interval, go_type: time.Duration}
          - {db_type: interval, go_type: time.Duration}
          - {db_type: oid, go_type: uint32}
