CREATE TABLE t (
    id bigint PRIMARY KEY, kind text, lane integer, at timestamptz,
    people integer, speed float8, price numeric, wait interval, geom geometry);

-- Two triangles with a common border, a disc that overlaps both and is cut into pieces, and a bow tie.
CREATE TABLE zones (code text PRIMARY KEY, name text, geom geometry);
INSERT INTO zones VALUES
    ('b', 'lower', ST_Segmentize('SRID=4326;POLYGON((1 1, 9 1, 9 9, 1 1))'::geometry, 0.125)),
    ('c', 'upper', 'SRID=4326;POLYGON((1 1, 9 9, 1 9, 1 1))'),
    ('a', 'disc', ST_Buffer(ST_Point(7, 7, 4326), 2, 50)),
    ('d', 'bow tie', 'SRID=4326;POLYGON((9 1, 12 5, 12 1, 9 5, 9 1))');

-- want is what each rollup must equal. checked has a row for each rollup after each batch.
CREATE TABLE want (name text PRIMARY KEY, query text);
CREATE TABLE checked (batch bigint, kind text, name text, difference text);

CREATE FUNCTION difference(w want) RETURNS text LANGUAGE plpgsql SET timezone = 'UTC' SET jit = off AS $$
DECLARE
    result text;
BEGIN
    EXECUTE format($q$
        WITH fresh AS (SELECT q::text FROM (%s) q), kept AS (SELECT q::text FROM %s q)
        SELECT string_agg(left(line, 300), E'\n') FROM (
            SELECT 'missing ' || q FROM (TABLE fresh EXCEPT ALL TABLE kept) m
            UNION ALL SELECT 'extra ' || q FROM (TABLE kept EXCEPT ALL TABLE fresh) e) d(line)$q$, w.query, w.name) INTO result;
    RETURN result;
END $$;

-- The check runs as each batch commits. Apply has made all constraints immediate by then, so it is put off again.
CREATE FUNCTION put_off() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN SET CONSTRAINTS georefresh.oracle DEFERRED; RETURN NEW; END';
CREATE FUNCTION oracle() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO checked SELECT NEW.number, NEW.kind, w.name, difference(w) FROM want w
    WHERE NEW.pipeline_id = (SELECT id FROM georefresh.pipeline WHERE name = 'p'); -- a layer numbers its own
    RETURN NULL;
END $$;
CREATE TRIGGER put_off BEFORE INSERT ON georefresh.batch FOR EACH ROW EXECUTE FUNCTION put_off();
CREATE CONSTRAINT TRIGGER oracle AFTER INSERT ON georefresh.batch DEFERRABLE FOR EACH ROW EXECUTE FUNCTION oracle();
