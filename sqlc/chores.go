package sqlc

// The states of a chore. A run takes up only the first two, and the next run all but the last.
const (
	ChoreDue     = "due"
	ChoreWaiting = "waiting" // a rewrite that is under way
	ChoreBlocked = "blocked" // by somebody else's lock or writes
	ChoreRefused = "refused"
	ChoreTooLong = "too_long"
)

// Stuck reports whether a chore stays undone until somebody acts.
func (c ChoresRow) Stuck() bool { return c.State == ChoreRefused || c.State == ChoreTooLong }
