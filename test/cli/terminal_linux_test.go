package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/georefresh/georefresh/internal/rig"
)

// openTerminal returns the two ends of a pseudo-terminal.
func openTerminal(t *testing.T) (screen, program *os.File) {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	require.NoError(t, err)
	screen = os.NewFile(uintptr(fd), "screen")
	t.Cleanup(func() { _ = screen.Close() })
	require.NoError(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	require.NoError(t, err)
	program, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	require.NoError(t, screen.SetReadDeadline(time.Now().Add(rig.Patience)))
	return screen, program
}

func TestProgressBarOnATerminal(t *testing.T) {
	f := loaded(t, 20, "batch: {rows: 10}")
	// Each batch waits for a row of its own, so the test decides when the bar moves.
	lock := func(id int) func() {
		tx := f.Begin()
		_, err := tx.Exec(t.Context(), "SELECT FROM live.t WHERE id = $1 FOR UPDATE", id)
		require.NoError(t, err)
		return func() { require.NoError(t, tx.Rollback(context.Background())) }
	}
	releaseFirst, releaseSecond := lock(1), lock(20)
	f.Exec("UPDATE t SET name = 'new' WHERE id <= 10")
	f.Exec("UPDATE t SET name = 'new' WHERE id > 10")

	screen, program := openTerminal(t)
	var stdout strings.Builder
	cmd := f.Command("refresh", f.name, "--json")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, "TERM=xterm"), &stdout, program
	require.NoError(t, cmd.Start())
	require.NoError(t, program.Close())
	frames := bufio.NewReader(screen)
	frameWith := func(text string) string {
		for {
			frame, err := frames.ReadString('\r')
			require.NoError(t, err)
			if strings.Contains(frame, text) {
				return frame
			}
		}
	}

	require.Contains(t, frameWith(" 0/20 keys"), "[--------------------]")
	releaseFirst()
	require.Regexp(t, `\[##########----------\] 10/20 keys, \d+/s, `, frameWith("10/20 keys"))
	releaseSecond()
	rest, _ := io.ReadAll(frames) // it ends in an error, once the command has closed its end
	require.NoError(t, cmd.Wait())
	require.True(t, strings.HasSuffix("\r"+string(rest), "\r\x1b[K"), "the bar is cleared: %q", rest)
	requireFields(t, `{"updated": 20}`, decode[object](t, stdout.String()))
}
