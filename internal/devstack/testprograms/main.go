// Command testprograms installs Varnish, nginx, Chromium, npm, kcat and Prometheus where they are missing.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/georefresh/georefresh/internal/devstack"
)

// It never fails, since the other tests can run without them.
func main() {
	if err := devstack.InstallTestPrograms(context.Background(), os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
}
