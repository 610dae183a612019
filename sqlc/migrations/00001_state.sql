-- Throughout this schema, a key is the text of a text[] of the key's values, a
-- row's values are their texts in the order of its definition's layout, and a
-- geometry is EWKB. So one set of tables serves pipelines of any shape.

-- +goose Up

CREATE TABLE georefresh.pipeline (
    id                 integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    name               text NOT NULL UNIQUE,
    -- Tells this pipeline from its namesakes, in a shared source or Temporal namespace.
    uid                text NOT NULL DEFAULT right(gen_random_uuid()::text, 12),
    paused             boolean NOT NULL DEFAULT false,
    definition         integer NOT NULL DEFAULT 0,
    -- Rises whenever a new baseline falls due, which voids all work in flight.
    generation         bigint NOT NULL DEFAULT 0,
    baseline           text NOT NULL DEFAULT 'due' CHECK (baseline IN ('due', 'loading', 'done')),
    baseline_reason    text NOT NULL DEFAULT 'it has not run yet',
    checkpoint         jsonb,
    checkpoint_version bigint NOT NULL DEFAULT 0,
    -- The backlog that the checkpoint is in the middle of, or the baseline's plan.
    open_backlog       bigint,
    -- Every change committed in the source before this time has been applied.
    caught_up_at       timestamptz,
    last_batch         bigint NOT NULL DEFAULT 0,
    active_rows        bigint NOT NULL DEFAULT 0,
    stored_rows        bigint NOT NULL DEFAULT 0,
    -- The sum of row_hash over the active rows, wrapped to 64 bits.
    checksum           bigint NOT NULL DEFAULT 0,
    recounts           bigint NOT NULL DEFAULT 0,
    -- The outbox no longer holds the batches up to this one.
    outbox_pruned      bigint NOT NULL DEFAULT 0,
    -- The caches were seen to serve fresh tiles as of this batch.
    tiles_tested       bigint NOT NULL DEFAULT 0,
    -- The workflow that follows the source. Any other waits until its term is over.
    follower           text,
    followed_until     timestamptz,
    pruned_at          timestamptz NOT NULL DEFAULT now(),
    failure            text,
    failed_at          timestamptz
);

CREATE TABLE georefresh.definition (
    pipeline_id integer NOT NULL REFERENCES georefresh.pipeline ON DELETE CASCADE,
    number      integer NOT NULL,
    hash        text NOT NULL,
    settings    jsonb NOT NULL,
    layout      jsonb NOT NULL,
    -- When the file that had it was last written.
    written_at  timestamptz NOT NULL,
    adopted_at  timestamptz NOT NULL DEFAULT now(),
    replaced_at timestamptz,
    PRIMARY KEY (pipeline_id, number)
);

-- What a pipeline may have put into its source. It is noted first and forgotten
-- last, so that a crash or a failure in between leaves no trigger behind.
CREATE TABLE georefresh.footprint (
    pipeline_id integer NOT NULL REFERENCES georefresh.pipeline ON DELETE CASCADE,
    name        text NOT NULL,
    noted_at    timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (pipeline_id, name)
);

-- Pending changes that are judged as one, however many batches they take.
CREATE TABLE georefresh.backlog (
    id               bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    pipeline_id      integer NOT NULL REFERENCES georefresh.pipeline ON DELETE CASCADE,
    generation       bigint NOT NULL,
    kind             text NOT NULL CHECK (kind IN ('refresh', 'baseline', 'backfill', 'queue')),
    filter           jsonb NOT NULL DEFAULT '{}',
    layer_rows       bigint NOT NULL,
    expected_deletes bigint NOT NULL DEFAULT 0,
    deleted          bigint NOT NULL DEFAULT 0,
    opened_at        timestamptz NOT NULL,
    touched_at       timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON georefresh.backlog (pipeline_id);

-- One batch's worth of a backlog: keys or a range of keys. Apply deletes it.
CREATE TABLE georefresh.change (
    id           bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    backlog_id   bigint NOT NULL REFERENCES georefresh.backlog ON DELETE CASCADE,
    keys         text[],
    after_key    text,
    last_key     text,
    size         integer NOT NULL,
    slow         boolean NOT NULL,
    -- For a change that moves the checkpoint: from which version, to where,
    -- and whether the backlog goes on beyond it.
    from_version bigint,
    checkpoint   jsonb,
    more         boolean NOT NULL
);
CREATE INDEX ON georefresh.change (backlog_id, id);

-- One attempt to read and transform a change. Within a pipeline, a higher
-- number means a later snapshot of the source.
CREATE TABLE georefresh.stage (
    number      bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    pipeline_id integer NOT NULL REFERENCES georefresh.pipeline ON DELETE CASCADE,
    backlog_id  bigint NOT NULL,
    change_id   bigint NOT NULL,
    definition  text NOT NULL,
    state       text NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'ready', 'applied', 'void')),
    size        integer NOT NULL DEFAULT 0,
    opened_at   timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON georefresh.stage (pipeline_id, number);

