package logical

import (
	"fmt"
	"net"
	"testing"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source/table"
)

var (
	fit    = server{Version: 150000, WALLevel: "logical", Senders: 1}
	shapes = &layout.Layout{Source: config.Table{Name: "t"}, SourceKey: pg.Key{{Name: "id"}}}
)

func requireRefusal(t *testing.T, err error, pattern string) {
	t.Helper()
	require.True(t, fault.IsPermanent(err), "%v", err)
	require.Regexp(t, pattern, err.Error())
}

func TestAServerThatCannotDecodeIsRefused(t *testing.T) {
	require.NoError(t, fit.refuse(shapes.Source))
	for pattern, s := range map[string]server{
		"older than PostgreSQL 15; upgrade":                 {Version: 140000, WALLevel: "logical", Senders: 1},
		"is a standby.*at the primary":                      {Version: 180000, WALLevel: "replica", Senders: 1, Standby: true},
		"wal_level = replica; set.*rds.logical_replication": {Version: 180000, WALLevel: "replica", Senders: 1},
		"max_wal_senders = 0; raise":                        {Version: 180000, WALLevel: "logical"},
	} {
		requireRefusal(t, s.refuse(shapes.Source), pattern)
	}
}

func TestATableThatCannotBeCapturedIsRefused(t *testing.T) {
	c, id, both := &Capture{Table: &table.Table{Layout: shapes}}, []string{"id"}, []string{"id", "sum"}
	generated := member{Kind: "r", Logged: true, Identity: both, Unsent: both[1:]}
	require.NoError(t, c.refuse([]member{generated}, fit))
	requireRefusal(t, c.refuse([]member{generated}, server{Version: 180000}), `the virtual column "sum"`)
	for pattern, members := range map[string][]member{
		"is a foreign table":      {{Kind: "p"}, {Kind: "f"}},
		"is unlogged.*SET LOGGED": {{Kind: "p", Logged: true}, {Kind: "r", Identity: id}},
		`"id" of t is generated`:  {{Name: "t", Kind: "r", Logged: true, Identity: id, Unsent: id}},
	} {
		requireRefusal(t, c.refuse(members, fit), pattern)
	}
	_, err := (&Capture{Table: &table.Table{Layout: &layout.Layout{SourceKind: "v"}}}).Needs(t.Context())
	requireRefusal(t, err, "is not a table.*source.watch")
}

// pooler answers one client as a pooler does that either refuses the replication parameter, or leaves it out.
func pooler(listener net.Listener, refuses bool) {
	conn, err := listener.Accept()
	if err != nil {
		return
	}
	defer conn.Close()
	client := pgproto3.NewBackend(conn, conn)
	_, _ = client.ReceiveStartupMessage()
	if refuses {
		client.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: pgerrcode.ProtocolViolation, Message: "unsupported startup parameter: replication"})
	} else {
		client.Send(&pgproto3.AuthenticationOk{})
		client.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
		_ = client.Flush()
		_, _ = client.Receive()
		client.Send(&pgproto3.ErrorResponse{Severity: "ERROR", Code: pgerrcode.SyntaxError, Message: `syntax error at or near "IDENTIFY_SYSTEM"`})
		client.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
	}
	_ = client.Flush()
}

func TestAPoolerIsNamed(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	pool, err := pg.Open(fmt.Sprintf("postgres://reader:secret@%s/db?sslmode=disable", listener.Addr()), 1)
	require.NoError(t, err)
	defer pool.Close()
	for _, refuses := range []bool{true, false} {
		go pooler(listener, refuses)
		err := (&Capture{Table: &table.Table{DB: pool, Layout: shapes}}).ProbeReplication(t.Context())
		requireRefusal(t, err, "as a connection pooler does.*the server itself")
		require.NotContains(t, err.Error(), "secret")
	}
}
