package devstack

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/georefresh/georefresh"
)

// quick is more than the file's one value for each flag can say. Flags replace that value, so it is repeated.
var quick = []string{
	"history.transferProcessorMaxPollRPS=2000",
	// The worker that schedules an activity gets it in the answer, if it has room.
	"system.enableActivityEagerExecution=true",
	"matching.numTaskqueueReadPartitions=1",
	"matching.numTaskqueueWritePartitions=1",
}

// forManyQueues suits tests, each of which has its own task queues. The server would
// otherwise keep metrics on each of them for as long as it runs, which takes a gigabyte.
var forManyQueues = []string{
	"metrics.breakdownByTaskQueue=false",
	"metrics.breakdownByPartition=false",
	"metrics.breakdownByBuildID=false",
}

func (s *Stack) startTemporal(ctx context.Context, opts Options) error {
	settings := filepath.Join(s.dir, "temporal-dev.yml")
	if err := os.WriteFile(settings, []byte(georefresh.TemporalDevSettings), 0o644); err != nil {
		return err
	}
	wanted := []int{opts.TemporalPort}
	if !opts.Headless {
		wanted = append(wanted, opts.UIPort)
	}
	return withPorts(wanted, func(ports []int) (err error) {
		s.TemporalAddress = address(ports[0])
		args := []string{"--env-file", settings, "server", "start-dev", "--ip", loopback, "--port", strconv.Itoa(ports[0])}
		if opts.Dir != "" || !opts.NoSync { // or else it lives in memory, which is quicker
			args = append(args, "--db-filename", filepath.Join(s.dir, "temporal.db"))
		}
		if opts.Headless {
			args = append(args, "--headless")
		} else {
			s.UIAddress = address(ports[1])
			args = append(args, "--ui-port", strconv.Itoa(ports[1]))
		}
		dynamic, synchronous := quick, "FULL"
		if opts.NoSync {
			dynamic, synchronous = slices.Concat(quick, forManyQueues), "OFF"
		}
		args = append(args, "--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous="+synchronous)
		for _, setting := range dynamic {
			args = append(args, "--dynamic-config-value", setting)
		}
		cmd := exec.Command(s.TemporalCLI, args...)
		cmd.Env = environWithout("TEMPORAL_") // those describe some other server
		if opts.NoSync {
			// It makes much garbage, and memory is cheaper than the time to collect that.
			cmd.Env = append(cmd.Env, "GOGC=400", "GOMEMLIMIT=2GiB")
		}
		s.temporal, err = startServer(ctx, server{
			name: "Temporal", cmd: cmd, logPath: filepath.Join(s.dir, "temporal.log"),
			stopSignal: syscall.SIGTERM, ready: s.temporalReady,
		})
		return err
	})
}

// temporalReady lists workflows, which needs the namespace as well as the port.
func (s *Stack) temporalReady(ctx context.Context, _ int) error {
	// The SDK would meet a closed port with a long backoff.
	if err := dial(ctx, s.TemporalAddress); err != nil {
		return err
	}
	c, err := client.DialContext(ctx, client.Options{
		HostPort: s.TemporalAddress,
		Logger:   log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
	})
	if err != nil {
		return err
	}
	defer c.Close()
	if _, err := c.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{PageSize: 1}); err != nil {
		return err
	}
	if s.UIAddress == "" {
		return nil
	}
	return dial(ctx, s.UIAddress)
}
