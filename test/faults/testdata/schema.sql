-- The source. Its versions come from one sequence, so a higher one is a later one.
CREATE SEQUENCE versions;
CREATE TABLE t (
    id         integer PRIMARY KEY,
    name       text,
    geom       geometry,
    version    bigint,
    deleted    boolean NOT NULL DEFAULT false,
    updated_at timestamptz NOT NULL
);
CREATE INDEX ON t (updated_at, id);

CREATE FUNCTION spot(i bigint) RETURNS geometry RETURN ST_Point(i * 37 % 340 - 169.7, i * 11 % 160 - 79.7, 4326);
CREATE FUNCTION is_bad(shape geometry) RETURNS boolean RETURN ST_YMax(shape) > 90;

-- now() is the start of the transaction, which is the hard case for a watermark.
-- An update that sets the version keeps it, so that a row can be put back as it was.
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.updated_at = now();
    IF TG_OP = 'INSERT' OR NEW.version = OLD.version THEN NEW.version = nextval('versions'); END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER stamp BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION stamp();

-- Leaving the layer counts as a version of its own.
CREATE TABLE departure (id integer, version bigint DEFAULT nextval('versions'), PRIMARY KEY (id, version));
CREATE FUNCTION depart() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' OR NEW.deleted OR NEW.id <> OLD.id THEN INSERT INTO departure VALUES (OLD.id); END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER depart AFTER UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION depart();

-- Waits while a test has shut the gate at this place, for this row or, as row 0, for all.
CREATE FUNCTION pass(place text, id integer) RETURNS void LANGUAGE sql AS $$
    SELECT pg_advisory_lock_shared(hashtext(place), n), pg_advisory_unlock_shared(hashtext(place), n) FROM unnest(ARRAY[0, id]) n;
    SELECT;
$$;
CREATE FUNCTION gated(id integer, name text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pass('transform', id);
    RETURN name;
END $$;

-- Each committed write to the target. tiles has those of zoom 6 where the row was and is shown.
CREATE TABLE witness (
    n        bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    xid      xid8 NOT NULL DEFAULT pg_current_xact_id(),
    id       integer NOT NULL,
    batch_id text, -- NULL for a hard delete
    active   boolean NOT NULL,
    version  bigint NOT NULL,
    tiles    text[] NOT NULL
);
CREATE FUNCTION tile(shape geometry) RETURNS text RETURN (
    SELECT format('6/%s/%s', floor((ST_X(p) + 180) / 360 * 64), floor((1 - asinh(tan(radians(ST_Y(p)))) / pi()) * 32))
    FROM ST_GeometryN(ST_Points(shape), 1) p);
CREATE FUNCTION testify() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    was boolean = TG_OP <> 'INSERT' AND (to_jsonb(OLD) -> 'is_active') IS DISTINCT FROM 'false';
    is_now boolean = TG_OP <> 'DELETE' AND (to_jsonb(NEW) -> 'is_active') IS DISTINCT FROM 'false';
BEGIN
    INSERT INTO witness (id, batch_id, active, version, tiles)
    VALUES (coalesce(NEW.id, OLD.id), NEW.batch_id, is_now, coalesce(NEW.version, OLD.version),
        array_remove(ARRAY[CASE WHEN was THEN tile(OLD.geom) END, CASE WHEN is_now THEN tile(NEW.geom) END], NULL));
    PERFORM pass('apply', coalesce(NEW.id, OLD.id));
    RETURN NULL;
END $$;

-- The target is made beforehand, so that the witness sees the first load too.
CREATE SCHEMA live;
CREATE TABLE live.t (
    id        integer PRIMARY KEY,
    name      text,
    geom      geometry,
    version   bigint,
    is_active boolean NOT NULL DEFAULT true,
    batch_id  text
);
CREATE TRIGGER testify AFTER INSERT OR UPDATE OR DELETE ON live.t FOR EACH ROW EXECUTE FUNCTION testify();
