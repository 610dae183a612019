package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"golang.org/x/sync/errgroup"

	"github.com/georefresh/georefresh/internal/devstack"
)

const (
	fleetWorkers = 3
	// fleetRows is the size of each source at first.
	fleetRows = 1000
	// commitEvery is how often each source gets a commit of 10 rows.
	commitEvery = 5 * time.Second
)

// fleet is many pipelines in one database. Pipeline p7 copies the table p7 to live.p7.
type fleet struct {
	*installation
	names []string
	// workers has nil in the place of one that was killed.
	workers [fleetWorkers]*devstack.Spawned
	commits int
}

func (t *trial) newFleet(ctx context.Context) (*fleet, error) {
	db, err := t.newDatabase(ctx, "fleet")
	if err != nil {
		return nil, err
	}
	f := &fleet{}
	for i := range t.pipelines {
		name := fmt.Sprint("p", i)
		f.names = append(f.names, name)
		if err := db.exec(ctx, createParcels(name, fleetRows)+"; ALTER TABLE "+name+" ADD inserted_at timestamptz; ANALYZE "+name); err != nil {
			return nil, err
		}
	}
	if f.installation, err = t.install(db, f.settings("")); err != nil {
		return nil, err
	}
	if err := f.fillWorkers(ctx); err != nil {
		return nil, err
	}
	t.logf("  loading %d targets", t.pipelines)
	loads, ctx := errgroup.WithContext(ctx)
	loads.SetLimit(fleetWorkers)
	for _, name := range f.names {
		loads.Go(func() error { _, err := f.refresh(ctx, name); return err })
	}
	return f, loads.Wait()
}

// settings gives each pipeline one more setting.
func (f *fleet) settings(more string) string {
	var yaml strings.Builder
	yaml.WriteString("pipelines:\n")
	for _, name := range f.names {
		fmt.Fprintf(&yaml, "  %s:\n    source: {table: %[1]s}\n    target: {table: live.%[1]s}\n    %s\n", name, more)
	}
	return yaml.String()
}

func (f *fleet) schedule(ctx context.Context, setting string) error {
	if err := f.configure(f.settings(setting)); err != nil {
		return err
	}
	_, err := output(ctx, f.command("schedule", "apply"))
	return err
}

// halt ends all runs. A lost worker is no reason for one to fail, so that is an error.
func (f *fleet) halt(ctx context.Context) error {
	if err := f.schedule(ctx, ""); err != nil {
		return err
	}
	if _, err := f.awaitLeftovers(ctx); err != nil {
		return err
	}
	query := fmt.Sprintf("ExecutionStatus = 'Failed' AND TaskQueue = '%s'", f.taskQueue())
	failed, err := f.temporal.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: query})
	if runs := failed.GetExecutions(); len(runs) > 0 {
		id := runs[0].GetExecution()
		return fmt.Errorf("%d runs have failed, such as: %w", len(runs), f.temporal.GetWorkflow(ctx, id.GetWorkflowId(), id.GetRunId()).Get(ctx, nil))
	}
	return err
}

// fillWorkers starts those that are missing. Each has a name by which PostgreSQL tells its connections apart.
func (f *fleet) fillWorkers(ctx context.Context) (err error) {
	for i := range f.workers {
		if f.workers[i] == nil {
			if f.workers[i], err = f.startWorker(ctx, "PGAPPNAME="+workerName(i)); err != nil {
				return err
			}
		}
	}
	return nil
}

func workerName(i int) string { return fmt.Sprint("worker-", i+1) }

// kill ends the last worker with SIGKILL, once it is seen in a transaction, and says when that was.
func (f *fleet) kill(ctx context.Context) (time.Time, error) {
	const last = fleetWorkers - 1
	err := until(ctx, "the worker to kill is at work", 5*time.Millisecond, func() (bool, error) {
		return value[bool](ctx, f.db, "SELECT count(backend_xid) > 0 FROM pg_stat_activity WHERE application_name = $1", workerName(last))
	})
	f.notePeak(f.workers[last])
	f.workers[last].Kill()
	f.workers[last] = nil
	return time.Now(), err
}

// write commits to the next source. It moves 9 rows, and inserts one that nothing changes again and that has its time.
func (f *fleet) write(ctx context.Context) error {
	f.commits++
	return f.db.exec(ctx, fmt.Sprintf(`
		UPDATE %[1]s SET value = value + 1, geom = ST_Translate(geom, 0.0001, 0.00005)
		WHERE id = ANY (ARRAY(SELECT 1 + floor(random() * %[2]d)::bigint FROM generate_series(1, 9)));
		INSERT INTO %[1]s SELECT %[2]d + %[3]d, name, value, geom, clock_timestamp() FROM %[1]s WHERE id = 1`,
		f.names[f.commits%len(f.names)], fleetRows, f.commits))
}

// Questions about one pipeline, for awaitAll.
const (
	underWay  = "SELECT count(*) > 0 FROM live.%s WHERE inserted_at > $1"
	converged = `SELECT count(*) = 0 FROM %[1]s s FULL JOIN live.%[1]s_active t USING (id)
		WHERE (s.name, s.value, ST_Multi(s.geom), s.inserted_at) IS DISTINCT FROM (t.name, t.value, t.geom, t.inserted_at)`
)

// awaitAll waits until the answer has been yes for each pipeline.
func (f *fleet) awaitAll(ctx context.Context, what, question string, args ...any) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	for _, name := range f.names {
		err := until(ctx, what+", and so "+name, 250*time.Millisecond, func() (bool, error) {
			return value[bool](ctx, f.db, fmt.Sprintf(question, name), args...)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
