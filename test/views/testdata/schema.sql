-- A layer with each kind of join: inner, a chain, a link table, and one by shape.
CREATE TABLE regions (code text PRIMARY KEY, name text);
CREATE TABLE owners (id int PRIMARY KEY, name text, region text, listed boolean DEFAULT true, phone text);
CREATE TABLE parcels (id bigint PRIMARY KEY, owner_id int, geom geometry(Point, 4326));
CREATE TABLE tags (id int PRIMARY KEY, name text);
CREATE TABLE tagged (parcel_id int, tag_id int, PRIMARY KEY (parcel_id, tag_id));
CREATE TABLE zones (name text PRIMARY KEY, geom geometry);
CREATE INDEX ON owners (region);
CREATE INDEX ON parcels (owner_id);
CREATE INDEX ON parcels USING gist (geom);
CREATE INDEX ON tagged (tag_id);
CREATE INDEX ON zones USING gist (geom);

CREATE VIEW map AS
SELECT p.id, o.name AS owner, r.name AS region, t.tags,
    (SELECT min(z.name) FROM zones z WHERE ST_Intersects(z.geom, p.geom)) AS zone, p.geom
FROM parcels p
JOIN owners o ON o.id = p.owner_id AND o.listed
LEFT JOIN regions r ON r.code = o.region
LEFT JOIN (
    SELECT parcel_id, string_agg(name, ' ' ORDER BY name) AS tags FROM tagged JOIN tags ON id = tag_id GROUP BY parcel_id
) t ON t.parcel_id = p.id;

INSERT INTO regions VALUES ('n', 'North'), ('s', 'South');
INSERT INTO owners SELECT i, 'owner ' || i, CASE WHEN i <= 2 THEN 'n' ELSE 's' END FROM generate_series(1, 10) i;
-- The owner 1 has the parcels 1 to 3, and so on.
INSERT INTO parcels SELECT i, (i + 2) / 3, ST_Point(i * 5, 10, 4326) FROM generate_series(1, 30) i;
INSERT INTO tags VALUES (1, 'farm'), (2, 'wood');
INSERT INTO tagged VALUES (1, 1), (1, 2), (20, 1);
