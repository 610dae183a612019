package sqlc

// The states of a pipeline's baseline.
const (
	BaselineDue     = "due"
	BaselineLoading = "loading" // a first load into an empty target is under way
	BaselineDone    = "done"
)

// The kinds of backlog. A batch has the kind of its backlog, or one of the last three.
const (
	KindRefresh  = "refresh"
	KindBaseline = "baseline"
	KindBackfill = "backfill"
	KindQueue    = "queue"
	KindRollback = "rollback"
	KindExpiry   = "expiry" // deletes the rows that have outlived target.expire_after
	KindRepair   = "repair" // a backfill of the keys that have drifted
	KindLoad     = "load"   // a part of a first load
	KindPurge    = "purge"  // writes no row, and dirties the whole layer
)

// KindRetention is the kind of a batch that drops partitions. It keeps no versions.
const KindRetention = "retention"

// An operator's decisions on a hold.
const (
	Approve = "approve"
	Reject  = "reject"
)
