// Package pressure tests backpressure, and the fairness between pipelines, from end to end.
package pressure

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/status"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// keepLagging runs a statement on the source whenever a batch has been recorded, so that
// the pipeline stays behind however fast the machine is, until the source is let fall quiet.
func keepLagging(r *rig.Rig, statement string) (fallQuiet func()) {
	r.Exec(`
		CREATE TABLE busy AS SELECT;
		CREATE FUNCTION churn() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF EXISTS (SELECT FROM busy) THEN ` + statement + `; END IF;
			RETURN NULL;
		END $$;
		CREATE TRIGGER churn AFTER INSERT ON georefresh.batch EXECUTE FUNCTION churn()`)
	return func() { r.Exec("DELETE FROM busy") }
}

func backpressure(r *rig.Rig, name string) status.Backpressure {
	c, err := config.Load(r.ConfigFile)
	require.NoError(r.T, err)
	runtime, err := pipeline.Open(c, slog.New(slog.DiscardHandler))
	require.NoError(r.T, err)
	defer runtime.Close()
	s, _, err := status.Stored(r.T.Context(), runtime, name)
	require.NoError(r.T, err)
	require.NotNil(r.T, s.Backpressure)
	return *s.Backpressure
}