-- Unlogged, since a stage can be read again. Apply notices one that a crash emptied.
CREATE UNLOGGED TABLE georefresh.stage_row (
    stage   bigint NOT NULL,
    n       integer NOT NULL,
    key     text NOT NULL,
    kind    text NOT NULL, -- row, gone, dead or slow
    active  boolean,
    vals    text[],
    geom    bytea,
    quality text,          -- clean, repaired or snapped
    reason  text,
    payload jsonb
);
ALTER TABLE georefresh.stage_row ALTER vals SET STORAGE EXTERNAL, ALTER geom SET STORAGE EXTERNAL;
CREATE INDEX ON georefresh.stage_row (stage);

CREATE TABLE georefresh.batch (
    pipeline_id   integer NOT NULL REFERENCES georefresh.pipeline ON DELETE CASCADE,
    number        bigint NOT NULL,
    key           text NOT NULL,
    run           text NOT NULL,
    kind          text NOT NULL, -- its backlog's, or load, or purge
    definition    integer NOT NULL,
    checkpoint    jsonb,
    inserted      bigint NOT NULL,
    updated       bigint NOT NULL,
    deleted       bigint NOT NULL,
    unchanged     bigint NOT NULL,
    clean         bigint NOT NULL,
    repaired      bigint NOT NULL,
    snapped       bigint NOT NULL,
    quarantined   bigint NOT NULL,
    checksum      bigint NOT NULL,
    dirty_tiles   bigint NOT NULL DEFAULT 0,
    -- NULL until the smoke test has run; then '' or what it found.
    smoke_failure text,
    duration_ms   bigint NOT NULL,
    applied_at    timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (pipeline_id, number),
    UNIQUE (pipeline_id, key)
);
CREATE INDEX ON georefresh.batch (pipeline_id, run);
CREATE INDEX ON georefresh.batch (pipeline_id, number) WHERE smoke_failure IS NULL;
CREATE INDEX ON georefresh.batch (pipeline_id, number) WHERE smoke_failure <> '';

-- What a batch replaced, and the hash of what it wrote. The tables that take a
-- row for each key have no foreign key, whose check would cost as much as the row.
CREATE TABLE georefresh.version (
    pipeline_id integer NOT NULL,
    batch       bigint NOT NULL,
    key         text NOT NULL,
    old_active  boolean, -- NULL: there was no row
    old_vals    text[],
    old_geom    bytea,
    old_batch   text,
    new_active  boolean,
    new_hash    bigint
);
ALTER TABLE georefresh.version ALTER old_geom SET STORAGE EXTERNAL;
CREATE INDEX ON georefresh.version (pipeline_id, batch);

