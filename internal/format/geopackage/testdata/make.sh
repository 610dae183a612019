#!/bin/sh
# Writes layers.gpkg.
set -eu
out=$(cd "$(dirname "$0")" && pwd)/layers.gpkg
cd "$(mktemp -d)"

cat >towns.csv <<'END'
code,name,people,area,capital,founded,seen,WKT
01001,Zürich,421878,87.88,1,1218-02-18,2024-05-06T07:08:09.123Z,POINT (530000 180000)
01002,,,,,,,
END
echo 'String(5),String,Integer64,Real,Integer(Boolean),Date,DateTime,String' >towns.csvt
cat >shapes.csv <<'END'
wkt,n
POINT ZM (1 2 3 4),
POINT EMPTY,
"LINESTRING M (0 0 5,1 1 6)",
POLYGON EMPTY,
"MULTIPOLYGON Z (((0 0 1,0 9 2,9 9 3,0 0 1)))",
"CURVEPOLYGON (COMPOUNDCURVE (CIRCULARSTRING (0 0,1 1,2 0),(2 0,0 0)))",
"MULTISURFACE Z (CURVEPOLYGON Z (CIRCULARSTRING Z (0 0 1,2 0 1,0 0 1)))",
"MULTICURVE ((0 0,1 1),CIRCULARSTRING (0 0,1 1,2 0))",
"GEOMETRYCOLLECTION (MULTIPOINT (1 2),MULTILINESTRING ((0 0,1 1)))",
"TIN Z (((0 0 0,0 1 0,1 0 1,0 0 0)))",
END

rm -f "$out"
ogr2ogr -a_srs EPSG:27700 -oo KEEP_GEOM_COLUMNS=NO -oo EMPTY_STRING_AS_NULL=YES -lco FID=objectid -lco GEOMETRY_NAME=shape "$out" towns.csv
ogr2ogr -update -a_srs EPSG:4326 -select wkt -lco SPATIAL_INDEX=NO "$out" shapes.csv
sqlite3 "$out" 'PRAGMA page_size = 512; VACUUM'
