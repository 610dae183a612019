// Package sqlc is georefresh's state schema: its migrations, its queries, and
// the code that sqlc generates from them.
//
// It is no part of the public API, and changes with the schema.
package sqlc

import _ "embed" // for delta.sql

// CreateDelta is the statement that creates the temporary table which the
// queries of delta.sql work on.
//
//go:embed delta.sql
var CreateDelta string

// The tables of staged rows: the one that Apply commits from, and a temporary
// twin for rows that are only compared with the target, as stage 0.
const (
	StageRows = "georefresh.stage_row"
	TrialRows = "pg_temp.georefresh_trial_row"
)

// CreateTrialRows is the statement that creates [TrialRows].
const CreateTrialRows = "CREATE TEMPORARY TABLE " + TrialRows + " (LIKE " + StageRows + " INCLUDING STORAGE) ON COMMIT DROP"

// LockSchema is the statement that makes those who create things in the schema
// "georefresh" take turns, until the transaction ends.
const LockSchema = "SELECT pg_advisory_xact_lock(1735552873)"
