package trigger

import "context"

// AuditBytes implements [source.Auditor].
func (c *Capture) AuditBytes(ctx context.Context) (bytes int64, err error) {
	err = c.DB.QueryRow(ctx, "SELECT coalesce(pg_total_relation_size(to_regclass($1)), 0)", c.audit()).Scan(&bytes)
	return bytes, err
}
