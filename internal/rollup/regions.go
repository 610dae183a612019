package rollup

import (
	"context"
	"fmt"
	"slices"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// Rows are assigned by a copy of the regions, so that one which goes is judged by the same boundaries as
// when it came. The copy is there twice: whole, and cut into small pieces that an index finds well.

// regionSource is the user's table of regions, as it is now.
type regionSource struct {
	*pg.Relation
	key     Column // under the name that it has in the rollup
	carried []Column
	// rows is a query of the regions, with the columns key, geom, and c0, c1 and so on.
	rows string
}

// MissingRegionsError says that a table of regions is not there.
type MissingRegionsError struct{ Table config.Table }

func (e *MissingRegionsError) Error() string {
	return fmt.Sprintf("its regions %s do not exist", e.Table)
}

func (k Keeper) findRegions(ctx context.Context, settings *config.Regions) (*regionSource, error) {
	relation, err := pg.Inspect(ctx, k.Tx, settings.Table)
	if err != nil {
		return nil, err
	} else if relation == nil {
		return nil, fault.Permanentf("create the table, or correct regions.table", "%w", &MissingRegionsError{settings.Table})
	}
	key, geometry, err := regionColumns(relation, settings)
	if err != nil {
		return nil, err
	}
	columns, err := k.columnsOf(ctx, relation.Table.SQL())
	if err != nil {
		return nil, err
	}
	var found []Column
	for _, name := range append([]string{geometry, key}, settings.Columns...) {
		i := slices.IndexFunc(columns, func(c Column) bool { return c.Name == name })
		if i < 0 {
			return nil, fault.Permanentf("correct the name under `regions`", "its regions %s have no column %q", relation.Table, name)
		}
		found = append(found, columns[i])
	}
	if !found[0].IsSpatial() {
		return nil, fault.Permanentf("correct regions.geometry", "the column %q of its regions %s is %s, and no geometry", geometry, relation.Table, found[0].Type)
	}
	where, err := k.activeRegions(ctx, relation)
	if err != nil {
		return nil, err
	}
	s := &regionSource{Relation: relation, key: found[1], carried: found[2:]}
	s.key.Name = settings.As
	s.rows = fmt.Sprintf("SELECT %s AS key, %s::geometry AS geom", pg.Name(key), pg.Name(geometry))
	for i, c := range s.carried {
		s.rows += fmt.Sprintf(", %s AS c%d", pg.Name(c.Name), i)
	}
	s.rows += fmt.Sprintf(" FROM %s WHERE %s IS NOT NULL AND %s AND %s", relation.Table.SQL(), pg.Name(key), where, pg.Expression(settings.Where))
	return s, pg.ExecAll(ctx, k.Tx, s.rows+" ORDER BY 1 LIMIT 0")
}

// regionColumns names the key and the geometry, where the settings leave that to the table.
func regionColumns(relation *pg.Relation, settings *config.Regions) (key, geometry string, err error) {
	if key = settings.Key; key == "" {
		if len(relation.Indexes) == 0 || !relation.Indexes[0].Primary || len(relation.Indexes[0].Columns) > 1 {
			return "", "", fault.Permanentf("name one that tells them apart in regions.key", "its regions %s have no primary key of one column", relation.Table)
		}
		key = relation.Indexes[0].Columns[0]
	}
	if geometry = settings.Geometry; geometry == "" {
		spatial := slices.DeleteFunc(slices.Clone(relation.Columns), func(c pg.Column) bool { return !c.IsSpatial() })
		if len(spatial) != 1 {
			return "", "", fault.Permanentf("name one in regions.geometry", "its regions %s have %d geometry columns", relation.Table, len(spatial))
		}
		geometry = spatial[0].Name
	}
	return key, geometry, nil
}

// activeRegions is the SQL that leaves out the rows which a pipeline has flagged as deleted.
func (k Keeper) activeRegions(ctx context.Context, relation *pg.Relation) (string, error) {
	if k.Pipeline.ID == 0 { // in a check, which may find no state schema
		return "true", nil
	}
	flags, err := sqlc.New(k.Tx).ActiveColumnsOf(ctx, relation.Table.String())
	if err != nil || len(flags) == 0 {
		return "true", err
	}
	return pg.Name(flags[0]), nil
}

// createCopy returns the statements that make the copy, empty.
func (r *Rollup) createCopy() []string {
	key, carried := r.Groups[0].definition(), ""
	for i, c := range r.Carried {
		carried += fmt.Sprintf(", c%d %s", i, c.definition())
	}
	return []string{
		fmt.Sprintf("CREATE TABLE %s (key %s PRIMARY KEY, digest bytea NOT NULL, geom geometry%s)", r.own("regions"), key, carried),
		// A region that needed no cutting has no edge.
		fmt.Sprintf("CREATE TABLE %s (key %s NOT NULL, bounds box NOT NULL, geom geometry NOT NULL, edge geometry) WITH (toast_tuple_target = 8160)", r.own("pieces"), key),
		"ALTER TABLE " + r.own("pieces") + " REPLICA IDENTITY FULL",
		"CREATE INDEX ON " + r.own("pieces") + " USING spgist (bounds)", // twice as quick to search as one on the geometry
		"CREATE INDEX ON " + r.own("pieces") + " (key)",
		"CREATE INDEX ON " + r.own("groups") + " (((key).g0))",
	}
}

const (
	// pieceSize is the most points that a piece has.
	pieceSize = 64
	// slack is far more than cutting a region into pieces moves its boundary by rounding.
	slack = "1e-7"
)

// cut is a query of the pieces of some regions, with the columns of their table.
func cut(regions string) string {
	return fmt.Sprintf(`SELECT key, box(point(ST_XMin(piece) - %[2]s, ST_YMin(piece) - %[2]s), point(ST_XMax(piece) + %[2]s, ST_YMax(piece) + %[2]s)) AS bounds,
			piece AS geom, CASE WHEN large THEN ST_Boundary(piece) END AS edge
		FROM (SELECT key, geom, ST_NPoints(geom) > %[3]d AS large FROM %[1]s) r,
			LATERAL (SELECT ST_Subdivide(r.geom, %[3]d) WHERE large UNION ALL SELECT r.geom WHERE NOT large) pieces(piece)
		WHERE NOT ST_IsEmpty(piece)`, regions, slack, pieceSize)
}

// regionOf is the SQL for the lowest key among the regions that have a point. A piece
// decides, unless the point is so near to its edge that only the whole region can.
func (r *Rollup) regionOf(point string) string {
	return fmt.Sprintf(`(SELECT key FROM (
		SELECT p.key FROM %[1]s p WHERE p.bounds && box(point(ST_X(%[3]s), ST_Y(%[3]s))) AND CASE
			WHEN ST_Distance(p.edge, %[3]s) < %[4]s THEN (SELECT ST_Intersects(whole.geom, %[3]s) FROM %[2]s whole WHERE whole.key = p.key)
			ELSE ST_Intersects(p.geom, %[3]s) END
		OFFSET 0) found ORDER BY key LIMIT 1)`, r.own("pieces"), r.own("regions"), point, slack)
}
