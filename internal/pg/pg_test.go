package pg_test

import (
	"bytes"
	"context"
	"net"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// disguised changes the process ID with which the server greets its client, as a pooler does.
type disguised struct{ net.Conn }

func (c disguised) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if _, key, found := bytes.Cut(p[:n], []byte("K\x00\x00\x00\x0c")); found && len(key) > 0 {
		key[0] ^= 0x80
	}
	return n, err
}

func TestAPoolerShowsByItsProcessID(t *testing.T) {
	settings := testenv.NewDB(t).Pool.Config().ConnConfig
	pooled := func() bool {
		conn, err := pgx.ConnectConfig(t.Context(), settings)
		require.NoError(t, err)
		defer conn.Close(t.Context())
		pooled, err := pg.Pooled(t.Context(), conn)
		require.NoError(t, err)
		return pooled
	}
	require.False(t, pooled())

	settings.AfterNetConnect = func(_ context.Context, _ *pgconn.Config, conn net.Conn) (net.Conn, error) {
		return disguised{conn}, nil
	}
	require.True(t, pooled())
}

func TestARecordWithoutAKeyShowsNone(t *testing.T) {
	one, two := make(pg.Key, 1), make(pg.Key, 2)
	require.Nil(t, one.Show(`{NULL,"a.csv, line 5"}`))
	require.Nil(t, two.Show(`{NULL,NULL,"a.csv, line 5"}`))
	require.Equal(t, []any{nil, "b"}, two.Show(`{NULL,b}`))
	require.Equal(t, "7", one.Show(`{7}`))
}

func TestAnAbandonedStatementIsCancelled(t *testing.T) {
	pool, err := pg.Open(testenv.NewDB(t).URL, 1)
	require.NoError(t, err)
	defer pool.Close()
	require.NoError(t, pool.Ping(t.Context()))

	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err = pool.Exec(ctx, "SELECT pg_sleep(600)")
	require.Error(t, err)
	require.Eventually(t, func() bool {
		asleep, err := pg.Values[int32](t.Context(), pool, "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'")
		return err == nil && len(asleep) == 0
	}, time.Minute, 20*time.Millisecond)
}
