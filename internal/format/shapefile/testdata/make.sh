#!/bin/sh
# Writes layers.zip.
set -eu
out=$(cd "$(dirname "$0")" && pwd)/layers.zip
cd "$(mktemp -d)"
mkdir layers

# layer NAME SHAPE_TYPE WKT...
layer() {
	name=$1 type=$2
	shift 2
	{ echo n,WKT; printf '1,"%s"\n' "$@"; } >"$name.csv"
	ogr2ogr -a_srs EPSG:4326 -select n -lco SHPT="$type" "layers/$name.shp" "$name.csv"
}
layer pointz POINTZ 'POINT Z (1 2 3)'
layer pointm POINTM 'POINT M (1 2 4)'
layer pointzm POINTZM 'POINT ZM (1 2 3 4)'
layer multipoint MULTIPOINT 'MULTIPOINT (1 2,3 4)'
layer multipointm MULTIPOINTM 'MULTIPOINT M (1 2 5,3 4 6)'
layer multipointzm MULTIPOINTZM 'MULTIPOINT ZM (1 2 3 4,5 6 7 8)'
layer line ARC 'LINESTRING (0 0,1 1)' 'MULTILINESTRING ((0 0,1 1),(2 2,3 3,4 2))'
layer linem ARCM 'LINESTRING M (0 0 5,1 1 6)'
layer linez ARCZ 'LINESTRING Z (0 0 5,1 1 6)'
layer polygon POLYGON 'POLYGON ((0 0,0 9,9 9,9 0,0 0),(1 1,2 1,2 2,1 1))' \
	'MULTIPOLYGON (((3 3,3 6,6 6,6 3,3 3),(4 4,5 4,5 5,4 4)),((0 0,0 9,9 9,9 0,0 0),(2 2,7 2,7 7,2 7,2 2)))'
layer polygonm POLYGONM 'POLYGON M ((0 0 1,0 9 2,9 9 3,0 0 1))'
layer polygonzm POLYGONZM 'POLYGON ZM ((0 0 1 5,0 9 2 6,9 9 3 7,0 0 1 5))'
layer patch MULTIPATCH 'TIN Z (((0 0 0,0 1 0,1 0 1,0 0 0)),((0 1 0,1 0 1,1 1 1,0 1 0)))' \
	'TIN Z (((0 0 0,0 1 0,1 1 1,0 0 0)),((0 0 0,1 1 1,1 0 1,0 0 0)))' \
	'POLYGON Z ((0 0 1,0 9 1,9 9 1,0 0 1),(1 2 1,2 8 1,1 8 1,1 2 1))'

cat >towns.csv <<'END'
code,name,people,area,founded,WKT
01001,Zürich,421878,87.88,1218-02-18,POINT (530000 180000)
01002,,,,,
01003,Besançon,-9007199254740993,0.1,2024-02-29,POINT (1 2)
END
echo 'String(5),String(12),Integer64,Real,Date,String' >towns.csvt
ogr2ogr -a_srs EPSG:27700 -select code,name,people,area,founded -lco ENCODING=UTF-8 layers/towns.shp towns.csv

rm -f "$out"
zip -qrX "$out" layers
