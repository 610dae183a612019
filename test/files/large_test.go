//go:build linux

package files

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/workflows"
)

// GEOREFRESH_TEST_FILE_SIZE sets the size, such as 1GB.
func TestALargeFileIsStreamed(t *testing.T) {
	t.Parallel()
	size, err := humanize.ParseBytes(cmp.Or(os.Getenv("GEOREFRESH_TEST_FILE_SIZE"), "1MB"))
	require.NoError(t, err)
	f := newFixture(t)
	file, err := os.Create(f.path("large.geojson"))
	require.NoError(t, err)

	w := bufio.NewWriter(file)
	fmt.Fprint(w, `{"type":"FeatureCollection","features":[`) // all on one line
	var features int64
	for written, comma := 0, ""; uint64(written) < size; features, comma = features+1, "," {
		x, y := float64(features%3000)/100, float64(features/3000%3000)/100
		n, _ := fmt.Fprintf(w, `%s{"type":"Feature","id":%d,"properties":{"note":%q},"geometry":{"type":"Polygon","coordinates":[[[%f,%f],[%f,%[5]f],[%[4]f,%[7]f],[%[4]f,%[5]f]]]}}`,
			comma, features, strings.Repeat(fmt.Sprintf("parcel %7d ", features), 100), x, y, x+0.01, y+0.01)
		written += n
	}
	fmt.Fprint(w, "]}")
	require.NoError(t, w.Flush())
	require.NoError(t, file.Close())

	f.configure("settle: 0s")
	worker := f.SpawnWorker()
	var result workflows.Result
	require.NoError(t, f.Start("", workflows.IncrementalRefresh, workflows.RefreshInput{Pipeline: "p"}).Get(t.Context(), &result))
	require.Equal(t, features, result.Inserted)

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", worker.Pid))
	require.NoError(t, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kB int
	_, err = fmt.Sscan(peak, &kB)
	require.NoError(t, err)
	t.Logf("%d features; the worker's memory peaked at %d MB", features, kB*1024/1e6)
	require.Less(t, kB*1024, int(256e6))
}
