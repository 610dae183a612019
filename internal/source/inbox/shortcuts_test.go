package inbox_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/format/spatial"
	"github.com/georefresh/georefresh/internal/source/inbox"
)

// stored shows all that the inbox has, but for times.
func (f *fixture) stored() string {
	return f.db.Text(`SELECT string_agg((to_jsonb(r) - 'pipeline_id' - 'taken_at')::text || array_dims(coalesce(vals, '{x}')), E'\n' ORDER BY key)
		FROM georefresh.inbox_row r WHERE pipeline_id = $1`, f.env.ID)
}

func TestACensusChangesNoResult(t *testing.T) {
	var stories [][]string
	play := func(f *fixture) {
		random := rand.New(rand.NewPCG(1, 2))
		forms := []string{
			"id=%d n=1", "id=%d n=1", "id=%d n=1", "id=%d n=1", "id=%d n=1", "id=%d n=1", "id=%d n=1", "n=1 id=%d.0 extra=",
			"id=%d n=2", "id=%d n=1 @POINT(1 2)", "id=%d n=1 @POINT(1)", "id=%d n=?", "id=%d n=1 @?", "id=%d -", "id=%d n=1 torn", "n=%d",
		}
		f.begin("", "id=1 n=1")
		var story []string
		for range 25 {
			lines := []string{"id=100 n=1"}
			for range 14 { // so that keys repeat, and go missing
				lines = append(lines, fmt.Sprintf(forms[random.IntN(len(forms))], random.IntN(10)))
			}
			f.send(lines...)
			_, err := f.inbox.Start(f.Context())
			require.NoError(f, err)
			story = append(story, f.stored())
		}
		stories = append(stories, story)
	}
	shared(t, map[string]func(*fixture){
		"with digests": play,
		"with look-ups": func(f *fixture) {
			inbox.FillCensusRoom(f.T)
			play(f)
		},
	})
	require.Equal(t, stories[0], stories[1])
}

func TestCopyStoresWhatAnUpsertWould(t *testing.T) {
	geometries := []string{
		spatial.Point(1.5, -2, 4326), strings.ToUpper(spatial.Point(math.Copysign(0, -1), 1e300, 27700)), spatial.Point(math.Inf(1), 0, 998_999),
		spatial.Point(math.NaN(), math.NaN(), 4326), spatial.Point(1, 2, 0), spatial.Point(1, 2, -1), spatial.Point(1, 2, 5_000_000),
		spatial.Point(1, 2, 4326)[:49] + "x", "0020000001000010E63FF00000000000004000000000000000", "",
	}
	var lines []string
	for n, geometry := range geometries {
		lines = append(lines, fmt.Sprintf(`id=%d a= b=NULL v=%d c={é,"\} d= @%s`, n, n+1, geometry))
	}
	var results []string
	play := func(f *fixture, prepare string) {
		f.begin(events+", version: v", "id=99 a=x b=x v=1 c=x d=x")
		f.db.Exec(prepare, f.env.ID, len(lines)-1)
		f.take(lines...)
		results = append(results, f.stored())
	}
	const tombstones = `INSERT INTO georefresh.inbox_row (pipeline_id, key, version, replayed, seq, digest, size, gone, keyless)
		SELECT $1, ARRAY[n]::text, '', false, 0, 0, 0, true, false FROM generate_series(0, $2::integer) n`
	shared(t, map[string]func(*fixture){
		"new keys":   func(f *fixture) { play(f, tombstones+" LIMIT 0") },
		"known keys": func(f *fixture) { play(f, tombstones) },
		"a key that comes after the look-up": func(f *fixture) {
			f.configure(events)
			require.NoError(f, f.define())
			f.db.Exec(tombstones, f.env.ID, 0) // an inbox that has numbered no row looks for none
			f.send(lines[:2]...)
			require.NoError(f, f.define())
			require.Len(f, f.all(), 2)
		},
	})
	require.Equal(t, results[0], results[1])
}
