package apply

import "context"

// step is one part of the transaction. Any error undoes them all.
type step func(context.Context, *batch) error

// steps is the transaction, in order. A new concern is a file with its step, and a line here.
var steps = []step{
	loadDirectly,
	compare,
	leaveUndelivered,
	keepFirstRows,
	leaveExpired,
	landUnsnapped,
	judgeArrivals,

	// The hold sees what would be written, and the gates what has been. Each may take rows out of that, or return a *HeldError.
	leaveDeletes,
	holdMassDeletes,
	needPartitions,
	screenRows,
	gated(merge),

	// From here on, the delta says what was written and what was refused.
	checkExpired,
	clearLetters,
	clearArrivals,
	queueRows,
	markUnsnapped,
	shedReports,
	keepDigests,
	record,
	keepReview,
	moveCheckpoint,

	recorded(fileLetters),
	recorded(recordShed),
	recorded(fileArrivals),
	recorded(keepVersions),
	recorded(keepHistory),
	recorded(fillOutbox),
	recorded(keepRollups),
}

// recorded limits a step to the batches that got a number.
func recorded(s step) step {
	return func(ctx context.Context, b *batch) error {
		if b.number == 0 {
			return nil
		}
		return s(ctx, b)
	}
}
