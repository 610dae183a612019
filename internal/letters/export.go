package letters

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/pipeline"
)

// lettersAtOnce bounds an export's memory.
const lettersAtOnce = 100

// letter is a dead letter as it is stored.
type letter struct {
	Key, Reason string
	Rejected    bool
	Payload     []byte
	Geom        []byte
	Batch       int64
	FailedAt    time.Time
}

type feature struct {
	Type       string          `json:"type"`
	Properties properties      `json:"properties"`
	Geometry   json.RawMessage `json:"geometry"`
}

type properties struct {
	Key      any             `json:"key"`
	Reason   string          `json:"reason"`
	Batch    int64           `json:"batch"`
	FailedAt time.Time       `json:"failed_at"`
	Rejected bool            `json:"rejected"`
	Payload  json.RawMessage `json:"payload"`
	// Fault is the place of the fault, as EWKT in the source's coordinates, and the next two have it in degrees.
	Fault          *string  `json:"fault"`
	FaultLongitude *float64 `json:"fault_longitude"`
	FaultLatitude  *float64 `json:"fault_latitude"`
	// LastGood says that the feature's geometry is the target's, since the letter's own has no place on a map.
	LastGood bool `json:"last_good"`
	// Unplaced then has the letter's own: as EWKT, or in hex where PostGIS cannot read it.
	Unplaced *string `json:"unplaced_geometry"`
}

// Export writes one snapshot of the letters as a GeoJSON FeatureCollection, the oldest first and each on a
// line of its own, and returns how many there were. p is nil for a pipeline that has not run.
func Export(ctx context.Context, p *pipeline.Pipeline, to io.Writer) (count int64, err error) {
	out := bufio.NewWriter(to) // it keeps its first error, for a later write or Flush
	_, _ = out.WriteString(`{"type":"FeatureCollection","name":"dead_letters","features":[`)
	if p != nil && p.Defined() {
		separator := "\n"
		err = eachFeature(ctx, p, func(f feature) error {
			line, err := json.Marshal(f)
			if err == nil {
				_, err = fmt.Fprintf(out, "%s%s", separator, line)
			}
			count, separator = count+1, ",\n"
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	_, _ = out.WriteString("\n]}\n")
	return count, out.Flush()
}

func eachFeature(ctx context.Context, p *pipeline.Pipeline, each func(feature) error) error {
	return pg.Read(ctx, p.DB, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `
			DECLARE letters NO SCROLL CURSOR FOR SELECT key, reason, rejected, payload, geom, batch, failed_at
			FROM georefresh.dead_letter WHERE pipeline_id = $1 ORDER BY batch, key`, p.State.ID)
		if err != nil {
			return err
		}
		for {
			letters, err := pg.Structs[letter](ctx, tx, fmt.Sprintf("FETCH %d FROM letters", lettersAtOnce), pgx.QueryExecModeDescribeExec)
			if err != nil || len(letters) == 0 {
				return err
			}
			features, err := place(ctx, tx, p, letters)
			for ; err == nil && len(features) > 0; features = features[1:] {
				err = each(features[0])
			}
			if err != nil {
				return err
			}
		}
	})
}
