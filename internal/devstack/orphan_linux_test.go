package devstack_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/devstack"
)

func TestServersStopWhenTheirParentIsKilled(t *testing.T) {
	const asParent = "DEVSTACK_TEST_PARENT"
	if os.Getenv(asParent) != "" {
		stack := start(t, options())
		fmt.Println(databaseAddress(t, stack.DatabaseURL), stack.TemporalAddress)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}

	require.NoError(t, devstack.InstallPostgres(t.Context(), options()))
	tmp := openTempDir(t)
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), asParent+"=1", "TMPDIR="+tmp)
	parent.Stderr = os.Stderr
	_, err := parent.StdinPipe()
	require.NoError(t, err)
	output, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	var database, temporal string
	_, err = fmt.Fscan(output, &database, &temporal)
	require.NoError(t, err)
	require.True(t, listening(database) && listening(temporal))

	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())
	assert.Eventually(t, func() bool { return !listening(database) && !listening(temporal) }, 30*time.Second, 50*time.Millisecond)
}
