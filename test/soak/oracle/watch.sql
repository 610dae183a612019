-- Triggers log each write to a target, each batch and each failure, in the
-- transaction that makes it. So the logs have what was committed, and outlast the retention.
CREATE SCHEMA oracle;

CREATE TABLE oracle.write (
    seq bigserial, layer text, xid xid8 DEFAULT pg_current_xact_id(),
    id bigint, rev bigint, name text, shape text, gone boolean
);
CREATE FUNCTION oracle.log_write() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE r record := coalesce(NEW, OLD);
BEGIN
    INSERT INTO oracle.write (layer, id, rev, name, shape, gone)
    VALUES (TG_TABLE_NAME, r.id, r.rev, r.name, ST_AsGeoJSON(r.geom), TG_OP = 'DELETE' OR to_jsonb(r) @> '{"is_active": false}');
    RETURN NULL;
END $$;

CREATE TABLE oracle.batch (
    seq bigserial, layer text, xid xid8 DEFAULT pg_current_xact_id(), at timestamptz DEFAULT clock_timestamp(),
    number bigint, key text, kind text, written bigint, taken bigint, caught_up timestamptz
);
CREATE FUNCTION oracle.log_batch() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE written bigint := NEW.inserted + NEW.updated + NEW.deleted;
BEGIN
    INSERT INTO oracle.batch (layer, number, key, kind, written, taken, caught_up)
    SELECT p.name, NEW.number, NEW.key, NEW.kind, written, written + NEW.unchanged + NEW.quarantined, p.caught_up_at
    FROM georefresh.pipeline p WHERE p.id = NEW.pipeline_id;
    RETURN NULL;
END $$;
CREATE TRIGGER oracle AFTER INSERT ON georefresh.batch FOR EACH ROW EXECUTE FUNCTION oracle.log_batch();

CREATE TABLE oracle.mishap (layer text, failure text, reread text);
CREATE FUNCTION oracle.log_mishap() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    INSERT INTO oracle.mishap VALUES (NEW.name, coalesce(NEW.failure, ''), NEW.baseline_reason);
    RETURN NULL;
END $$;
CREATE TRIGGER oracle AFTER UPDATE OF failure, baseline_reason ON georefresh.pipeline FOR EACH ROW EXECUTE FUNCTION oracle.log_mishap();
