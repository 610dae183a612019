-- An invented land registry: two owners, and a parcel for each in British National Grid.
CREATE EXTENSION IF NOT EXISTS postgis;
CREATE SCHEMA land;

CREATE TABLE land.owners (id integer PRIMARY KEY, name text NOT NULL, phone text);
CREATE TABLE land.parcels (id integer PRIMARY KEY, owner_id integer REFERENCES land.owners, geom geometry(Polygon, 27700));
CREATE INDEX ON land.parcels (owner_id);

CREATE VIEW land.parcel_map AS
SELECT p.id, o.name AS owner, p.geom FROM land.parcels p LEFT JOIN land.owners o ON o.id = p.owner_id;

INSERT INTO land.owners VALUES (1, 'Harbour Trust', NULL), (2, 'Water Board', NULL);
INSERT INTO land.parcels VALUES
    (1, 1, ST_MakeEnvelope(530000, 180000, 530100, 180100, 27700)),
    (2, 2, ST_MakeEnvelope(384000, 398000, 384100, 398100, 27700));
