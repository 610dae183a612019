package faults

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
)

// envSeeds names other seeds to run: one, as in 7, or a range, as in 2-20. A seed
// fixes what the writers and the faults do, but not how they fall in time.
const envSeeds = "GEOREFRESH_TEST_SEEDS"

const (
	stormKeys = 160
	// The writers' work is rationed, or else a slow machine would give itself more to do.
	transactionsPerRefresh = 24
)

func TestRandomWritersAndKilledWorkers(t *testing.T) {
	t.Parallel()
	from, to, _ := strings.Cut(cmp.Or(os.Getenv(envSeeds), "1"), "-")
	first, err := strconv.ParseUint(from, 10, 64)
	require.NoError(t, err, envSeeds)
	last, err := strconv.ParseUint(cmp.Or(to, from), 10, 64)
	require.NoError(t, err, envSeeds)

	for seed := first; seed <= last; seed++ {
		// These take longest, and as parallel subtests they would queue behind all other tests.
		var modes sync.WaitGroup
		for name, s := range allModes {
			modes.Go(func() {
				t.Run(fmt.Sprintf("%s,seed %d", name, seed), func(t *testing.T) {
					t.Logf("to repeat: %s=%d", envSeeds, seed)
					s.batch = 40
					newStorm(newFixture(t, s, stormKeys*3/4), seed).run()
				})
			})
		}
		modes.Wait()
	}
}

// storm is overlapping runs on two workers that keep being killed.
type storm struct {
	*fixture
	random  *rand.Rand
	seed    uint64
	workers map[string]*os.Process
	runs    []client.WorkflowRun
	turns   chan struct{} // one for each transaction that the writers may begin
}

func newStorm(f *fixture, seed uint64) *storm {
	s := &storm{fixture: f, random: rand.New(rand.NewPCG(seed, 0)), seed: seed, workers: map[string]*os.Process{}}
	s.turns = make(chan struct{}, transactionsPerRefresh)
	for _, name := range []string{"a", "b"} {
		s.workers[name] = f.spawn(name)
	}
	return s
}

func (s *storm) run() {
	stopWriters := s.startWriters(s.seed, 4, stormKeys, s.turns)
	// Every seed has each of these. The last rounds have no backfill, which would cover up a skipped change.
	faults := []func(){s.killInApply, s.killInApply, s.killAnywhere, s.killAnywhere, func() {}, func() {}}
	s.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	for round, fault := range faults {
		if round == 1 || round < len(faults)-2 && s.random.IntN(2) == 0 {
			s.runs = append(s.runs, s.startBackfill())
		}
		straggler := s.Begin()
		if round > 0 { // the first run must lock the source to install its trigger
			s.straggle(straggler)
		}
		s.startBusyRefresh()
		fault()
		s.refreshAndCheck()
		require.NoError(s.T, straggler.Commit(s.T.Context()))
	}
	stopWriters()

	var counted int64
	for _, run := range s.runs {
		counted += s.finish(run).Batches
	}
	counted += s.Refresh("p").Batches
	s.requireSound()

	s.Exec("UPDATE t SET geom = spot(id) WHERE is_bad(geom)")
	counted += s.Refresh("p").Batches
	s.requireSound()
	require.Equal(s.T, s.lastBatch(), counted, "each batch counts for exactly one run")
	require.Zero(s.T, s.Refresh("p").Batches)
	s.T.Logf("%d runs, %d batches, %d writes", len(s.runs), counted, s.Int("SELECT count(*) FROM witness"))
}

// straggle makes some changes in a transaction that is to outlast a whole round.
func (s *storm) straggle(tx pgx.Tx) {
	w := writer{Rand: rand.New(rand.NewPCG(s.seed, s.random.Uint64())), keys: stormKeys, tombstones: s.watermark}
	for range 8 {
		require.NoError(s.T, w.write(s.T.Context(), tx))
	}
}

// startBusyRefresh starts a refresh, and gives the writers work to do beside it.
func (s *storm) startBusyRefresh() client.WorkflowRun {
	for len(s.turns) < cap(s.turns) {
		s.turns <- struct{}{}
	}
	s.runs = append(s.runs, s.startRefresh())
	return s.runs[len(s.runs)-1]
}

// refreshAndCheck requires a refresh to bring all that was committed when it
// began, whatever goes on beside it. Rows that have changed since prove nothing.
func (s *storm) refreshAndCheck() {
	committed := s.Text("SELECT array_agg(version) FROM t WHERE NOT is_bad(geom)")
	s.finish(s.startBusyRefresh())
	s.requireNone("rows (id, version) that a refresh has skipped", fmt.Sprintf(`
		SELECT t.id, t.version FROM t LEFT JOIN %s a USING (id)
		WHERE t.version = ANY ('%s') AND a.version IS DISTINCT FROM CASE WHEN NOT t.deleted THEN t.version END`, s.active(), committed))
}

func (s *storm) killInApply() {
	g := s.shut(inApply, anyRow)
	defer g.open()
	var waiting []string
	s.Eventually("a batch is being applied", func() bool {
		// The runs under way may all have been past their last write.
		if waiting = g.waiting(); len(waiting) == 0 && !s.isRunning(s.runs[len(s.runs)-1]) {
			s.startBusyRefresh()
		}
		return len(waiting) > 0
	})
	s.replace(waiting[0])
}

func (s *storm) killAnywhere() {
	time.Sleep(time.Duration(s.random.IntN(1000)) * time.Millisecond)
	s.replace([]string{"a", "b"}[s.random.IntN(2)])
}

func (s *storm) replace(name string) {
	require.NoError(s.T, s.workers[name].Kill())
	s.workers[name] = s.spawn(name)
}
