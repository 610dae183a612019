//go:build linux

package soak

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/georefresh/georefresh/test/soak/oracle"
)

// hotKeys are the IDs up to this one. They are written again and again, so that reads race.
// Any other is left alone until the oracle has looked for its last change, which so cannot be hidden.
const hotKeys = 4

// edit is a row's new version.
type edit struct {
	oracle.Row
	// was is the version before it, which has another ID if this changes the key.
	was oracle.Row
}

// author makes up one layer's edits.
type author struct {
	ledger *oracle.Ledger
	size   int

	mu      sync.Mutex
	random  *rand.Rand
	rows    map[int64]oracle.Row // those that are there, and the hot ones that are gone
	written map[int64]time.Time
	open    map[int64]bool
	lastID  int64
	lastRev int64
}

func newAuthor(ledger *oracle.Ledger, size int, random *rand.Rand) *author {
	return &author{ledger: ledger, size: size, random: random, rows: map[int64]oracle.Row{}, written: map[int64]time.Time{}, open: map[int64]bool{}}
}

// populate returns the layer's first rows.
func (a *author) populate() (edits []edit) {
	for range a.size {
		edits = append(edits, a.insert())
	}
	return edits
}

// draft returns a transaction's edits. Their IDs get no others until it has ended.
func (a *author) draft() (edits []edit) {
	a.mu.Lock()
	defer a.mu.Unlock()
	n := 1 + a.random.IntN(3)
	if a.random.IntN(50) == 0 {
		n = 2 * batchRows
	}
	for range n {
		edits = append(edits, a.next()...)
	}
	return edits
}

func (a *author) next() []edit {
	was, found := a.pick()
	dice := a.random.IntN(100)
	switch {
	case len(a.rows) < a.size && dice < 50:
		return []edit{a.insert()}
	case !found:
		return nil
	}
	e := a.revise(was)
	switch dice = a.random.IntN(100); {
	case was.Gone || was.Bad && dice < 80 || dice < 15:
		e.Shape = a.shape()
	case dice < 40:
		e.Name = a.name()
	case dice < 55:
		e.Shape = a.nudge(was.Shape)
	case dice < 60: // only rev changes, which tiles do not carry
	case dice < 65:
		e.Shape, e.Bad = `{"type":"Point","coordinates":[100,10]}`, true
	case dice < 75 && was.ID > hotKeys:
		moved := a.insert()
		moved.Name, moved.Shape, moved.was, e.Gone = was.Name, was.Shape, was, true
		return []edit{moved, e}
	default:
		e.Gone = true
	}
	return []edit{e}
}

// pick chooses a row that may be written now.
func (a *author) pick() (row oracle.Row, found bool) {
	hot, checked := a.random.IntN(3) == 0, a.ledger.Checked()
	free := slices.DeleteFunc(slices.Sorted(maps.Keys(a.rows)), func(id int64) bool {
		return a.open[id] || hot != (id <= hotKeys) || !hot && !a.written[id].Before(checked)
	})
	if len(free) == 0 {
		return row, false
	}
	return a.rows[free[a.random.IntN(len(free))]], true
}

func (a *author) insert() edit {
	a.lastID++
	e := a.revise(oracle.Row{ID: a.lastID, Gone: true})
	e.Name, e.Shape = a.name(), a.shape()
	return e
}

func (a *author) revise(was oracle.Row) edit {
	a.lastRev++
	a.open[was.ID] = true
	return edit{oracle.Row{ID: was.ID, Rev: a.lastRev, Name: was.Name, Shape: was.Shape}, was}
}

// commit enters the edits in the ledger round try, which reports whether the source has them.
func (a *author) commit(edits []edit, try func() bool) {
	rows := make([]oracle.Row, len(edits))
	for i, e := range edits {
		rows[i] = e.Row
	}
	settle := a.ledger.Offer(rows)
	committed := try()
	settle(committed)
	a.end(edits, committed)
}

func (a *author) end(edits []edit, committed bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, e := range edits {
		delete(a.open, e.ID)
		switch {
		case !committed:
		case e.Gone && e.ID > hotKeys:
			delete(a.rows, e.ID)
		default:
			a.rows[e.ID], a.written[e.ID] = e.Row, time.Now()
		}
	}
}

func (a *author) name() string { return fmt.Sprintf("place %d", a.random.IntN(1_000_000)) }

// shape is a point, a line or a triangle, up to a few of the smallest tiles across.
func (a *author) shape() string {
	const most = 0.08
	x := oracle.West + a.random.Float64()*(oracle.East-oracle.West-most)
	y := oracle.South + a.random.Float64()*(oracle.North-oracle.South-most)
	dx, dy := most*(0.1+0.9*a.random.Float64()), most*(0.1+0.9*a.random.Float64())
	switch a.random.IntN(4) {
	case 0:
		return fmt.Sprintf(`{"type":"LineString","coordinates":[%s,%s,%s]}`, vertex(x, y), vertex(x+dx, y), vertex(x+dx/2, y+dy))
	case 1:
		return fmt.Sprintf(`{"type":"Polygon","coordinates":[[%s,%s,%s,%[1]s]]}`, vertex(x, y), vertex(x+dx, y), vertex(x+dx/2, y+dy))
	}
	return fmt.Sprintf(`{"type":"Point","coordinates":%s}`, vertex(x, y))
}

// nudge slides the third vertex sideways, which leaves a triangle valid. A point goes anywhere.
func (a *author) nudge(shape string) string {
	vertices := strings.Split(shape, "],[")
	if len(vertices) < 3 {
		return a.shape()
	}
	_, y, _ := strings.Cut(vertices[2], ",")
	var x float64
	_, _ = fmt.Sscanf(vertices[1], "%g,", &x)
	vertices[2] = fmt.Sprintf("%g,%s", round(x-0.05*a.random.Float64()), y)
	return strings.Join(vertices, "],[")
}

func vertex(x, y float64) string { return fmt.Sprintf("[%g,%g]", round(x), round(y)) }

func round(degrees float64) float64 { return math.Round(degrees*1e5) / 1e5 }
