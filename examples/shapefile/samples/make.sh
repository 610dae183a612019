#!/bin/sh
# Makes the two samples. Each argument of night is a zone's number and its risk.
set -eu
cd "$(dirname "$0")"

night() {
	name=$1 work=$(mktemp -d)
	shift
	echo 'ZONE_ID,RISK,WKT' >"$work/zones.csv"
	for zone; do
		west=$((530000 + ${zone%:*} * 1000)) east=$((530500 + ${zone%:*} * 1000))
		echo "00${zone%:*},${zone#*:},\"POLYGON(($west 180000,$west 180500,$east 180500,$east 180000,$west 180000))\"" >>"$work/zones.csv"
	done
	ogr2ogr -a_srs EPSG:27700 -select ZONE_ID,RISK "$work/zones.shp.zip" "$work/zones.csv"
	mv "$work/zones.shp.zip" "zones-$name.zip"
	rm -r "$work"
}

night monday 1:low 2:low 3:high 4:low 5:high
night tuesday 6:low 4:low 3:high 2:high 1:low
