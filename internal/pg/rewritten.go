package pg

// Locked is a query of the users' relations that this transaction has locks on.
const Locked = `SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation' AND relation >= 16384`

// Rewritten is a query of those that have been truncated or rewritten since its
// snapshot was taken. To that snapshot they have looked empty.
//
// The column is as the snapshot saw it, and the function tells the present.
// A relation that it does not see at all was made since.
const Rewritten = `
SELECT oid::regclass::text FROM (` + Locked + `) l(oid) LEFT JOIN pg_class c USING (oid)
WHERE c.oid IS NULL OR relkind = 'r' AND relfilenode <> pg_relation_filenode(oid)`
