package purge

import (
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func backdate(t *testing.T, by time.Duration, paths ...string) {
	t.Helper()
	for _, path := range paths {
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-by)))
	}
}

func purgeBatch(t *testing.T, l List, batch int64) {
	t.Helper()
	req := baseline()
	req.Batch = batch
	require.NoError(t, l.Purge(t.Context(), req))
}

func TestListPrunesAfterTheRetention(t *testing.T) {
	l, dir := newList(t)
	l.Retention = 2 * time.Hour
	for batch := range int64(3) {
		purgeBatch(t, l, batch+1)
	}
	for _, path := range []string{dir.batch("notes"), dir.state("drafts", "abandoned"), dir.state("drafts", "busy")} {
		require.NoError(t, os.Mkdir(path, dirMode))
	}
	require.NoError(t, os.RemoveAll(dir.batch("2")))
	backdate(t, 3*time.Hour, dir.batch("1"), dir.batch("notes"),
		dir.state("claims", "2"), dir.state("claims", "3"), dir.state("drafts", "abandoned"))

	purgeBatch(t, l, 4)
	assert.Equal(t, []string{"3", "4", "notes"}, entries(t, string(dir)))
	assert.Equal(t, []string{"3", "4"}, entries(t, dir.state("claims")))
	assert.Equal(t, []string{"busy"}, entries(t, dir.state("drafts")))
	assert.Empty(t, entries(t, dir.state("trash")))
}

func TestListNeverPrunesWhatItJustWrote(t *testing.T) {
	l, dir := newList(t)
	l.Retention = time.Nanosecond
	purgeBatch(t, l, 1)
	purgeBatch(t, l, 2)
	assert.Equal(t, []string{"2"}, entries(t, string(dir)))
}

func TestLongListIsScannedSeldomAndDeletedInSteps(t *testing.T) {
	l, dir := newList(t)
	l.Retention = 16 * time.Hour
	var old []string
	for i := range smallList + 1 {
		old = append(old, dir.batch(strconv.Itoa(i)))
		require.NoError(t, os.MkdirAll(old[i], dirMode))
	}
	purgeBatch(t, l, 1000)
	backdate(t, 17*time.Hour, old...)
	purgeBatch(t, l, 1001)
	assert.Len(t, entries(t, string(dir)), len(old)+2)

	backdate(t, 61*time.Minute, dir.state("scanned"))
	purgeBatch(t, l, 1002)
	assert.Equal(t, []string{"1000", "1001", "1002"}, entries(t, string(dir)))
	assert.Len(t, entries(t, dir.state("trash")), len(old)-deletesPerPurge)
	purgeBatch(t, l, 1003)
	assert.Len(t, entries(t, dir.state("trash")), len(old)-2*deletesPerPurge)
}
