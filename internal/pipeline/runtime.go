// Package pipeline joins a pipeline's configuration, state, source and target,
// and sees to its life: prepared, redefined, paused and removed.
package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/metrics"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/secret"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/target"
	"github.com/georefresh/georefresh/sqlc"
)

// Runtime is what one process needs to work on the pipelines of a configuration.
type Runtime struct {
	DB      *pgxpool.Pool // of the targets and the state
	Log     *slog.Logger
	Metrics *metrics.Work

	file     *config.File
	clients  source.Clients
	upgraded atomic.Pointer[time.Time] // when the state schema was last seen to be up to date

	mu      sync.Mutex
	sources map[string]*pgxpool.Pool
}

// Open returns a runtime. It connects to nothing yet.
func Open(c *config.Config, log *slog.Logger) (*Runtime, error) {
	log = secret.Logger(log)
	db, err := pg.Open(c.Database, c.Worker.PoolSize())
	if err != nil {
		return nil, err
	}
	return &Runtime{DB: db, Log: log, Metrics: metrics.New(), file: config.Follow(c, log), sources: map[string]*pgxpool.Pool{}}, nil
}

// Close closes all connections.
func (r *Runtime) Close() {
	r.clients.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, pool := range r.sources {
		pool.Close()
	}
	r.DB.Close()
}

// Config returns the configuration as its file has it now.
func (r *Runtime) Config() *config.Config { return r.file.Current() }

// SourceDB returns the pool for a source. It is never the target's own pool,
// even on the same database, since a step holds a connection of each.
func (r *Runtime) SourceDB(url string) (*pgxpool.Pool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sources[url] == nil {
		pool, err := pg.Open(url, int(r.DB.Config().MaxConns))
		if err != nil {
			return nil, err
		}
		r.sources[url] = pool
	}
	return r.sources[url], nil
}

// Pipeline is one pipeline as it stood when it was loaded.
type Pipeline struct {
	DB       *pgxpool.Pool
	SourceDB *pgxpool.Pool
	Log      *slog.Logger
	Metrics  metrics.Pipeline
	State    sqlc.Pipeline
	// Config is the file's, but with the definition that the state has. So a
	// worker whose file is out of date still writes the same rows as all others.
	Config *config.Pipeline

	// The rest is unset until the pipeline is Defined.
	Hash    string // of the definition
	Layout  *layout.Layout
	Source  source.Reader
	Capture source.Capture
	Target  *target.Table

	// Notes are what the run that has just prepared it should tell its caller.
	Notes []string
	// Earlier is set in a draft: the target under the definition that it would replace.
	Earlier *target.Table

	runtime   *Runtime
	run       string       // that has prepared it
	described *pg.Relation // the source that a draft was made of

	keepingEdited    *time.Time // when the file was written, if it has an edit to keeping that is not stored yet
	keepingOverruled bool       // set if the file is older than the stored keeping, and differs
}

// Defined reports whether the pipeline has ever been prepared.
func (p *Pipeline) Defined() bool { return p.Layout != nil }

// ErrNoState says that a pipeline has never run, or has been removed.
var ErrNoState = errors.New("it has not run yet, or has been removed")

// Find loads a pipeline by its name, and changes nothing. It returns
// [ErrNoState] if the state schema does not have it.
func (r *Runtime) Find(ctx context.Context, name string) (*Pipeline, error) {
	settings, err := r.Config().Pipeline(name)
	if err != nil {
		return nil, err
	}
	state, err := r.state(ctx, name)
	if err != nil {
		return nil, err
	}
	return r.load(ctx, settings, state)
}

// Resume is Find for a run's first step, which may be the first of a new release.
func (r *Runtime) Resume(ctx context.Context, name string) (*Pipeline, error) {
	if _, err := r.settings(r.Config(), name); err != nil {
		return nil, err
	}
	version, err := sqlc.Version(ctx, r.DB)
	if err == nil && version > 0 {
		err = sqlc.Migrate(ctx, r.DB)
	}
	if err != nil {
		return nil, err
	}
	return r.Find(ctx, name)
}

