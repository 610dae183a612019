// Package workflows puts the steps of a refresh in order. It is deterministic,
// and does no I/O.
//
// [IncrementalRefresh], [Backfill], [Verify], [Rollback] and [Maintain] are for anyone to start, from any
// Temporal client. They start the other workflows themselves.
package workflows

import (
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/georefresh/georefresh/activities"
)

const (
	backfillRangeName = "BackfillRange"
	drainPurgesName   = "DrainPurges"
	finishReindexName = "FinishReindex"
	refreshChainName  = "RefreshChain"
)

// Register registers all the workflows, with a worker or a replayer.
func Register(r worker.WorkflowRegistry) {
	r.RegisterWorkflow(IncrementalRefresh)
	r.RegisterWorkflow(Backfill)
	r.RegisterWorkflow(Verify)
	r.RegisterWorkflow(Rollback)
	r.RegisterWorkflow(Maintain)
	r.RegisterWorkflowWithOptions(backfillRange, workflow.RegisterOptions{Name: backfillRangeName})
	r.RegisterWorkflowWithOptions(drainPurges, workflow.RegisterOptions{Name: drainPurgesName})
	r.RegisterWorkflowWithOptions(finishReindex, workflow.RegisterOptions{Name: finishReindexName})
	r.RegisterWorkflowWithOptions(refreshChain, workflow.RegisterOptions{Name: refreshChainName})
}

// Result is what a run did, its baseline included. Counts are of keys.
type Result struct {
	Pipeline string `json:"pipeline"`
	Batches  int64  `json:"batches"`
	// LastBatch is the pipeline's latest batch, whichever run applied it.
	LastBatch int64 `json:"last_batch"`

	Inserted  int64 `json:"inserted"`
	Updated   int64 `json:"updated"`
	Deleted   int64 `json:"deleted"`
	Unchanged int64 `json:"unchanged"`
	// Clean and Repaired divide the inserted and updated rows. Snapped ones count as repaired too.
	Clean    int64 `json:"clean"`
	Repaired int64 `json:"repaired"`
	Snapped  int64 `json:"snapped"`

	// RowsProcessed is Inserted + Updated + Deleted + Unchanged.
	RowsProcessed int64 `json:"rows_processed"`
	// RowsFailed counts the rows that were quarantined as dead letters.
	RowsFailed int64 `json:"rows_failed"`
	// Shed counts the reports that backpressure has left out. They are not among those processed.
	Shed int64 `json:"shed,omitempty"`
	// RowsLate counts the late arrivals of a partitioned target, and RowsPastKeep the rows that it left out as too old to keep.
	RowsLate     int64 `json:"rows_late,omitempty"`
	RowsPastKeep int64 `json:"rows_past_keep,omitempty"`
	// PartitionsDropped counts those that were past their retention. Their rows are not among Deleted.
	PartitionsDropped int64 `json:"partitions_dropped,omitempty"`
	// CachePurgeCount adds up each batch's dirty tiles, however many caches there are.
	CachePurgeCount int64 `json:"cache_purge_count"`
	// PurgesPending counts the batches that caches have yet to get, once for each cache.
	PurgesPending        int64 `json:"purges_pending"`
	ProcessingDurationMS int64 `json:"processing_duration_ms"`

	// Paused is set if the run stopped because the pipeline is paused.
	Paused   bool     `json:"paused,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Chain has the other pipelines that the run has refreshed, in order. The counts above leave them out.
	Chain []ChainResult `json:"chain,omitempty"`
}

// The types of the temporal.ApplicationError with which a run fails.
const (
	// ErrorHeld is a mass delete, or a change that has failed a gate, which waits to be approved or rejected.
	ErrorHeld = activities.ErrorHeld
	// ErrorRemoved is a pipeline that was removed while it ran.
	ErrorRemoved = activities.ErrorRemoved
	// ErrorPermanent is any other fault that a retry cannot mend.
	ErrorPermanent = activities.ErrorPermanent
)

// ProgressQuery is the query that a running refresh or backfill answers with its [Progress].
const ProgressQuery = "progress"

// PipelineMemo is the memo field that has the pipeline's name, on every workflow.
const PipelineMemo = "pipeline"

// Progress is how far a run has come.
type Progress struct {
	Pipeline string `json:"pipeline"`
	// Step says in a few words what the run is doing.
	Step string `json:"step"`
	// Done and Total count keys. Total is an estimate, and 0 while there is none.
	Done  int64 `json:"done"`
	Total int64 `json:"total"`
	// Child is the ID of the workflow that the run is waiting for, which answers the same query.
	Child string `json:"child,omitempty"`
}

// HelperIDs returns the IDs of the workflows that may be working for a pipeline
// apart from any one run.
func HelperIDs(pipeline, uid string) []string {
	ref := activities.Ref{Pipeline: pipeline, UID: uid}
	return []string{helperID("baseline", ref), helperID("purge", ref), helperID("reindex", ref), helperID("chain", ref)}
}

// helperID is fixed, so that Temporal lets only one such workflow run at a time.
func helperID(job string, ref activities.Ref) string {
	return "georefresh-" + job + "-" + ref.Pipeline + "-" + ref.UID
}
