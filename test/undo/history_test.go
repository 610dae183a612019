package undo

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/lineage"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/retention"
	"github.com/georefresh/georefresh/workflows"
)

// outline has a line for each version.
func outline(h lineage.History) (lines []string) {
	for _, v := range h.Versions {
		words := []string{v.Operation}
		for _, word := range []*string{v.Kind, v.Values["name"], v.Geometry} {
			if word != nil {
				words = append(words, strings.TrimPrefix(*word, "SRID=4326;"))
			}
		}
		if v.Altered {
			words = append(words, "altered")
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func TestHistory(t *testing.T) {
	const odd = `a, "b" {c}`
	f := open(t, fmt.Sprintf(`
		CREATE TABLE t (area text, n numeric, name text, geom geometry(Point, 4326), PRIMARY KEY (area, n));
		INSERT INTO t VALUES ('%s', 7, 'first', 'POINT(1 1)'), ('GB', 7, 'other', 'POINT(2 2)')`, odd), "")
	loaded := f.change("")
	f.Exec("UPDATE t SET name = 'second' WHERE area <> 'GB'; INSERT INTO t VALUES ('new', 1, 'brief', NULL)")
	_, err := f.Wait(f.Start("nightly/"+f.TaskQueue, workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p"}))
	require.NoError(t, err)
	f.change("UPDATE t SET n = 7.0, geom = 'POINT(1 2)' WHERE name = 'second'")
	f.change("DELETE FROM t WHERE name = 'second'")
	f.backTo(loaded)

	var h lineage.History
	f.report(&h, "history", "p", odd, "007")
	require.Equal(t, []any{odd, "7"}, h.Key)
	require.Equal(t, []string{
		"insert rollback first POINT(1 1)",
		"delete refresh second POINT(1 2)",
		"update refresh second POINT(1 2)",
		"update refresh second POINT(1 1)",
		"found load first POINT(1 1)",
	}, outline(h))
	second := h.Versions[3]
	require.Equal(t, []any{loaded.batch + 1, "nightly/" + f.TaskQueue}, []any{*second.Batch, *second.WorkflowID})
	require.JSONEq(t, f.Text("SELECT checkpoint FROM georefresh.batch WHERE number = $1", *second.Batch), string(second.Position))
	require.Equal(t, []any{loaded.batch, lineage.CutByLoad}, []any{h.CompleteAfter, h.CutBy})
	text := f.CLI("history", "p", "(new, 1)")
	t.Log(text.Stdout)
	require.Regexp(t, `(?s)^delete, in batch 5 \(rollback\).*insert, in batch 2.*\.name +"brief"`, text.Stdout, text.Stderr)

	_, p := f.pipeline()
	of := func(area, n string, limit int) lineage.History {
		h, err := lineage.Of(t.Context(), p, pg.Array([]*string{&area, &n}), limit)
		require.NoError(t, err)
		return h
	}
	f.Exec("UPDATE live.t SET name = 'by hand' WHERE area <> 'GB'")
	latest := of(odd, "7.000", 1)
	require.Equal(t, []string{"insert rollback by hand POINT(1 1) altered"}, outline(latest))
	require.True(t, latest.More)
	require.Empty(t, of("nowhere", "1", 0).Versions)
	_, err = lineage.Of(t.Context(), p, "{GB,seven}", 0)
	require.ErrorContains(t, err, "is no key of p")
	require.Equal(t, 2, f.CLI("history", "p", "GB", "seven").Status)

	f.Exec("UPDATE georefresh.batch SET applied_at = now() - interval '1 year' WHERE number <= 3")
	require.NoError(t, retention.Prune(t.Context(), p))
	cut := of(odd, "7", 0)
	require.Equal(t, "found second POINT(1 2)", outline(cut)[2])
	require.Equal(t, []any{3, int64(3), lineage.CutByRetention}, []any{len(cut.Versions), cut.CompleteAfter, cut.CutBy})
}