func (r *Runtime) state(ctx context.Context, name string) (sqlc.Pipeline, error) {
	exists, err := r.HasState(ctx)
	if err != nil {
		return sqlc.Pipeline{}, err
	}
	if exists {
		if state, err := sqlc.New(r.DB).PipelineByName(ctx, name); !errors.Is(err, pgx.ErrNoRows) {
			return state, err
		}
	}
	return sqlc.Pipeline{}, fmt.Errorf("the pipeline %s has no state: %w", name, ErrNoState)
}

// Load loads the pipeline that a run has prepared. A pipeline that was removed
// and made anew has another UID, so the old one's runs cannot touch it.
func (r *Runtime) Load(ctx context.Context, name, uid string) (*Pipeline, error) {
	p, err := r.loadPrepared(ctx, name, uid)
	if err != nil {
		return nil, err
	}
	return p, p.adoptKeeping(ctx)
}

func (r *Runtime) loadPrepared(ctx context.Context, name, uid string) (*Pipeline, error) {
	settings, err := r.settings(r.Config(), name)
	if err != nil {
		return nil, err
	}
	if err := r.Upgrade(ctx); err != nil { // the run may have been prepared by an earlier release
		return nil, err
	}
	state, err := sqlc.New(r.DB).PipelineByName(ctx, name)
	if errors.Is(err, pgx.ErrNoRows) || err == nil && state.UID != uid {
		return nil, removed(name)
	} else if err != nil {
		return nil, err
	}
	return r.load(ctx, settings, state)
}

func (r *Runtime) settings(c *config.Config, name string) (*config.Pipeline, error) {
	settings, err := c.Pipeline(name)
	if err != nil {
		return nil, fault.Permanentf("correct the name, or give the worker a configuration that has it", "%w", err)
	}
	return settings, nil
}

func (r *Runtime) load(ctx context.Context, settings *config.Pipeline, state sqlc.Pipeline) (*Pipeline, error) {
	if state.Definition == 0 {
		return r.undefined(settings, state)
	}
	stored, err := sqlc.New(r.DB).DefinitionByNumber(ctx, state.ID, state.Definition)
	if err != nil {
		return nil, err
	}
	var definition config.Definition
	var l layout.Layout
	if err := errors.Join(json.Unmarshal(stored.Settings, &definition), json.Unmarshal(stored.Layout, &l)); err != nil {
		return nil, fault.Permanentf("run the version of georefresh that wrote it", "the stored definition of %s cannot be read: %w", state.Name, err)
	}
	p, err := r.assemble(settings.Under(definition), &l, state)
	if err == nil {
		p.settleKeeping()
	}
	return p, err
}

// undefined returns a pipeline with no layout yet.
func (r *Runtime) undefined(settings *config.Pipeline, state sqlc.Pipeline) (*Pipeline, error) {
	db, err := r.SourceDB(settings.Source.Database)
	return &Pipeline{
		DB: r.DB, SourceDB: db, Log: r.Log.With("pipeline", settings.Name), Metrics: r.Metrics.Of(settings.Name),
		State: state, Config: settings, runtime: r,
	}, err
}

func (r *Runtime) assemble(settings *config.Pipeline, l *layout.Layout, state sqlc.Pipeline) (*Pipeline, error) {
	k, err := kindOf(settings)
	if err != nil {
		return nil, err
	}
	p, err := r.undefined(settings, state)
	if err != nil {
		return nil, err
	}
	p.Hash, p.Layout, p.Target = settings.Definition().Hash(), l, &target.Table{Settings: settings.Target, Layout: l}
	p.Source, p.Capture = k.open(p.env())
	return p, nil
}

// Locked runs fn in a transaction that has the pipeline's lock, with the state as it is then.
func (p *Pipeline) Locked(ctx context.Context, fn func(tx pgx.Tx, now sqlc.Pipeline) error) error {
	return pg.Write(ctx, p.DB, func(tx pgx.Tx) error {
		q := sqlc.New(tx)
		if err := q.LockPipeline(ctx, p.State.ID); err != nil {
			return err
		}
		now, err := q.PipelineByID(ctx, p.State.ID)
		if err != nil {
			return err
		}
		return fn(tx, now)
	})
}
