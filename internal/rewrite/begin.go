package rewrite

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/sqlc"
)

// The function must never fail a write. Where it cannot name the row, it notes NULL, and the copy is made anew.
const body = `
DECLARE
	keys text[] := '{}';
BEGIN
	BEGIN
		IF TG_OP <> 'INSERT' THEN keys := array_append(keys, %s); END IF;
		IF TG_OP <> 'DELETE' THEN keys := array_append(keys, %s); END IF;
	EXCEPTION WHEN datatype_mismatch OR undefined_column THEN -- a key column was altered or renamed
		keys := '{NULL}';
	END;
	INSERT INTO %s SELECT DISTINCT unnest(keys);
	RETURN NULL;
END`

func (j Job) body() string {
	key := func(row string) string {
		return fmt.Sprintf("(CASE WHEN %s THEN %s END)", j.Layout.Key.Whole(row), j.Layout.Key.Text(row))
	}
	return fmt.Sprintf(body, key("OLD"), key("NEW"), j.names().writes())
}

func (j Job) function() string {
	return fmt.Sprintf("CREATE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET %s AS %s",
		j.names().state(), strings.Join(pg.TextSettings, " SET "), pg.Literal(j.body()))
}

// begin starts to note the partition's writes, unless that is done. The trigger's lock
// waits for those under way, so a later snapshot sees every write that is not noted.
func (j Job) begin(ctx context.Context) error {
	n := j.names()
	if current, err := Current(ctx, j.DB, j.Pipeline); err != nil || current.Partition == j.Partition {
		return err
	}
	return j.locked(ctx, func(tx pgx.Tx) error {
		if current, err := Current(ctx, tx, j.Pipeline); err != nil {
			return err
		} else if current.Partition != 0 {
			return &WaitError{"another rewrite is under way"}
		}
		p, err := j.inspect(ctx, tx)
		if err != nil {
			return err
		}
		if err := j.check(ctx, tx); err != nil {
			return err
		}
		return pg.ExecAll(ctx, tx, p.evictAutovacuum(), briefLocks,
			fmt.Sprintf(`CREATE TABLE %s (partition oid PRIMARY KEY, rounds integer NOT NULL DEFAULT 0, stamp text NOT NULL DEFAULT '',
				viewport jsonb NOT NULL DEFAULT '{}', touched_at timestamptz NOT NULL DEFAULT now())`, n.state()),
			fmt.Sprintf("INSERT INTO %s VALUES (%d)", n.state(), j.Partition),
			fmt.Sprintf("CREATE TABLE %[1]s (key text); ALTER TABLE %[1]s REPLICA IDENTITY FULL", n.writes()),
			j.function(),
			fmt.Sprintf("REVOKE ALL ON FUNCTION %s() FROM PUBLIC", n.state()),
			fmt.Sprintf("CREATE TRIGGER %s AFTER INSERT OR UPDATE OR DELETE ON %s FOR EACH ROW EXECUTE FUNCTION %s()", n.trigger(), p.name(), n.state()),
			fmt.Sprintf("ALTER TABLE %s ENABLE ALWAYS TRIGGER %s", p.name(), n.trigger())) // for replicated rows too
	})
}

// locked runs fn under the pipeline's lock, so that no batch is in the way, and fails if the pipeline is removed.
func (j Job) locked(ctx context.Context, fn func(pgx.Tx) error) error {
	return pg.Write(ctx, j.DB, func(tx pgx.Tx) error {
		q := sqlc.New(tx)
		if err := q.LockPipeline(ctx, j.Pipeline); err != nil {
			return err
		}
		if _, err := q.PipelineByID(ctx, j.Pipeline); err != nil {
			return err
		}
		if err := pg.ExecAll(ctx, tx, briefLocks); err != nil {
			return err
		}
		return fn(tx)
	})
}
