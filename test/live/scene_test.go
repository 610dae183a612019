// Package live puts a following pipeline and a server under a steady load of
// changes, and watches them as open maps do.
package live

import (
	"bufio"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/internal/tile"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// The layer is a square of parcels of 13 points each, in the tiles of zoom 14 from a corner on.
const (
	zoom                 = 14
	cornerX, cornerY     = 8600, 5500
	parcelsAcrossATile   = 6
	commitsASecond       = 100
	rowsInACommit        = 10
	viewWidth, viewDepth = 3, 2 // in tiles
)

// scene is a worker and a server, each in a process of its own.
type scene struct {
	*rig.Rig
	across int // the layer's width in tiles
	url    string
	worker *os.Process

	mu      sync.Mutex
	waiting map[int][]edit // the edits to each parcel in the first view that no tile has shown yet
}

// edit is a new revision of a parcel.
type edit struct {
	revision int
	began    time.Time
}

func newScene(tb testing.TB, across int) *scene {
	tb.Helper()
	s := &scene{Rig: rig.New(tb), across: across, waiting: map[int][]edit{}}
	s.Exec(fmt.Sprintf(`
		CREATE TABLE parcels (id integer PRIMARY KEY, revision integer NOT NULL, name text, geom geometry(Polygon, 4326));
		INSERT INTO parcels SELECT i, 0, 'parcel ' || i, ST_Transform(ST_Buffer(ST_Point(
			ST_XMin(corner) + (i %% %[1]d + 0.5) * step, ST_YMax(corner) - (i / %[1]d + 0.5) * step, 3857), step / 3, 3), 4326)
		FROM generate_series(0, %[1]d * %[1]d - 1) i, ST_TileEnvelope(%d, %d, %d) corner,
			LATERAL (SELECT (ST_XMax(corner) - ST_XMin(corner)) / %d AS step) s;
		ANALYZE parcels`, across*parcelsAcrossATile, zoom, cornerX, cornerY, parcelsAcrossATile))
	s.Configure("parcels:\n\tsource: {table: parcels}\n\ttarget: {table: live.parcels}")
	s.worker = s.SpawnWorker()
	s.Refresh("parcels")
	s.Follow("parcels")

	server := s.Command("serve", "--listen", "127.0.0.1:0")
	out, err := server.StdoutPipe()
	require.NoError(tb, err)
	require.NoError(tb, server.Start())
	tb.Cleanup(func() { _ = server.Wait() }) // the end of the test has killed it
	line, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(tb, err)
	s.url = strings.TrimSpace(strings.TrimPrefix(line, "Serving on "))
	return s
}

// load edits parcels all over the layer at a steady rate, and returns how many.
// One of each commit's is in the view at the layer's corner.
func (s *scene) load(ctx context.Context, length time.Duration) (rows int64) {
	side, random := s.across*parcelsAcrossATile, rand.New(rand.NewPCG(1, 2))
	began := time.Now()
	for n := 1; n <= int(length.Seconds()*commitsASecond); n++ {
		// A commit that is late still counts from when it was due, so a stall hides nothing.
		due := began.Add(time.Duration(n) * time.Second / commitsASecond)
		time.Sleep(time.Until(due))
		ids := []int{random.IntN(viewDepth*parcelsAcrossATile)*side + random.IntN(viewWidth*parcelsAcrossATile)}
		for len(ids) < rowsInACommit {
			if id := random.IntN(side * side); !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
		s.mu.Lock()
		s.waiting[ids[0]] = append(s.waiting[ids[0]], edit{revision: n, began: due})
		s.mu.Unlock()
		tag, err := s.Pool.Exec(ctx, "UPDATE parcels SET revision = $1 WHERE id = ANY ($2)", n, ids)
		if !assert.NoError(s.T, err) {
			break
		}
		rows += tag.RowsAffected()
	}
	return rows
}

// shown notes that a tile has a revision of a parcel, and returns how long ago the edits up to it began.
func (s *scene) shown(id, revision int) (delays []time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.waiting[id]) > 0 && s.waiting[id][0].revision <= revision {
		delays, s.waiting[id] = append(delays, time.Since(s.waiting[id][0].began)), s.waiting[id][1:]
	}
	if len(s.waiting[id]) == 0 {
		delete(s.waiting, id)
	}
	return delays
}

// settle waits until every edit is applied, and those in the first view have been shown.
func (s *scene) settle() {
	s.Eventually("every edit is on the map", func() bool {
		s.mu.Lock()
		unseen := len(s.waiting)
		s.mu.Unlock()
		return unseen == 0 && s.Int("SELECT count(*) FROM parcels s JOIN live.parcels t USING (id) WHERE s.revision <> t.revision") == 0 &&
			s.Int("SELECT count(*) FROM georefresh.outbox WHERE tiles IS NULL") == 0
	})
}

// view is the tiles that a map shows, from its north-western one.
type view tile.Tile

func (v view) tiles() (all []tile.Tile) {
	for i := range viewWidth * viewDepth {
		all = append(all, tile.Tile{Z: v.Z, X: v.X + i%viewWidth, Y: v.Y + i/viewWidth})
	}
	return all
}

// bbox lies a little inside the tiles' edges.
func (v view) bbox() []float64 {
	longitude := func(x float64) float64 { return math.Ldexp(x, -v.Z)*360 - 180 }
	latitude := func(y float64) float64 { return math.Atan(math.Sinh(math.Pi*(1-math.Ldexp(y, 1-v.Z)))) * 180 / math.Pi }
	x, y := float64(v.X), float64(v.Y)
	return []float64{longitude(x + 0.1), latitude(y + viewDepth - 0.1), longitude(x + viewWidth - 0.1), latitude(y + 0.1)}
}
