package oracle

import (
	"go/build"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestItSharesNoCodeWithTheProduct(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	require.NoError(t, err)
	require.NotEmpty(t, pkg.Imports)
	for _, path := range pkg.Imports {
		assert.Regexp(t, `^([a-z/]+|github\.com/jackc/pgx/v5(/pgxpool)?)$`, path, "only the standard library and the driver")
	}
}

func found(judge func(reporter)) (kinds []Kind) {
	judge(func(kind Kind, _ string, _ ...any) { kinds = append(kinds, kind) })
	return kinds
}

var (
	first   = Row{ID: 1, Rev: 1, Name: "a"}
	second  = Row{ID: 1, Rev: 2, Name: "b"}
	bad     = Row{ID: 1, Rev: 3, Bad: true}
	deleted = Row{ID: 1, Rev: 4, Gone: true}
	revived = Row{ID: 1, Rev: 5, Name: "c"}
)

func at(second int64) time.Time { return time.Unix(second, 0) }

// story commits revision n at second 10n.
func story() *Ledger {
	l := &Ledger{versions: map[int64][]*version{}}
	for _, row := range []Row{first, second, bad, deleted, revived} {
		l.versions[1] = append(l.versions[1], &version{row, at(10*row.Rev - 1), at(10 * row.Rev)})
	}
	l.Offer([]Row{{ID: 2, Rev: 6}})(false)
	return l
}

func TestTheTargetIsHeldAgainstTheLedger(t *testing.T) {
	for name, c := range map[string]struct {
		caughtUp int64
		row      Row
		letter   int64
		want     []Kind
	}{
		"in step":                  {caughtUp: 21, row: second},
		"ahead":                    {caughtUp: 11, row: second},
		"behind, and says so":      {caughtUp: 19, row: first},
		"a dead letter":            {caughtUp: 31, row: first, letter: 3},
		"deleted":                  {caughtUp: 41},
		"an update is lost":        {caughtUp: 21, row: first, want: []Kind{Lost}},
		"a bad row is lost":        {caughtUp: 31, row: second, want: []Kind{Lost}},
		"a delete is lost":         {caughtUp: 41, row: second, want: []Kind{Lost}},
		"an insert is lost":        {caughtUp: 51, want: []Kind{Lost}},
		"a letter is not cleared":  {caughtUp: 51, row: revived, letter: 3, want: []Kind{Lost}},
		"a good row is a letter":   {caughtUp: 21, row: first, letter: 2, want: []Kind{Invented}},
		"a value is not the same":  {row: Row{ID: 1, Rev: 1, Name: "b"}, want: []Kind{Invented}},
		"a rollback is on the map": {row: Row{ID: 2, Rev: 6}, want: []Kind{Invented}},
	} {
		held := holdings{rows: map[int64]Row{}, letters: map[int64]int64{}}
		if c.row.ID != 0 {
			held.rows[c.row.ID] = c.row
		}
		if c.letter != 0 {
			held.letters[1] = c.letter
		}
		assert.Equal(t, c.want, found(func(r reporter) { story().compare(held, at(c.caughtUp), r) }), name)
	}
}

func TestWritesMustGoForward(t *testing.T) {
	judge := func(rows ...Row) []Kind {
		var writes []write
		for _, row := range rows {
			writes = append(writes, write{Row: row})
		}
		return found(func(r reporter) { story().auditOrder(writes, r) })
	}
	gone := func(row Row) Row { row.Gone = true; return row }
	assert.Empty(t, judge(first, gone(first), revived))
	assert.Equal(t, []Kind{Twice}, judge(first, first))
	assert.Equal(t, []Kind{Backwards}, judge(second, first))
	assert.Equal(t, []Kind{Backwards}, judge(first, gone(first), second))
	assert.Equal(t, []Kind{Backwards}, judge(revived, gone(revived)))
	assert.Equal(t, []Kind{Invented}, judge(Row{ID: 2, Rev: 6}))
}

func TestAChangeIsTakenOnce(t *testing.T) {
	judge := func(batches ...batch) []Kind {
		return found(func(r reporter) { story().auditIntake(batches, at(0), 1, r) })
	}
	took := func(keys int, when, caughtUp int64) batch {
		return batch{Kind: "refresh", Taken: keys, At: at(when), CaughtUp: at(caughtUp)}
	}
	assert.Empty(t, judge(took(1, 21, 0), took(1, 22, 15), batch{Kind: "backfill", Taken: 9, At: at(23)}))
	assert.Equal(t, []Kind{Twice}, judge(took(1, 11, 0), took(1, 12, 0)))
	assert.Equal(t, []Kind{Twice}, judge(took(1, 21, 0), took(1, 22, 21)), "two changes were folded into the first")
}

func TestTheRecordMustMatchTheWrites(t *testing.T) {
	judge := func(next batch) []Kind {
		return found(func(r reporter) {
			auditRecord(6, []batch{{XID: "1", Number: 7, Key: "a"}, next}, []write{{XID: "2"}}, r)
		})
	}
	assert.Empty(t, judge(batch{XID: "2", Number: 8, Key: "b", Written: 1}))
	assert.Equal(t, []Kind{Record}, judge(batch{XID: "2", Number: 9, Key: "b", Written: 1}))
	assert.Equal(t, []Kind{Twice}, judge(batch{XID: "2", Number: 8, Key: "a", Written: 1}))
	assert.Equal(t, []Kind{Record, Record}, judge(batch{XID: "3", Number: 8, Key: "b", Written: 1}))
}

func TestATileIsStaleOnceNoPurgeIsPending(t *testing.T) {
	var c Cache
	tile := area[0]
	check := func(hash string, drained bool, purgedMeanwhile ...string) []Kind {
		c.beginRender()
		c.purge(purgedMeanwhile, nil)
		return found(func(r reporter) { c.endRender(map[string]string{tile: hash}, drained, r) })
	}
	assert.Empty(t, check("", true))
	assert.Empty(t, check("a", false))
	assert.Equal(t, []Kind{Stale}, check("a", true))
	assert.Empty(t, check("a", true, tile))
	assert.Empty(t, check("b", true), "the render that a purge overtook was not stored")
	c.purge(nil, []int{MaxZoom})
	assert.Equal(t, []Kind{Stale}, check("c", true))
	c.purge(nil, []int{MinZoom})
	assert.Empty(t, check("c", true))
}

func TestTheAreaIsOnTheCachedTiles(t *testing.T) {
	for _, corner := range [][2]float64{{West, North}, {East, South}} {
		x, y := corner[0]/360+0.5, 0.5-math.Asinh(math.Tan(corner[1]*math.Pi/180))/(2*math.Pi)
		assert.Equal(t, []int{rootX, rootY}, []int{int(x * (1 << rootZ)), int(y * (1 << rootZ))})
	}
}

func TestGrowthIsToldFromASawtooth(t *testing.T) {
	o := Oracle{sizes: map[string][]int64{}}
	for i := range int64(100) {
		for name, size := range map[string]int64{"leak": 3 * i, "sawtooth": i % 10 * 500, "filled": min(i, 20) * 100, "capped": 5 * i} {
			o.sizes[name] = append(o.sizes[name], size)
		}
	}
	o.JudgeGrowth(map[string]int64{"capped": 1000})
	require.Len(t, o.Findings(), 1)
	assert.Equal(t, "leak", o.Findings()[0].Where)
}
