package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/georefresh/georefresh/internal/devstack"
	"github.com/georefresh/georefresh/workflows"
)

// installation is georefresh as a user has it: a configuration, and the processes that read it.
type installation struct {
	*trial
	db   *database
	file string
}

// install writes a configuration into the trial's folder. settings are its YAML, from the top level,
// but for the database and the task queue.
func (t *trial) install(db *database, settings string) (*installation, error) {
	in := &installation{trial: t, db: db, file: filepath.Join(t.dir, db.name+".yml")}
	return in, in.configure(settings)
}

func (in *installation) configure(settings string) error {
	head := fmt.Sprintf("database: ${DATABASE_URL}\ntask_queue: %s\n", in.taskQueue())
	return os.WriteFile(in.file, []byte(head+settings+"\n"), 0o644)
}

func (in *installation) taskQueue() string { return in.outcome.Measure + "-" + in.db.name }

// command returns a georefresh command that is yet to be run.
func (in *installation) command(args ...string) *exec.Cmd {
	cmd := exec.Command(in.binary, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TEMPORAL_") })
	cmd.Env = append(cmd.Env, "GEOREFRESH_CONFIG="+in.file, "DATABASE_URL="+in.db.url, "TEMPORAL_ADDRESS="+in.stack.TemporalAddress)
	return cmd
}

// refresh runs the whole command.
func (in *installation) refresh(ctx context.Context, pipeline string) (r workflows.Result, err error) {
	printed, err := output(ctx, in.command("refresh", pipeline, "--json"))
	if err == nil {
		err = json.Unmarshal([]byte(printed), &r)
	}
	return r, err
}

// spawn starts a server, which lasts as long as the trial; see [devstack.Spawn].
func (t *trial) spawn(ctx context.Context, name string, command func(address string) *exec.Cmd) (*devstack.Spawned, error) {
	s, err := devstack.Spawn(ctx, name, filepath.Join(t.dir, fmt.Sprintf("%s-%d.log", name, len(t.cleanups))), command)
	if err == nil {
		t.atEnd(func(context.Context) error { return s.Stop() })
	}
	return s, err
}

// startWorker starts a worker, whose peak memory counts for the trial. env adds to its environment.
func (in *installation) startWorker(ctx context.Context, env ...string) (*devstack.Spawned, error) {
	worker, err := in.spawn(ctx, "worker", func(address string) *exec.Cmd {
		cmd := in.command("worker", "--listen", address)
		cmd.Env = append(cmd.Env, env...)
		return cmd
	})
	if err == nil {
		in.atEnd(func(context.Context) error { in.notePeak(worker); return nil })
	}
	return worker, err
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// notePeak needs Linux, and a worker that still runs. What wait4 says of a child would include this program's own peak.
func (t *trial) notePeak(worker *devstack.Spawned) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", worker.PID()))
	if found := highWaterMark.FindSubmatch(status); found != nil {
		kib, _ := strconv.ParseInt(string(found[1]), 10, 64)
		t.outcome.WorkerPeakBytes = max(t.outcome.WorkerPeakBytes, kib<<10)
	}
}
