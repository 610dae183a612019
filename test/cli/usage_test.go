package cli

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBadUsageAndConfigurationEndWith2(t *testing.T) {
	f := setup(t, 0)
	for line, want := range map[string]string{
		"":                               "name a command",
		"refesh":                         "Did you mean this?\n  refresh",
		"schedule":                       "name a command: apply",
		"schedule appyl":                 `unknown command "appyl"`,
		"dlq":                            "name a command: drop, export, list, retry",
		"refresh":                        "name a pipeline",
		"refresh a b":                    "only one pipeline",
		"refresh NAME --nope":            "unknown flag",
		"refresh NAME -c absent.yml":     "no such file",
		"backfill NAME --bbox 1,2,3":     "west, south, east and north",
		"backfill NAME --bbox 3,2,1,4":   "west below east",
		"backfill NAME --bbox NaN,2,3,4": "west below east",
		"backfill NAME --bbox=":          "four numbers",
		"backfill NAME --where=":         "--where is empty",
		"batches NAME --limit -1":        "--limit",
		"worker --log-format xml":        "text or json",
		"worker --log-level loud":        "debug, info, warn or error",
	} {
		require.Contains(t, f.fails(2, strings.Fields(strings.ReplaceAll(line, "NAME", f.name))...), want, line)
	}
	for _, command := range []string{"refresh", "backfill", "status", "batches", "dlq list", "pause", "resume", "approve", "reject", "remove --yes", "verify"} {
		require.Contains(t, f.fails(2, append(strings.Fields(command), "nope")...), `there is no pipeline "nope"`, command)
	}
	f.configure("shedule: 1m")
	require.Contains(t, f.fails(2, "status"), "line 7")
}

func TestServersThatAreDownEndWith1(t *testing.T) {
	f := setup(t, 0)
	cmd := f.Command("refresh", f.name)
	cmd.Env = append(cmd.Env, "TEMPORAL_ADDRESS="+brokenServer(t))
	out, _ := cmd.CombinedOutput()
	require.Equal(t, 1, cmd.ProcessState.ExitCode())
	require.Contains(t, string(out), "no Temporal server answers")

	f.DatabaseURL = brokenDatabase(t)
	f.configure()
	for _, command := range []string{"status", "batches", "pause", "approve", "remove"} {
		message := f.fails(1, command, f.name)
		require.Contains(t, message, "failed to connect")
		require.NotContains(t, message, password)
	}
}

func TestVersionAndHelp(t *testing.T) {
	f := setup(t, 0)
	version := report[object](f, "version")["version"]
	require.NotEmpty(t, version)
	require.Contains(t, f.run(0, "version").Stdout, version)
	require.Contains(t, f.run(0, "--help").Stdout, "refresh")
	require.Contains(t, f.run(0, "schedule", "--help").Stdout, "apply")
}

func TestWorkerLogsJSONAndStopsOnSIGTERM(t *testing.T) {
	f := setup(t, 3)
	worker := f.spawn("worker", "--log-format", "json", "--log-level", "info")
	worker.awaitStderr("worker started")
	f.refresh()
	require.NoError(t, worker.cmd.Process.Signal(syscall.SIGTERM))
	out := worker.wait(0)
	require.Empty(t, out.Stdout)
	require.Contains(t, out.Stderr, `"msg":"batch applied"`)
	for line := range strings.Lines(out.Stderr) {
		require.NotEqual(t, "DEBUG", decode[object](t, line)["level"])
	}
}
