package follow

import "github.com/georefresh/georefresh/internal/pipeline"

// Losses counts by how many rows a layer has shrunk, in the last term and in this
// one. A follower's backlogs are too small for the hold to judge one by one.
type Losses struct{ Earlier, Now int64 }

// Add counts the rows that a batch has lost, or if that is negative, gained.
func (l *Losses) Add(rows int64) {
	if l.Now += rows; l.Now < 0 {
		l.Earlier, l.Now = max(l.Earlier+l.Now, 0), 0
	}
}

// Recent returns the losses to hold against the next change.
func (l *Losses) Recent(p *pipeline.Pipeline) int64 {
	if sum := l.Earlier + l.Now; p.Config.Hold.Exceeds(sum, p.State.ActiveRows+sum) {
		*l = Losses{} // so many have passed only because they were approved
	}
	return l.Earlier + l.Now
}
