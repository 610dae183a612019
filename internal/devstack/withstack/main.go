// Command withstack runs a command, such as `go test ./...`, beside one PostGIS
// and one Temporal, which spares each package from starting its own.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/georefresh/georefresh/internal/devstack"
	"github.com/georefresh/georefresh/internal/testenv"
)

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: withstack COMMAND [ARGUMENT...]")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "withstack:", err)
		os.Exit(1)
	}
}

func run(program string, args []string) (err error) {
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer cancel()

	stack, err := devstack.Start(ctx, devstack.Options{
		ToolsDir:     testenv.ToolsDir(),
		SkipPostgres: os.Getenv(testenv.EnvDatabase) != "",
		SkipTemporal: os.Getenv(testenv.EnvTemporal) != "",
		Headless:     true,
		NoSync:       true,
		Log:          os.Stderr,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stack.Stop()) }()
	if stack.DatabaseVersion != "" {
		fmt.Fprintf(os.Stderr, "Testing on %s.\n", stack.DatabaseVersion)
	}

	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdout, os.Stderr, os.Environ()
	for name, value := range map[string]string{
		testenv.EnvDatabase:    stack.DatabaseURL,
		testenv.EnvTemporal:    stack.TemporalAddress,
		testenv.EnvTemporalCLI: stack.TemporalCLI,
	} {
		if os.Getenv(name) == "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	return devstack.Run(ctx, cmd)
}