-- Apply keeps the keys unique. The index has only their start, so that any length fits.
CREATE TABLE georefresh.dead_letter (
    pipeline_id integer NOT NULL,
    key         text NOT NULL,
    reason      text NOT NULL,
    rejected    boolean NOT NULL,
    payload     jsonb,
    geom        bytea,
    batch       bigint NOT NULL,
    failed_at   timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON georefresh.dead_letter (pipeline_id, left(key, 400));

-- Keys to read again once their backlog is through.
CREATE TABLE georefresh.queue (
    pipeline_id integer NOT NULL,
    key         text NOT NULL,
    slow        boolean NOT NULL,
    stage       bigint NOT NULL -- only a later read takes the key off
);
CREATE INDEX ON georefresh.queue (pipeline_id, left(key, 400));

CREATE TABLE georefresh.hold (
    pipeline_id integer NOT NULL REFERENCES georefresh.pipeline ON DELETE CASCADE,
    -- A backfill is held apart from the refreshes, which go on beside it.
    backfill    boolean NOT NULL,
    filter      jsonb NOT NULL,
    deletes     bigint NOT NULL,
    -- Those of them that were carried out before they added up to a hold.
    applied     bigint NOT NULL,
    layer_rows  bigint NOT NULL,
    decision    text CHECK (decision IN ('approve', 'reject')),
    held_at     timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (pipeline_id, backfill)
);

CREATE TABLE georefresh.outbox (
    pipeline_id integer NOT NULL,
    batch       bigint NOT NULL,
    whole_layer boolean NOT NULL,
    -- The dirty tiles, once they have been worked out from the shapes.
    tiles       bytea,
    PRIMARY KEY (pipeline_id, batch),
    FOREIGN KEY (pipeline_id, batch) REFERENCES georefresh.batch ON DELETE CASCADE
);
CREATE INDEX ON georefresh.outbox (pipeline_id, batch) WHERE tiles IS NULL;

CREATE TABLE georefresh.outbox_shape (
    pipeline_id   integer NOT NULL,
    batch         bigint NOT NULL,
    old_geom      bytea, -- NULL also where it equals the new one
    new_geom      bytea,
    -- The row has both shapes, and none of the properties that tiles carry changed.
    geometry_only boolean NOT NULL
);
ALTER TABLE georefresh.outbox_shape ALTER old_geom SET STORAGE EXTERNAL, ALTER new_geom SET STORAGE EXTERNAL;
CREATE INDEX ON georefresh.outbox_shape (pipeline_id, batch);

CREATE TABLE georefresh.consumer (
    pipeline_id  integer NOT NULL REFERENCES georefresh.pipeline ON DELETE CASCADE,
    name         text NOT NULL,
    delivered    bigint NOT NULL,
    lease        text,
    leased_until timestamptz NOT NULL DEFAULT now(),
    not_before   timestamptz NOT NULL DEFAULT now(),
    -- A consumer that keeps its distance from others may go up to due_batch at due_at.
    due_batch    bigint NOT NULL DEFAULT 0,
    due_at       timestamptz NOT NULL DEFAULT now(),
    failure      text,
    seen_at      timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (pipeline_id, name)
);

-- An index's size when it was known to be compact, to measure bloat against.
CREATE TABLE georefresh.index_size (
    pipeline_id   integer NOT NULL REFERENCES georefresh.pipeline ON DELETE CASCADE,
    name          text NOT NULL,
    file          bigint NOT NULL,
    bytes_per_row double precision NOT NULL,
    PRIMARY KEY (pipeline_id, name)
);

-- Where a publication covers all tables, one without a primary key needs this to be deleted from.
ALTER TABLE georefresh.version REPLICA IDENTITY FULL;
ALTER TABLE georefresh.dead_letter REPLICA IDENTITY FULL;
ALTER TABLE georefresh.queue REPLICA IDENTITY FULL;
ALTER TABLE georefresh.outbox_shape REPLICA IDENTITY FULL;

-- +goose StatementBegin
CREATE FUNCTION georefresh.row_hash(vals text[], geom bytea) RETURNS bigint
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT ('x' || encode(substr(sha256(convert_to(vals::text, 'UTF8') || coalesce(geom, '')), 1, 8), 'hex'))::bit(64)::bigint
$$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION georefresh.wrap(total numeric) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT (mod(mod(coalesce(total, 0) + 2::numeric ^ 63, 2::numeric ^ 64) + 2::numeric ^ 64, 2::numeric ^ 64) - 2::numeric ^ 63)::bigint
$$;
-- +goose StatementEnd
