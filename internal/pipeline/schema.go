package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/sqlc"
)

// schemaLife is how long a process relies on one look at the state schema's version.
const schemaLife = 5 * time.Second

// ErrOldSchema says that the state schema lacks migrations which this release needs.
var ErrOldSchema = errors.New("it needs migrating")

// HasState reports whether there is a state schema to read. It fails for one that this release cannot use.
func (r *Runtime) HasState(ctx context.Context) (bool, error) {
	version, err := sqlc.Version(ctx, r.DB)
	if err != nil || version == 0 || version >= sqlc.SchemaVersion {
		return err == nil && version > 0, err
	}
	// A first run is on its way through the migrations, and has no pipeline before the last.
	if names, err := sqlc.New(r.DB).PipelineNames(ctx); err != nil || len(names) == 0 {
		return false, err
	}
	return false, fault.Permanentf("start a worker of this release, or run `georefresh migrate`",
		"the state schema has version %d, and this georefresh needs %d, so %w", version, sqlc.SchemaVersion, ErrOldSchema)
}

// Migrate makes the state schema, or brings it up to date.
func (r *Runtime) Migrate(ctx context.Context) error {
	err := sqlc.MigrateWith(ctx, r.DB, sqlc.Migrations, r.Log)
	if _, tooNew := errors.AsType[*sqlc.TooNewError](err); err == nil || tooNew {
		return err
	}
	err = fmt.Errorf("preparing the schema georefresh: %w", err)
	if fault.Code(err) != pgerrcode.InsufficientPrivilege {
		return err
	}
	if version, _ := sqlc.Version(ctx, r.DB); version > 0 {
		return fault.WithRemedy(err, "run `georefresh migrate` as the role that owns the state's tables")
	}
	return err
}

// Upgrade is Migrate for a state schema that is there already. It costs nothing soon after it has succeeded.
func (r *Runtime) Upgrade(ctx context.Context) error {
	if at := r.upgraded.Load(); at != nil && time.Since(*at) < schemaLife {
		return nil
	}
	version, err := sqlc.Version(ctx, r.DB)
	if err != nil || version == 0 {
		return err
	}
	if version < sqlc.SchemaVersion {
		if err := r.Migrate(ctx); err != nil {
			return err
		}
	}
	r.upgraded.Store(new(time.Now()))
	return nil
}

// WhileUsable runs work, and ends its context if a later release shuts this one out of the state schema.
func (r *Runtime) WhileUsable(ctx context.Context, work func(context.Context) error) error {
	ctx, stop := context.WithCancel(ctx)
	refusal := make(chan error, 1)
	go func() {
		defer stop()
		refusal <- r.awaitRefusal(ctx)
	}()
	err := work(ctx)
	stop()
	if refused := <-refusal; refused != nil {
		return refused
	}
	return err
}

// awaitRefusal returns nil when ctx ends. A database that is down is no reason to stop.
func (r *Runtime) awaitRefusal(ctx context.Context) error {
	for {
		_, err := sqlc.Version(ctx, r.DB)
		if _, tooNew := errors.AsType[*sqlc.TooNewError](err); tooNew {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(schemaLife):
		}
	}
}
