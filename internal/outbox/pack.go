package outbox

import (
	"fmt"
	"strings"
)

// A row of outbox_shape costs far more to write, read and delete than a small shape
// does, so those travel in packs. A pack is the EWKB of a collection, made by joining
// its members' bytes. Where a row has two packs, their members are pairs, in order.
//
// The members keep their SRIDs, which those of a collection from PostGIS never do. A
// worker that knows nothing of packs sees a collection, and dirties all that it covers.
const packMembers, memberBytes = 1024, 4096

// Packable is the SQL for whether the EWKB in each of some columns is NULL or fits into a pack:
// it is small, little-endian, of points, lines or polygons, and has an SRID.
func Packable(columns ...string) string {
	tests := make([]string, len(columns))
	for i, column := range columns {
		tests[i] = fmt.Sprintf(`(length(%[1]s) <= %[2]d AND %[1]s BETWEEN E'\\x0101' AND E'\\x0107' AND get_bit(%[1]s, 37) = 1) IS NOT FALSE`, column, memberBytes)
	}
	return "(" + strings.Join(tests, " AND ") + ")"
}

// Pack returns a query of the outbox's columns old_geom, new_geom and geometry_only. It takes one that
// has those, a distinct integer n, and packable, which is [Packable] of the shapes.
func Pack(shapes string) string {
	// The fifth byte has the dimensions, and the next four the SRID. A collection has one of each.
	return fmt.Sprintf(`
WITH shape AS NOT MATERIALIZED (%[1]s)
SELECT old_geom, new_geom, geometry_only FROM shape WHERE NOT packable
UNION ALL
SELECT E'\\x01070000' || old_frame || members || olds, E'\\x01070000' || new_frame || members || news, geometry_only
FROM (
	SELECT substr(old_geom, 5, 5) AS old_frame, substr(new_geom, 5, 5) AS new_frame, geometry_only,
		set_byte(set_byte(int4send(0), 0, count(*)::integer %% 256), 1, count(*)::integer / 256) AS members,
		string_agg(old_geom, NULL) AS olds, string_agg(new_geom, NULL) AS news
	FROM (SELECT n, old_geom, new_geom, geometry_only FROM shape WHERE packable OFFSET 0) s
	GROUP BY n / %[2]d, 1, 2, 3) packs`, shapes, packMembers)
}

// IsPack is the SQL for whether some EWKB, of which head has the first 18 bytes, is a pack.
func IsPack(head string) string {
	return fmt.Sprintf(`CASE WHEN length(%[1]s) = 18 THEN get_byte(%[1]s, 1) = 7 AND get_bit(%[1]s, 37) = 1 AND get_bit(%[1]s, 141) = 1 ELSE false END`, head)
}
