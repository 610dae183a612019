-- The schema sample keeps the data as it was published. Every change starts from
-- there, so the sources neither grow nor drift however long the demo runs.

ALTER TABLE sample.counties_a ADD PRIMARY KEY (id);
ALTER TABLE sample.counties_b ADD PRIMARY KEY (id);

CREATE TABLE public.counties (
    id    text PRIMARY KEY,
    name  text NOT NULL,
    state text NOT NULL,
    geom  geometry(MultiPolygon, 4326)
);
INSERT INTO public.counties
SELECT id, properties ->> 'name', properties ->> 'state', ST_Multi(geom) FROM sample.counties_a;

-- The counties whose shapes the demo edits: those of one valid ring. In the west,
-- a longitude that is taken for a latitude is out of range.
CREATE TABLE sample.outlines AS
SELECT id, ST_ExteriorRing(geom) AS ring FROM sample.counties_a
WHERE GeometryType(geom) = 'POLYGON' AND ST_NRings(geom) = 1 AND ST_NPoints(geom) > 12 AND ST_IsValid(geom, 0) AND ST_XMax(geom) < -91;

-- The week in time order.
CREATE TABLE sample.week AS
SELECT row_number() OVER (ORDER BY (properties ->> 'time')::bigint, id) - 1 AS n, id,
    (properties ->> 'mag')::numeric AS mag, properties ->> 'place' AS place,
    to_timestamp((properties ->> 'time')::bigint / 1000.0) AS time, geom
FROM sample.quakes;
ALTER TABLE sample.week ADD PRIMARY KEY (n);

CREATE TABLE public.quakes (
    id         text PRIMARY KEY,
    mag        numeric,
    place      text,
    time       timestamptz NOT NULL,
    status     text NOT NULL, -- automatic, reviewed, withdrawn or archived
    geom       geometry(PointZ, 4326),
    updated_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON public.quakes (updated_at, id);
CREATE FUNCTION public.touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.updated_at = now(); RETURN NEW; END';
CREATE TRIGGER touch BEFORE INSERT OR UPDATE ON public.quakes FOR EACH ROW EXECUTE FUNCTION public.touch();
