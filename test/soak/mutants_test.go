//go:build linux

package soak

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/test/soak/oracle"
)

const envMutants = "GEOREFRESH_TEST_MUTANTS"

// mutation replaces a text that a file has exactly once. It goes into an
// overlay for the compiler, so the product has no switch, and the checkout stays as it is.
type mutation struct{ file, old, new string }

var (
	// The compare-and-swap itself, and Apply's look at the version before it does any work.
	swapAlways = mutation{"sqlc/pipeline.sql.go", "WHERE id = $4 AND checkpoint_version = $5", "WHERE id = $4 AND $5::bigint IS NOT NULL"}
	claimAny   = mutation{"internal/apply/apply.go", "*b.change.FromVersion != now.CheckpointVersion", "false"}
	// Detect stores a change only if the checkpoint has not moved since it was read.
	detectAny = mutation{"internal/backlog/detect.go", "now.CheckpointVersion != p.State.CheckpointVersion", "false"}
	// Whoever moves the checkpoint drops the changes that others have detected.
	keepRivals = mutation{"sqlc/backlog.sql.go", "AND kind = 'refresh' AND id <> $2", "AND kind = 'refresh' AND id = $2 AND false"}
	// Apply leaves out the keys that a later read has applied.
	ignoreNewer = mutation{"internal/apply/compare.go", "if err != nil || len(newer) == 0 {", "if true {"}

	ignoreOpenForFloor  = mutation{"internal/source/watermark/observe.go", "p.Floor.rise(w, seen)", "p.Floor.rise(w, observation{at: seen.at, newest: seen.newest})"}
	ignoreOpenForWindow = mutation{"internal/source/trigger/detect.go", "xid = ANY (ARRAY(SELECT pg_snapshot_xip($1::text::pg_snapshot)))", "false"}

	forgetDeletes = mutation{"internal/apply/outbox.go", "WHERE op IN ('insert', 'update', 'delete')) d", "WHERE op IN ('insert', 'update')) d"}
)

var mutants = []struct {
	name      string
	mutations []mutation
	harm      oracle.Kind
	pipeline  string
}{
	{"compare-and-swap", []mutation{swapAlways, claimAny, detectAny, keepRivals}, oracle.Twice, "trigger"},
	{"compare-and-swap and order of reads", []mutation{swapAlways, claimAny, detectAny, keepRivals, ignoreNewer}, oracle.Backwards, "trigger"},
	{"watermark floor", []mutation{ignoreOpenForFloor}, oracle.Lost, "watermark"},
	{"trigger window", []mutation{ignoreOpenForWindow}, oracle.Lost, "trigger"},
	{"purge of deletes", []mutation{forgetDeletes}, oracle.Stale, "trigger"},
}

// TestMutants always checks that the mutations still fit the source. If the
// environment asks, it also soaks each mutant until the oracle has caught it.
func TestMutants(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			overlay := writeOverlay(t, m.mutations)
			if os.Getenv(envMutants) == "" {
				return
			}
			binary := filepath.Join(t.TempDir(), "georefresh")
			out, err := exec.CommandContext(t.Context(), "go", "build", "-overlay", overlay, "-o", binary, "../../cmd/georefresh").CombinedOutput()
			require.NoError(t, err, "%s", out)

			// All the writes and manual runs go to one pipeline, so that the harm shows soon.
			p := longPlan(t, binary, 10*time.Minute)
			p.only, p.writeEvery, p.backfills = m.pipeline, p.writeEvery/5, false
			p.enough = func(findings []oracle.Finding) bool {
				return slices.ContainsFunc(findings, func(f oracle.Finding) bool { return f.Kind == m.harm })
			}
			w := newWorld(t, p)
			err = w.run()
			t.Log("\n" + w.verdict())
			require.True(t, p.enough(w.oracle.Findings()), "the oracle has not found %q; the run ended with: %v", m.harm, err)
		})
	}
}

// writeOverlay returns the file for `go build -overlay`.
func writeOverlay(t *testing.T, mutations []mutation) string {
	dir, replace := t.TempDir(), map[string]string{}
	for _, m := range mutations {
		path, err := filepath.Abs(filepath.Join("..", "..", m.file))
		require.NoError(t, err)
		require.NotContains(t, replace, path, "a mutant takes one mutation for each file")
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, 1, strings.Count(string(text), m.old), "%s must have this once; if the guard has moved, move its mutation: %s", m.file, m.old)
		replace[path] = filepath.Join(dir, strings.ReplaceAll(m.file, "/", "_"))
		require.NoError(t, os.WriteFile(replace[path], []byte(strings.Replace(string(text), m.old, m.new, 1)), 0o644))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	require.NoError(t, err)
	path := filepath.Join(dir, "overlay.json")
	require.NoError(t, os.WriteFile(path, overlay, 0o644))
	return path
}
