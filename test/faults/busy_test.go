package faults

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// echo keeps the source busier than any refresh: each row that is written to the
// target changes again, and brings a new one. The limit ends a run that would chase them.
const echo = `
	CREATE SEQUENCE more START 1000;
	CREATE FUNCTION echo() RETURNS trigger LANGUAGE plpgsql AS $$
	DECLARE fresh integer = nextval('more');
	BEGIN
		IF fresh < 2000 THEN
			UPDATE public.t SET name = 'again' WHERE id = NEW.id;
			INSERT INTO public.t (id, name, geom) VALUES (fresh, 'echo', spot(fresh));
		END IF;
		RETURN NULL;
	END $$;
	CREATE TRIGGER echo AFTER INSERT OR UPDATE ON live.t FOR EACH ROW EXECUTE FUNCTION echo()`

func TestRunEndsHoweverBusyTheSourceIs(t *testing.T) {
	inBothModes(t, func(t *testing.T, s settings) {
		f := setup(t, s, 8)
		f.Exec(echo)
		f.startWorker("w")

		require.Equal(t, counts{Batches: 1, Inserted: 8}, countsOf(f.Refresh("p")))
		require.Equal(t, counts{Batches: 2, Inserted: 8, Updated: 8}, countsOf(f.Refresh("p")))
		require.Equal(t, counts{Batches: 4, Inserted: 16, Updated: 16}, countsOf(f.Refresh("p")))

		f.Exec("DROP TRIGGER echo ON live.t")
		f.batch = 100
		f.configureFor("w")
		f.Refresh("p")
		f.requireSound()
	})
}

func TestRowsThatKeepChangingStillGetTheirTurn(t *testing.T) {
	inBothModes(t, func(t *testing.T, s settings) {
		f := setup(t, s, 25)
		f.Exec(`
			CREATE FUNCTION stir() RETURNS trigger LANGUAGE plpgsql AS $$
			BEGIN UPDATE public.t SET name = name || '+' WHERE id > NEW.id; RETURN NULL; END $$`)
		f.startWorker("w")
		f.Refresh("p")

		f.Exec("CREATE TRIGGER stir AFTER UPDATE ON live.t FOR EACH ROW WHEN (NEW.id % 10 = 0) EXECUTE FUNCTION stir()")
		f.rename(1, 25)
		require.Equal(t, counts{Batches: 3, Updated: 25}, countsOf(f.Refresh("p")))
		require.Zero(t, f.Int("SELECT count(*) FROM georefresh.spool_chunk"))
	})
}
