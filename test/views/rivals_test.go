package views

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/source"
)

func TestRivalRunsSpoolAChangeOnce(t *testing.T) {
	f := setup(t, schema)
	f.start(watched, "")
	p := f.pipeline()
	detect := func(at source.Checkpoint) source.Page {
		page, err := p.Capture.Detect(t.Context(), at, p.Config.Batch)
		assert.NoError(t, err)
		return page
	}
	spooled := func() int64 { return f.Int("SELECT head FROM georefresh.spool") }

	f.Exec("UPDATE owners SET name = 'Ada' WHERE id = 2")
	pages := make([]source.Page, 4)
	var rivals sync.WaitGroup
	for i := range pages {
		rivals.Go(func() { pages[i] = detect(p.State.Checkpoint) })
	}
	rivals.Wait()
	require.EqualValues(t, 3, spooled())

	// One more rival gets further than the one whose checkpoint wins.
	f.Exec("UPDATE owners SET name = 'Bea' WHERE id = 4")
	require.Len(t, detect(p.State.Checkpoint).Keys, 6)
	require.Len(t, detect(pages[0].Next).Keys, 3)
	require.EqualValues(t, 6, spooled())
}
