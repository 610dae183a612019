// Package browser tests the browser module and the console in Chromium, on a real server and a following pipeline.
package browser

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/console"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/server"
	"github.com/georefresh/georefresh/internal/testenv"
	"github.com/georefresh/georefresh/web"
)

const (
	nodeModules = "../../web/node_modules/"
	token       = "only-the-console-needs-this"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// fixture is the pipeline p, which follows the table t, and a server behind a gate.
type fixture struct {
	*rig.Rig
	gate *gate
}

// At zoom 5, west and east are in tiles of their own, next to 0, 0.
const createT = `
	CREATE TABLE t (id text PRIMARY KEY, colour text DEFAULT '#000001', geom geometry);
	INSERT INTO t (id, geom) VALUES
		('west', ST_MakeEnvelope(-3, 1, -1, 3, 4326)), ('east', ST_MakeEnvelope(1, 1, 6, 3, 4326)),
		('fiji', ST_MakeEnvelope(177, 1, 179, 3, 4326)), ('samoa', ST_MakeEnvelope(-179, 1, -177, 3, 4326)),
		('north', ST_MakeEnvelope(-6, 12, -1, 19, 4326))`

// setup serves under a prefix, which may be empty.
func setup(t *testing.T, prefix string, o console.Options) fixture {
	t.Helper()
	t.Parallel()
	_, err := fs.Stat(web.Files, "maplibre/maplibre-gl.mjs")
	require.NoError(t, err, "MapLibre is not embedded; install npm, and run `make test` or `make build`")

	f := fixture{Rig: rig.New(t)}
	f.Exec(createT)
	f.Configure("p:\n\tsource: {table: t}\n\ttarget: {table: live.t}\n\ttiles: {maxzoom: 6}")
	f.StartWorker()
	f.Follow("p")
	url, _ := f.ServeAt(f.ConfigWith("guarded", "serve: {token: "+token+"}"), func(r *pipeline.Runtime) server.Options {
		return server.Options{Console: console.New(r, o), Module: console.Module()}
	})
	f.gate = newGate(t, url, prefix)
	return f
}

// paint gives a row a colour that it has not had, and returns it once the batch has its tiles.
func (f fixture) paint(id string) (colour string) {
	f.T.Helper()
	colour = f.Text("UPDATE t SET colour = '#' || left(md5(colour || id), 6) WHERE id = $1 RETURNING colour", id)
	f.Eventually("the change is applied", func() bool {
		return f.Int(`SELECT count(*) FROM live.t WHERE id = $1 AND colour = $2
			AND NOT EXISTS (SELECT FROM georefresh.outbox WHERE tiles IS NULL)`, id, colour) == 1
	})
	return colour
}

// chromium is one browser for the tests that run at a time.
var chromium struct {
	sync.Mutex
	ctx   context.Context
	stop  func()
	users int
}

func browser(t testing.TB) context.Context {
	t.Helper()
	chromium.Lock()
	defer chromium.Unlock()
	if chromium.users == 0 {
		var err error
		chromium.ctx, chromium.stop, err = launch()
		require.NoError(t, err)
	}
	chromium.users++
	t.Cleanup(func() {
		chromium.Lock()
		defer chromium.Unlock()
		if chromium.users--; chromium.users == 0 {
			chromium.stop()
		}
	})
	return chromium.ctx
}

func launch() (ctx context.Context, stop func(), err error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.StartTimeout(rig.Patience), chromedp.Flag("use-angle", "swiftshader"))
	for _, flag := range []string{
		"disable-background-networking", "disable-component-update", "disable-sync", "disable-quic", "no-first-run", "enable-unsafe-swiftshader",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ = chromedp.NewContext(ctx)
	if err = chromedp.Do(ctx); errors.Is(err, exec.ErrNotFound) {
		err = fmt.Errorf("%w; install Chromium or Chrome", err)
	}
	if err != nil {
		release()
	}
	return ctx, func() {
		_ = chromedp.Cancel(ctx) // If it will not close, release kills it.
		release()
	}, err
}
