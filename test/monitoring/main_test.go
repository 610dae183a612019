// Package monitoring tests the metrics and the log, and the alerts and the dashboard in deploy/.
package monitoring

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
	"github.com/georefresh/georefresh/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// pollEvery is slower than the rig's, since a scrape or a query is work for a server.
const pollEvery = 400 * time.Millisecond

type fixture struct{ *rig.Rig }

func setup(t *testing.T) fixture {
	t.Parallel()
	return fixture{rig.New(t)}
}

func (f fixture) createTable(name string, rows int) {
	f.Exec(fmt.Sprintf(`
		CREATE TABLE %s (id int PRIMARY KEY, name text, geom geometry(Geometry, 4326));
		INSERT INTO %[1]s SELECT i, 'old', ST_Point(i %% 50, i / 50 %% 50, 4326) FROM generate_series(1, %d) i`, name, rows))
}

// process is a program that listens, and logs to a file.
type process struct {
	url, logFile string
	stop         func()
}

// spawn runs a program until the test ends, and waits until its output has matched its address.
func (f fixture) spawn(cmd *exec.Cmd, address string) process {
	f.T.Helper()
	log, err := os.CreateTemp(f.Dir, "log")
	require.NoError(f.T, err)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, stopWithParent()
	require.NoError(f.T, cmd.Start())
	require.NoError(f.T, log.Close())
	running, exited := context.WithCancel(context.Background())
	go func() {
		defer exited()
		_ = cmd.Wait()
	}()
	p := process{logFile: log.Name(), stop: func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		<-running.Done()
	}}
	f.T.Cleanup(func() {
		if p.stop(); f.T.Failed() {
			f.T.Logf("the log of %s:\n%s", cmd, read(f.T, p.logFile))
		}
	})
	pattern := regexp.MustCompile(address)
	f.Eventually(cmd.String()+" listens", func() bool {
		require.NoError(f.T, running.Err(), "%s has exited", cmd)
		if match := pattern.FindStringSubmatch(read(f.T, p.logFile)); match != nil {
			p.url = "http://" + match[1]
		}
		return p.url != ""
	})
	return p
}

func (f fixture) spawnWorker() process {
	return f.spawn(f.Command("worker", "--listen", "127.0.0.1:0", "--log-format", "json"), `"address":"(.+?)"`)
}

// events returns the JSON events of a log that have a message.
func (f fixture) events(p process, message string) (events []map[string]any) {
	for line := range strings.Lines(read(f.T, p.logFile)) {
		var event map[string]any
		if json.Unmarshal([]byte(line), &event) == nil && event["msg"] == message {
			events = append(events, event)
		}
	}
	return events
}

// samples has a scrape's values by series, such as lag_rows{pipeline="p"}: without the prefix georefresh_.
type samples map[string]float64

func (f fixture) scrape(url string) samples {
	f.T.Helper()
	all := samples{}
	for line := range strings.Lines(f.get(url + "/metrics")) {
		if end := strings.LastIndexByte(line, ' '); line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[end:]), 64)
			require.NoError(f.T, err)
			all[strings.TrimPrefix(line[:end], "georefresh_")] = value
		}
	}
	return all
}

// await scrapes until some series have their values, and returns that scrape.
func (f fixture) await(url string, want samples) samples {
	f.T.Helper()
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(pollEvery) {
		all, got := f.scrape(url), samples{}
		for series := range want {
			if value, has := all[series]; has {
				got[series] = value
			}
		}
		if fmt.Sprint(got) == fmt.Sprint(want) || time.Now().After(deadline) {
			require.Equal(f.T, want, got)
			return all
		}
	}
}

func (f fixture) get(url string) string {
	f.T.Helper()
	request, err := http.NewRequestWithContext(f.T.Context(), http.MethodGet, url, nil)
	require.NoError(f.T, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(f.T, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(f.T, err)
	require.Equal(f.T, http.StatusOK, response.StatusCode, "%s: %s", url, body)
	return string(body)
}

// shipped returns the path of a file in the repository.
func shipped(t testing.TB, name string) string {
	path, err := filepath.Abs(filepath.Join("../..", name))
	require.NoError(t, err)
	return path
}

func read(t testing.TB, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func program(t testing.TB, name string) string {
	path, err := exec.LookPath(name)
	require.NoError(t, err, "these tests need Prometheus, which `make programs` installs")
	return path
}
