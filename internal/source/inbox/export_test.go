package inbox

import "testing"

// FillCensusRoom leaves no room for digests until the test ends, as other large snapshots would.
func FillCensusRoom(t *testing.T) {
	if !censusRoom.TryAcquire(censusRows) {
		t.Fatal("a census has kept its room")
	}
	t.Cleanup(func() { censusRoom.Release(censusRows) })
}
