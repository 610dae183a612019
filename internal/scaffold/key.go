package scaffold

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/internal/source/inbox"
)

// observer watches a survey for what tells an export's numbering from an identifier.
type observer struct {
	inbox.Origin
	fields map[string]bool // by their folded names

	records int64
	// ownID is the name of the features' own identifier. It has counted up from
	// firstID, unless it is irregular, and it has repeated an exporter's number, unless it is distinct.
	ownID               string
	firstID             int64
	irregular, distinct bool
}

func (o *observer) Deliver(ctx context.Context, ask inbox.Ask, each func(inbox.Delivery) error) error {
	return o.Origin.Deliver(ctx, ask, func(d inbox.Delivery) error {
		records := d.Records
		d.Records = func(each func(record.Record) error) error {
			return records(func(r record.Record) error {
				// A survey shows the features' own identifier only if it is called id.
				if o.see(r); r.ID.Name != "id" && r.ID.Name != "" && o.isOwnID(r.ID.Name) {
					r.Fields, r.ID = append([]record.Field{r.ID}, r.Fields...), record.Field{}
				}
				return each(r)
			})
		}
		d.Snapshot = true // so that a file of changes with no `id` is still described
		return each(d)
	})
}

func (o *observer) see(r record.Record) {
	repeated := false
	for _, f := range r.Fields {
		name := record.Fold(f.Name)
		if len(o.fields) < record.MaxColumns {
			o.fields[name] = true
		}
		repeated = repeated || f.Text == r.ID.Text && slices.Contains(rowNumbers, name)
	}
	if r.ID.Name != "" {
		// GeoServer writes parcels.17.
		n, err := strconv.ParseInt(r.ID.Text[strings.LastIndex(r.ID.Text, ".")+1:], 10, 64)
		if o.ownID == "" {
			o.ownID, o.firstID = r.ID.Name, n-o.records
		}
		o.irregular, o.distinct = o.irregular || err != nil || n != o.firstID+o.records, o.distinct || !repeated
	}
	o.records++
}

func (o *observer) isOwnID(name string) bool { return name == o.ownID && !o.fields[record.Fold(name)] }

// rowNumbers are the columns that an export fills by counting.
var rowNumbers = []string{"fid", "objectid", "objectid_1", "oid", "oid_", "ogc_fid", "gid", "rowid", "row_id", "cartodb_id", "_id"}

var (
	soundsLikeID   = regexp.MustCompile(`(?i:(^|[^a-z]|global|geo|geoname|place|parcel|site|station|feature|unique|asset)(id|uuid|guid|identifier|uprn)\d*$)|[a-z](Id|ID)$`)
	soundsLikeCode = regexp.MustCompile(`(?i:(^|[^a-z])(code|key|ref|reference|no|nr|num|number|fips|apn|pin)$)|[a-z](Code|Key|Ref|No|Number)$`)
)

// The merits of a column as the key.
const (
	unfit = iota
	rowNumber
	code
	countedID // a feature's own, from 1 up: a table's serial key, or only an export's count
	namedID
	plainID
)

func (o *observer) merit(c inbox.Found, isDefault bool) int {
	switch name := record.Fold(c.Name); {
	case !c.Identifies && !isDefault: // the default, `id`, may have a few bad rows
		return unfit
	case c.Name == o.ownID && name != "id" && !o.irregular && o.firstID == 0: // a Shapefile's, which shifts with every delete
		return unfit
	case slices.Contains(rowNumbers, name), c.Name == o.ownID && (!o.distinct || !o.irregular && o.firstID == 0):
		return rowNumber
	case c.Name == o.ownID && !o.irregular && o.firstID == 1:
		return countedID
	case name == "id":
		return plainID
	case !slices.Contains([]record.Type{record.Text, record.Bigint, record.Numeric, record.UUID}, c.Type):
		return unfit
	case c.Type == record.UUID, soundsLikeID.MatchString(c.Name):
		return namedID
	case soundsLikeCode.MatchString(c.Name):
		return code
	}
	return unfit
}

// guessKey chooses the first of the best columns. Values that happen to differ, as names may, are not enough.
func (f *file) guessKey(found inbox.Findings, seen *observer) error {
	best := unfit
	for _, c := range found.Columns {
		if merit := seen.merit(c, slices.Contains(found.Key, c.Name)); merit > best {
			best, f.Source.Key = merit, []string{c.Name}
		}
	}
	f.CountedKey = best == rowNumber
	switch {
	case best != unfit:
	case f.Source.Contents == config.ContentsChanges:
		return refusef("no column looks like the key, which a file of changes needs; name it with --key")
	default:
		f.Source.KeyBy = config.KeyByContent
	}
	return nil
}
