package spool_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/spool"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/sqlc"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// rows is a source whose rows have as many bytes as their keys. A key with a minus has none.
type rows struct{ source.Reader }

func (rows) Fit(_ context.Context, keys []string, bytes config.Bytes) (n int, _ error) {
	for n = 1; n < len(keys) && len(strings.Join(keys[:n+1], "")) <= int(bytes); {
		n++
	}
	return n, nil
}

func (rows) Missing(_ context.Context, keys []string, _ source.Filter) ([]string, error) {
	return slices.DeleteFunc(keys, func(key string) bool { return key[0] != '-' }), nil
}

func TestSpool(t *testing.T) {
	ctx, db := t.Context(), testenv.NewDB(t)
	require.NoError(t, sqlc.Migrate(ctx, db.Pool))
	env := source.Env{State: db.Pool, ID: int32(db.Int("INSERT INTO georefresh.pipeline (name) VALUES ('p') RETURNING id"))}
	limit := config.Batch{Rows: 3, Bytes: 6}

	var s *spool.Spool
	run := func(name string, test func(*testing.T)) {
		s = spool.New(env, name, rows{})
		t.Run(name, test)
	}
	write := func(keys string, outcome error) error {
		return pg.Write(ctx, db.Pool, func(tx pgx.Tx) error {
			w, err := s.Lock(ctx, tx)
			if err != nil {
				return err
			}
			return errors.Join(w.Append(ctx, strings.Fields(keys), time.Now().Add(-time.Hour)), w.SetPosition(ctx, fmt.Append(nil, w.Cursor.Done)), outcome)
		})
	}
	page := func(t *testing.T, at spool.Cursor, keys string, more bool) spool.Cursor {
		t.Helper()
		got, next, err := s.Page(ctx, at, limit)
		require.NoError(t, err)
		require.Equal(t, keys, strings.Join(got.Keys, " "))
		require.Equal(t, more, got.More)
		return next
	}

	run("a scan's backlog leaves out the scans round it", func(t *testing.T) {
		var own spool.Cursor
		require.NoError(t, write("a b", nil))
		require.NoError(t, pg.Write(ctx, db.Pool, func(tx pgx.Tx) error {
			w, err := s.Lock(ctx, tx)
			require.NoError(t, err)
			return errors.Join(w.Extend(ctx, &own, []string{"a", "b"}, time.Now()), w.Extend(ctx, &own, []string{"c", "d"}, time.Now()))
		}))
		require.NoError(t, write("a b c d", nil))
		page(t, page(t, own, "a b c", true), "d", false)
	})

	run("a backlog ends where the spool did when it began", func(t *testing.T) {
		require.Zero(t, page(t, spool.Cursor{}, "", false))
		require.NoError(t, write("a b a c b d long1 long2", nil))
		at := page(t, spool.Cursor{}, "a b c", true)
		require.NoError(t, write("e", nil))
		at = page(t, at, "d long1", true)

		var peeked []string
		require.NoError(t, s.Peek(ctx, at, limit,
			func(_ spool.Head, add func([]string) error) error { return add([]string{"e", "f", "g", "h"}) },
			func(p source.Page) error {
				peeked = append(peeked, fmt.Sprint(p.Keys, p.More))
				return nil
			}))
		require.Equal(t, []string{"[long2] false", "[e f g] true", "[h] false"}, peeked)

		at = page(t, page(t, at, "long2", false), "e", false)
		require.Equal(t, at, page(t, at, "", false))
	})

	run("a key that is written very often makes bounded pages", func(t *testing.T) {
		require.NoError(t, write(strings.Repeat("a ", 70), nil))
		page(t, page(t, spool.Cursor{}, "a", true), "a", false)
	})

	run("keys and position commit together", func(t *testing.T) {
		require.NoError(t, write("a", nil))
		require.Error(t, write("b", errors.New("a crash")))
		head, err := s.Head(ctx)
		require.NoError(t, err)
		require.Equal(t, "1", string(head.Position))
		page(t, spool.Cursor{}, "a", false)
	})

	run("what is pending is measured, and what is released is gone", func(t *testing.T) {
		require.NoError(t, write("-a "+strings.Repeat("b ", 1500)+"-c -d -c", nil))
		at := spool.Cursor{Done: 1200}
		require.NoError(t, s.Release(ctx, at))
		require.EqualValues(t, 1, db.Int("SELECT count(*) FROM georefresh.spool_chunk WHERE name LIKE 'what%'"))

		lag, err := s.Lag(ctx, at, 1000)
		require.NoError(t, err)
		require.EqualValues(t, 304, lag.Changes)
		require.Greater(t, lag.Age, 59*time.Minute)
		var vanishing []string
		require.NoError(t, s.Vanishing(ctx, spool.Cursor{Done: 1503}, func(keys []string) error {
			vanishing = append(vanishing, keys...)
			return nil
		}))
		require.Equal(t, []string{"-c"}, vanishing)

		_, _, err = s.Page(ctx, spool.Cursor{Done: 5}, limit)
		require.NotNil(t, source.AsGap(err))
		require.NoError(t, s.Remove(ctx))
		_, err = s.Verify(ctx, at)
		require.NotNil(t, source.AsGap(err))
	})

	require.NoError(t, sqlc.New(db.Pool).DeletePipeline(ctx, env.ID))
	require.Zero(t, db.Int("SELECT count(*) FROM georefresh.spool_chunk"))
}
