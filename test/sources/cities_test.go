//go:build corpus

package sources

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/testenv"
)

// whole sends all the cities through every driver. Otherwise those that change go
// through one driver each for a table, a file and a topic.
var whole = os.Getenv("GEOREFRESH_TEST_CITIES") == "whole"

// cities returns both versions of the layer, as COPY writes them.
func cities(t *testing.T) (versions [2]string) {
	db := testenv.NewDB(t)
	for _, name := range []string{"v1", "v2"} {
		db.LoadGeoJSONL(name+"_raw", testenv.Corpus(t, "cities-"+name+".geojsonl.gz"))
		// CSV and dBase cannot tell an empty string from NULL.
		db.Exec(fmt.Sprintf(`CREATE TABLE %[1]s AS SELECT id::bigint, p.name, country, feature_code, nullif(admin_code, ''), population, geom::text
			FROM %[1]s_raw, jsonb_to_record(properties) p(name text, country text, feature_code text, admin_code text, population bigint)`, name))
	}
	queries := [2]string{"TABLE v1 EXCEPT TABLE v2", "TABLE v2 EXCEPT TABLE v1"}
	if whole {
		queries = [2]string{"TABLE v1", "TABLE v2"}
	}
	for i, query := range queries {
		require.NoError(t, pgx.BeginFunc(t.Context(), db.Pool, func(tx pgx.Tx) error {
			var text strings.Builder
			_, err := tx.Conn().PgConn().CopyTo(t.Context(), &text, "COPY ("+query+") TO STDOUT")
			versions[i] = text.String()
			return err
		}))
	}
	return versions
}

func (f *fixture) replaceTruth(rows string) {
	require.NoError(f.T, pgx.BeginFunc(f.T.Context(), f.Pool, func(tx pgx.Tx) error {
		_, err := tx.Conn().PgConn().CopyFrom(f.T.Context(), strings.NewReader(rows), "TRUNCATE truth; COPY truth FROM STDIN")
		return err
	}))
	f.Exec("ANALYZE truth")
}

func TestCitiesGiveTheSameTargetAndTilesThroughEverySource(t *testing.T) {
	versions := cities(t)
	var mu sync.Mutex
	byTiles := map[[sha256.Size]byte][]string{}
	names := []string{"logical", "csv", "debezium"}
	if whole {
		names = allDrivers()
	}
	forEachDriver(t, names, 3, func(t *testing.T, name string) {
		f := open(t, name, func(f *fixture) { f.replaceTruth(versions[0]) })
		f.configure("", "tiles: {purge: [{type: list, dir: expired}]}")
		f.StartWorker()
		loaded := f.refresh(counts{Inserted: int64(strings.Count(versions[0], "\n"))})

		f.replaceTruth(versions[1])
		f.publish()
		f.refresh(counts{Inserted: 8293, Updated: 12_350, Deleted: 480})
		f.requireConverged("true")

		tiles := f.purged(loaded.LastBatch)
		require.InDelta(t, 79_645+100, len(tiles), 100, "79,645 tiles render differently")
		mu.Lock()
		defer mu.Unlock()
		sum := sha256.Sum256([]byte(strings.Join(tiles, " ")))
		byTiles[sum] = append(byTiles[sum], name)
	})
	require.LessOrEqual(t, len(byTiles), 1, "the sources fall into groups with different dirty tiles")
}
