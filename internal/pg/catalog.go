package pg

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/config"
)

// Column is a column as the catalog describes it. Its JSON is stored.
type Column struct {
	Name string `json:"name"`
	// Type is the type in SQL, such as numeric(8,2). A domain is given as the type under it.
	Type string `json:"type"`
	// Bare is the type without its modifier, such as numeric.
	Bare    string `json:"bare"`
	NotNull bool   `json:"not_null,omitempty"`
	// Generated is set where the database refuses a value from us.
	Generated bool `json:"-"`
	// Identity is set for GENERATED ALWAYS AS IDENTITY, which takes a value only on insert.
	Identity   bool `json:"identity,omitempty"`
	HasDefault bool `json:"-"`
	// Number is its attnum, which tells it from an earlier column of the same name.
	Number int16 `json:"number,omitempty"`
}

// IsInteger reports whether the column holds whole numbers.
func (c Column) IsInteger() bool {
	return c.Bare == "smallint" || c.Bare == "integer" || c.Bare == "bigint"
}

// IsText reports whether the column holds plain strings.
func (c Column) IsText() bool {
	return c.Bare == "text" || c.Bare == "character varying" || c.Bare == "bpchar"
}

// IsSpatial reports whether the column holds geometry or geography.
func (c Column) IsSpatial() bool { return c.Bare == "geometry" || c.Bare == "geography" }

// KeyType is the type to cast a key's text to. It is the widest of its family,
// so that no value is cut or refused on the way to a comparison.
func (c Column) KeyType() string {
	if c.IsInteger() {
		return "bigint"
	}
	return c.Bare
}

var spatialModifier = regexp.MustCompile(`\((\w+?)(ZM|Z|M)?(?:,(\d+))?\)$`)

// Shape is what a spatial column's type demands of its values.
type Shape struct {
	Kind       string // such as MultiPolygon; Geometry for any
	Dimensions string // "", Z, M or ZM
	SRID       int    // 0 for any
}

// Shape reads a spatial column's modifier. It is false for a plain column.
func (c Column) Shape() (Shape, bool) {
	match := spatialModifier.FindStringSubmatch(c.Type)
	if match == nil {
		return Shape{Kind: "Geometry"}, false
	}
	srid, _ := strconv.Atoi(match[3])
	return Shape{Kind: match[1], Dimensions: match[2], SRID: srid}, true
}

// Index is a valid index. Columns has "" for an expression.
type Index struct {
	Name    string
	Method  string
	Columns []string
	Primary bool
	Unique  bool
	Where   string // "" unless the index is partial
}

// Relation is a table, or something else that can be selected from.
type Relation struct {
	OID     uint32
	Table   config.Table // with its schema
	Kind    string       // pg_class.relkind
	Comment string
	Columns []Column
	Indexes []Index
	// Watched is set for a source, and has the tables of source.watch.
	Watched []*Relation
	// Provisional is set for a source whose columns are unknown until its first row comes.
	Provisional bool
	// Survey is what describing such a source has found out, to save it a second look.
	Survey []byte
}

// IsTable reports whether it is a plain or a partitioned table.
func (r *Relation) IsTable() bool { return r.Kind == "r" || r.Kind == "p" }

// Column finds a column by name.
func (r *Relation) Column(name string) (Column, bool) { return Find(r.Columns, name) }

// Find finds a column by name.
func Find(columns []Column, name string) (Column, bool) {
	if i := slices.IndexFunc(columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return columns[i], true
	}
	return Column{}, false
}

// IsUnique reports whether an index keeps these columns unique in the whole table.
func (r *Relation) IsUnique(columns []string) bool {
	return slices.ContainsFunc(r.Indexes, func(i Index) bool {
		return i.Unique && i.Where == "" &&
			!slices.ContainsFunc(i.Columns, func(c string) bool { return !slices.Contains(columns, c) })
	})
}

// IsIndexed reports whether an index of that method starts with the column.
func (r *Relation) IsIndexed(method, column string) bool {
	return slices.ContainsFunc(r.Indexes, func(i Index) bool {
		return i.Method == method && i.Columns[0] == column && (i.Where == "" || method != "btree")
	})
}

// Inspect describes a relation, and returns nil if there is none of that name.
func Inspect(ctx context.Context, db DB, table config.Table) (*Relation, error) {
	var r Relation
	err := db.QueryRow(ctx, `
		SELECT c.oid, n.nspname, c.relname, c.relkind::text, coalesce(obj_description(c.oid, 'pg_class'), '')
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.oid = to_regclass($1)`, table.SQL()).Scan(&r.OID, &r.Table.Schema, &r.Table.Name, &r.Kind, &r.Comment)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if r.Columns, err = Columns(ctx, db, r.OID); err != nil {
		return nil, err
	}
	r.Indexes, err = Structs[Index](ctx, db, `
		SELECT c.relname, am.amname,
			ARRAY(SELECT coalesce(a.attname::text, '')
				FROM unnest(i.indkey[0:i.indnkeyatts - 1]) WITH ORDINALITY k(attnum, n)
				LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (i.indrelid, k.attnum)
				ORDER BY k.n),
			i.indisprimary, i.indisunique, coalesce(pg_get_expr(i.indpred, i.indrelid), '')
		FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_am am ON am.oid = c.relam
		WHERE i.indrelid = $1 AND i.indisvalid
		ORDER BY i.indisprimary DESC, i.indnkeyatts, c.relname`, r.OID)
	return &r, err
}

// Columns describes the columns of the relation with that OID, in order.
func Columns(ctx context.Context, db DB, relation uint32) ([]Column, error) {
	return Structs[Column](ctx, db, `
		WITH RECURSIVE under(attnum, type, modifier) AS (
			SELECT attnum, atttypid, atttypmod FROM pg_attribute
			WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
			UNION ALL
			SELECT u.attnum, t.typbasetype, t.typtypmod
			FROM under u JOIN pg_type t ON t.oid = u.type AND t.typtype = 'd')
		SELECT a.attname, format_type(u.type, u.modifier), format_type(u.type, -1),
			a.attnotnull, a.attgenerated <> '', a.attidentity = 'a', a.atthasdef OR a.attidentity <> '', a.attnum
		FROM under u JOIN pg_type t ON t.oid = u.type AND t.typtype <> 'd'
		JOIN pg_attribute a ON (a.attrelid, a.attnum) = ($1, u.attnum)
		ORDER BY a.attnum`, relation)
}

// Describe returns the columns that a query would give, without running it.
func Describe(ctx context.Context, tx pgx.Tx, query string) ([]Column, error) {
	statement, err := tx.Conn().PgConn().Prepare(ctx, "", query, nil)
	if err != nil {
		return nil, err
	}
	columns := make([]Column, len(statement.Fields))
	for i, f := range statement.Fields {
		columns[i].Name = f.Name
		err := tx.QueryRow(ctx, "SELECT format_type($1, $2), format_type($1, -1)", f.DataTypeOID, f.TypeModifier).
			Scan(&columns[i].Type, &columns[i].Bare)
		if err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// Quoted lists names for a message.
func Quoted(names []string) string {
	return strings.ReplaceAll(List(names, func(_ int, name string) string { return strconv.Quote(name) }), `\"`, `"`)
}
