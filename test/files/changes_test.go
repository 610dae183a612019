package files

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestEachFileOfChangesIsAppliedOnce(t *testing.T) {
	t.Parallel()
	const header = "op,id,name,wkt\n"
	const first = header + "insert,1,old,POINT(1 2)\ninsert,2,old,POINT(1 2)\ninsert,3,old,POINT(1 2)\n"
	f := newFixture(t)
	f.configure("contents: changes")
	f.StartWorker()
	f.drop("z.csv", first)
	f.drop("y.csv", header+"update,1,older,POINT(1 2)\ndelete,2,,\n")
	f.drop("x.csv", header+"update,1,new,POINT(1 2)\n")
	f.refresh(counts{Inserted: 2})
	require.Equal(t, "(1,new) (3,old)", f.rows("id, name"))
	require.Zero(t, f.Int("SELECT count(*) FROM information_schema.columns WHERE table_schema = 'live' AND column_name = 'op'"))

	f.drop("z.csv", first) // sent again
	require.NoError(t, os.Rename(f.path("y.csv"), f.path("renamed.csv")))
	f.drop("late.json", `{"type":"Feature","id":3,"properties":{"op":"delete"}}`)
	require.NoError(t, os.Chtimes(f.path("late.json"), time.Time{}, f.clock.AddDate(-1, 0, 0)))
	f.refresh(counts{Deleted: 1})

	f.drop("bad.json", `{"type":"Feature","id":`)
	f.drop("x.csv", header+"update,1,newer,POINT(1 2)\n")
	require.Contains(t, f.RefreshFails("p"), "bad.json is cut off")
	require.Equal(t, "(1,new)", f.rows("id, name"), "no file passes an earlier one")

	require.NoError(t, os.Remove(f.path("bad.json")))
	f.Exec(`INSERT INTO georefresh.taken_file SELECT id, n::text::bytea, -n, 0, '', '' FROM georefresh.pipeline, generate_series(1, 1500) n`)
	f.refresh(counts{Updated: 1})
	require.EqualValues(t, 4+1000, f.Int("SELECT count(*) FROM georefresh.taken_file"), "those that are there, and the latest of the others")
	require.Equal(t, "(1,newer)", f.rows("id, name"))
}
