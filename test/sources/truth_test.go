package sources

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// column is one of truth's, but for the geometry. Its type is text, bigint or numeric.
type column struct{ name, typ string }

func (f *fixture) columnsOf(table string) (columns []column) {
	for _, text := range f.Texts(`
		SELECT attname || ' ' || format_type(atttypid, NULL) FROM pg_attribute
		WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND attname <> 'geom' ORDER BY attnum`, table) {
		name, typ, _ := strings.Cut(text, " ")
		columns = append(columns, column{name, typ})
	}
	return columns
}

// columns lists truth's columns as they are now, id first.
func (f *fixture) columns() []column { return f.columnsOf("truth") }

// feature is a row of truth.
type feature struct {
	ID int64
	// Values has a string, a json.Number or nil for each column, id too.
	Values   map[string]any
	Lon, Lat float64
	// EWKB is the point in hex.
	EWKB string
}

// geoJSON returns it as a Feature, with id as its own.
func (r feature) geoJSON() []byte {
	properties := map[string]any{}
	for name, value := range r.Values {
		if name != "id" {
			properties[name] = value
		}
	}
	text, err := json.Marshal(map[string]any{
		"type": "Feature", "id": r.ID, "properties": properties, "geometry": map[string]any{"type": "Point", "coordinates": []float64{r.Lon, r.Lat}},
	})
	if err != nil {
		panic(err)
	}
	return text
}

// features returns all of truth, for a source that sends the whole layer.
func (f *fixture) features() []feature { return f.featuresWhere("true") }

// attributes is the SQL for a row t as JSON. to_jsonb would look its geometry's CRS up, row by row.
func (f *fixture) attributes() string {
	var pairs []string
	for _, c := range f.columns() {
		pairs = append(pairs, fmt.Sprintf("'%s', t.%[1]s", c.name))
	}
	return "jsonb_build_object(" + strings.Join(pairs, ", ") + ")"
}

func (f *fixture) featuresWhere(condition string) (features []feature) {
	for _, text := range f.Texts(`
		SELECT json_build_object('ID', id, 'Values', ` + f.attributes() + `, 'Lon', ST_X(geom), 'Lat', ST_Y(geom), 'EWKB', geom::text)
		FROM truth t WHERE ` + condition + " ORDER BY id") {
		decoder := json.NewDecoder(bytes.NewBufferString(text))
		decoder.UseNumber()
		var row feature
		require.NoError(f.T, decoder.Decode(&row))
		features = append(features, row)
	}
	return features
}

// changes returns the rows that were written and the ids that were deleted since its last call.
func (f *fixture) changes() (written []feature, deleted []int64) {
	content := "jsonb_strip_nulls(" + f.attributes() + ")::text || geom::text"
	written = f.featuresWhere("NOT EXISTS (SELECT FROM published p WHERE p.id = t.id AND p.content = " + content + ")")
	for _, id := range f.Texts("SELECT id FROM published p WHERE NOT EXISTS (SELECT FROM truth t WHERE t.id = p.id) ORDER BY id") {
		n, err := json.Number(id).Int64()
		require.NoError(f.T, err)
		deleted = append(deleted, n)
	}
	f.Exec("TRUNCATE published; INSERT INTO published SELECT id, " + content + " FROM truth t")
	return written, deleted
}

// mirror makes a table equal to truth, in columns and rows, and writes only the rows
// that differ. It creates the table if need be, and leaves the columns in own alone.
func (f *fixture) mirror(table string, own ...string) {
	f.Exec("CREATE TABLE IF NOT EXISTS " + table + " (LIKE truth INCLUDING INDEXES)")
	wanted, has := f.columns(), f.columnsOf(table)
	names := []string{"geom"}
	for _, c := range wanted {
		at := slices.IndexFunc(has, func(h column) bool { return h.name == c.name })
		if names = append(names, c.name); at < 0 {
			f.Exec(fmt.Sprintf("ALTER TABLE %s ADD %s %s", table, c.name, c.typ))
		} else if has[at] != c {
			f.Exec(fmt.Sprintf("ALTER TABLE %s ALTER %s TYPE %s", table, c.name, c.typ))
		}
	}
	for _, c := range has {
		if !slices.Contains(names, c.name) && !slices.Contains(own, c.name) {
			f.Exec(fmt.Sprintf("ALTER TABLE %s DROP %s", table, c.name))
		}
	}
	f.Exec(fmt.Sprintf(`
		DELETE FROM %[1]s m WHERE NOT EXISTS (SELECT FROM truth t WHERE t.id = m.id);
		INSERT INTO %[1]s (%[2]s) SELECT %[2]s FROM truth t
		WHERE NOT EXISTS (SELECT FROM %[1]s m WHERE m.id = t.id AND (m.%[3]s)::text = (t.%[4]s)::text)
		ON CONFLICT (id) DO UPDATE SET (%[2]s) = (excluded.%[5]s)`,
		table, strings.Join(names, ", "), strings.Join(names, ", m."), strings.Join(names, ", t."), strings.Join(names, ", excluded.")))
}
