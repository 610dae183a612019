package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/georefresh/georefresh/workflows"
)

// defaultPipeline sets nothing that has a default.
const defaultPipeline = "pipelines: {layer: {source: {table: source}, target: {table: live.layer}}}"

// keeper is georefresh at work on a layer.
type keeper struct {
	*installation
	layer *layer
	// last is the result of its latest refresh.
	last workflows.Result
}

// keep installs georefresh for a layer. It starts no worker.
func (t *trial) keep(ctx context.Context, l *layer) (*keeper, error) {
	in, err := t.install(l.db, defaultPipeline)
	if err == nil {
		_, err = output(ctx, in.command("migrate"))
	}
	return &keeper{installation: in, layer: l}, err
}

// keepLoaded also loads the target if need be, and then starts a worker. The load has one of its own,
// whose memory does not count for the trial.
func (t *trial) keepLoaded(ctx context.Context, l *layer) (*keeper, error) {
	k, err := t.keep(ctx, l)
	if err != nil {
		return nil, err
	}
	if l.copied[ours] != l.version {
		loader, err := k.startWorker(ctx)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(k.load(ctx), loader.Stop()); err != nil {
			return nil, err
		}
	}
	_, err = k.startWorker(ctx)
	return k, err
}

func (k *keeper) run(ctx context.Context) (err error) {
	k.last, err = k.refresh(ctx, "layer")
	return err
}

// load is an untimed refresh, after which the target is vacuumed as the rivals' copies are.
func (k *keeper) load(ctx context.Context) error {
	k.logf("  loading the target in %s", k.db.name)
	if err := k.run(ctx); err != nil {
		return err
	}
	if _, err := k.awaitLeftovers(ctx); err != nil {
		return err
	}
	k.layer.copied[ours] = k.layer.version
	return k.db.exec(ctx, "VACUUM (ANALYZE) live.layer")
}

// remove takes away the pipeline and its target, so that the next refresh is the first.
func (k *keeper) remove(ctx context.Context) error {
	if exists, err := value[bool](ctx, k.db, "SELECT to_regclass('live.layer') IS NOT NULL"); err != nil || !exists {
		return err
	}
	delete(k.layer.copied, ours)
	if _, err := output(ctx, k.command("remove", "layer", "--yes")); err != nil {
		return err
	}
	return k.db.exec(ctx, "DROP SCHEMA live CASCADE")
}

func (k *keeper) check(ctx context.Context, within scope) error {
	return k.layer.check(ctx, ours, k.db, "live.layer_active", within)
}

// checkIndexes proves that the target has the indexes that the rivals have to build.
func (k *keeper) checkIndexes(ctx context.Context) error {
	built, err := value[bool](ctx, k.db, `
		SELECT coalesce(bool_or(indisunique) AND bool_or(pg_get_indexdef(indexrelid) LIKE '%USING gist%'), false)
		FROM pg_index WHERE indrelid = 'live.layer'::regclass AND indisvalid`)
	if err == nil && !built {
		return errors.New("the target lacks its key or its spatial index")
	}
	return err
}

// refreshing is the contender that applies the latest change.
func (k *keeper) refreshing() contender {
	return contender{
		name:    ours,
		prepare: func(ctx context.Context) error { return warm(ctx, k.db, "live.layer") },
		run:     k.run,
		check: func(ctx context.Context) error {
			want, err := value[int64](ctx, k.db, "SELECT count(*) FROM changed")
			if err != nil {
				return err
			}
			if got := k.last.RowsProcessed + k.last.RowsFailed; got != want || k.last.CachePurgeCount == 0 {
				return fmt.Errorf("it reports %d rows and %d dirty tiles for %d changes", got, k.last.CachePurgeCount, want)
			}
			return k.check(ctx, k.layer.checks)
		},
	}
}

// idling is the contender that has nothing to do.
func (k *keeper) idling(name string) contender {
	return contender{name: name, run: k.run, check: func(context.Context) error {
		if k.last.Batches > 0 {
			return fmt.Errorf("it has made %d batches, and nothing had changed", k.last.Batches)
		}
		return nil
	}}
}
