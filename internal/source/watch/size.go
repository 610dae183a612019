package watch

import "context"

// AuditBytes implements [source.Auditor]. Entries may share an audit table, which counts once.
func (c *Capture) AuditBytes(ctx context.Context) (sum int64, err error) {
	counted := map[string]bool{}
	for _, log := range c.logs {
		if counted[log.Footprint()] {
			continue
		}
		bytes, err := log.AuditBytes(ctx)
		if err != nil {
			return 0, err
		}
		sum, counted[log.Footprint()] = sum+bytes, true
	}
	return sum, nil
}
