package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// The kinds of source. A file chooses among the first four; the others follow
// from the key that names the source.
const (
	CaptureTrigger   = "trigger"
	CaptureWatermark = "watermark"
	CaptureLogical   = "logical"
	CaptureSnapshot  = "snapshot"

	CaptureFiles = "files"
	CaptureKafka = "kafka"
	CapturePush  = "push"
)

// KeyByContent keys each record by a hash of all that it holds.
const KeyByContent = "content"

// ColumnTypes are the types that a column of a file, a topic or a push may have.
var ColumnTypes = []string{
	"text", "bigint", "double precision", "numeric", "boolean", "date", "time", "timestamp", "timestamptz", "uuid", "jsonb", "bytea",
}

// Source says where rows come from and how their changes are found. In Source,
// Transform and Target, the fields that have a JSON name make up the
// [Definition]; the others can change without a backfill.
type Source struct {
	Table     Table          `yaml:"table"      json:"table,omitzero"`
	Query     string         `yaml:"query"      json:"query,omitempty"`
	Database  string         `yaml:"database"   json:"-"`
	Capture   string         `yaml:"capture"    json:"capture"`
	Key       []string       `yaml:"key"        json:"key,omitempty"`
	Geometry  string         `yaml:"geometry"   json:"geometry,omitempty"`
	SRID      int            `yaml:"srid"       json:"srid,omitempty"`
	Where     string         `yaml:"where"      json:"where,omitempty"`
	UpdatedAt string         `yaml:"updated_at" json:"updated_at,omitempty"`
	Lookback  *time.Duration `yaml:"lookback"   json:"-"` // nil: the default for the column's type
	ScanEvery time.Duration  `yaml:"scan_every" json:"-"` // the rest between a following run's scans, under a snapshot capture
	Watch     []Watch        `yaml:"watch"      json:"watch,omitempty"`
	// Chained is set where another pipeline writes what this one reads.
	Chained bool `yaml:"-" json:"-"`

	// Files is a glob or a URL. It may differ from worker to worker, and hold a secret.
	Files    string `yaml:"files"    json:"-"`
	Contents string `yaml:"contents" json:"contents,omitempty"`
	Format   string `yaml:"format"   json:"format,omitempty"`
	Layer    string `yaml:"layer"    json:"layer,omitempty"`
	Encoding string `yaml:"encoding" json:"encoding,omitempty"`
	CSV      CSV    `yaml:"csv"      json:"csv,omitzero"`
	HTTP     HTTP   `yaml:"http"     json:"-"`
	Kafka    Kafka  `yaml:"kafka"    json:"kafka,omitzero"`
	Push     Push   `yaml:"push"     json:"-"`

	// Operation is the column that marks the deletes in a file of changes.
	Operation string         `yaml:"operation" json:"operation,omitempty"`
	Poll      time.Duration  `yaml:"poll"      json:"-"`
	Settle    *time.Duration `yaml:"settle"    json:"-"`

	// The rest is for sources that carry their rows.
	KeyBy     string            `yaml:"key_by"    json:"key_by,omitempty"`
	Longitude string            `yaml:"longitude" json:"longitude,omitempty"`
	Latitude  string            `yaml:"latitude"  json:"latitude,omitempty"`
	Columns   map[string]string `yaml:"columns"   json:"columns,omitempty"`
	Version   string            `yaml:"version"   json:"version,omitempty"`
}

// Partial reports whether the source speaks only for the keys that it mentions, and not for the whole layer.
func (s Source) Partial() bool { return s.Carries() && s.Contents != ContentsSnapshot }

// Carries reports whether the source brings its rows, and is no database to read them from.
func (s Source) Carries() bool {
	return s.Capture == CaptureFiles || s.Capture == CaptureKafka || s.Capture == CapturePush
}

// String names the source for people. It shows no secret.
func (s Source) String() string {
	switch {
	case s.Capture == CaptureFiles:
		return s.shownFiles()
	case s.Capture == CaptureKafka:
		return "the topic " + s.Kafka.Topic
	case s.Capture == CapturePush:
		return "pushed features"
	case s.Query != "":
		return "a query"
	}
	return s.Table.String()
}

func (s *Source) derive(folder, database string) {
	s.Database = cmp.Or(s.Database, database)
	switch {
	case s.Files != "":
		s.Capture = CaptureFiles
		s.deriveFiles(folder)
	case s.Kafka.Topic != "":
		s.Capture = CaptureKafka
		s.Kafka.derive(folder)
	case s.Push.Token != "":
		s.Capture = CapturePush
		s.derivePush()
	}
	if s.Capture != CaptureSnapshot {
		s.ScanEvery = 0
	}
	if s.Capture != CaptureWatermark { // they may stay in the file, and are no part of the definition
		s.UpdatedAt, s.Lookback = "", nil
	}
}

// sourceKeys has, for each key that names a source, the keys that go with it
// besides those that every source takes.
var sourceKeys = map[string][]string{
	"table": {"database", "capture", "updated_at", "lookback", "scan_every", "watch"},
	"query": {"database", "capture", "updated_at", "lookback", "scan_every", "watch"},
	"files": {"contents", "format", "layer", "encoding", "csv", "http", "operation", "poll", "settle", "key_by", "longitude", "latitude", "columns", "version"},
	"kafka": {"format", "key_by", "longitude", "latitude", "columns", "version"},
	"push":  {"columns", "version"},
}

func (r *reader) source(at string, s Source) {
	kinds := slices.Sorted(maps.Keys(sourceKeys))
	given := slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return r.lines[at+"."+kind] == 0 })
	switch {
	case len(given) == 0 && s.Table.Name == "":
		r.reportf(at+".table", "is required, unless the source is a query, files, kafka or push")
		return
	case len(given) == 0: // it came with an anchor
		given = []string{"table"}
	case len(given) > 1:
		r.reportf(at, "may have only one of %s", strings.Join(given, " and "))
		return
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(sourceKeys))...)))) {
		if !slices.Contains(sourceKeys[given[0]], key) {
			r.absent(at, "does not go with `"+given[0]+"`", key)
		}
	}
	r.columns(at+".key", s.Key)
	within(r, at+".srid", s.SRID, 0, maxSRID)

	switch given[0] {
	case "files":
		r.carried(at, s)
		r.files(at, s)
	case "kafka":
		r.carried(at, s)
		r.kafka(at, s)
	case "push":
		r.carried(at, s)
		r.push(at+".push", s.Push)
	default:
		r.relation(at, s)
	}
}

// carried checks what files, topics and pushes have in common.
func (r *reader) carried(at string, s Source) {
	r.columns(at+".columns", slices.Sorted(maps.Keys(s.Columns)))
	for name, kind := range s.Columns {
		r.oneOf(at+".columns."+name, kind, ColumnTypes...)
	}
	if s.KeyBy != "" {
		r.oneOf(at+".key_by", s.KeyBy, KeyByContent)
		r.absent(at, "cannot be used together with `key_by`", "key", "version")
	}
	if s.Longitude != "" || s.Latitude != "" {
		r.required(at+".longitude", s.Longitude)
		r.required(at+".latitude", s.Latitude)
		r.absent(at, "cannot be used together with `longitude` and `latitude`", "geometry")
	}
}
