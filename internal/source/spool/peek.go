package spool

import (
	"context"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/source"
)

// Peek is [source.Capture.Peek]. unspooled passes to add the keys that the
// capture would append to a spool with that end, and must itself write nothing.
func (s *Spool) Peek(
	ctx context.Context, at Cursor, limit config.Batch,
	unspooled func(head Head, add func(keys []string) error) error, each func(source.Page) error,
) error {
	for at.InBacklog() {
		page, next, err := s.Page(ctx, at, limit)
		if err != nil {
			return err
		}
		if err := each(page); err != nil {
			return err
		}
		at = next
	}

	head, err := s.Verify(ctx, at)
	if err != nil {
		return err
	}
	pages := &pager{spool: s, limit: limit, each: each, has: map[string]bool{}}
	for key, err := range s.entries(ctx, at.Done, head.Cursor.Done) {
		if err != nil {
			return err
		}
		if err := pages.add(ctx, key); err != nil {
			return err
		}
	}
	err = unspooled(head, func(keys []string) error { return pages.add(ctx, keys...) })
	for more := true; more && err == nil; more = len(pages.keys) > 0 {
		err = pages.pass(ctx, false)
	}
	return err
}

// pager cuts a stream of keys into pages of distinct ones.
type pager struct {
	spool *Spool
	limit config.Batch
	each  func(source.Page) error
	keys  []string
	has   map[string]bool
}

func (p *pager) add(ctx context.Context, keys ...string) error {
	for _, key := range keys {
		if p.has[key] {
			continue
		}
		if len(p.keys) == p.limit.Rows {
			if err := p.pass(ctx, true); err != nil {
				return err
			}
		}
		p.keys, p.has[key] = append(p.keys, key), true
	}
	return nil
}

// pass hands over as many of the waiting keys as fit a batch.
func (p *pager) pass(ctx context.Context, more bool) error {
	n, err := p.spool.fit(ctx, p.keys, p.limit)
	if err != nil {
		return err
	}
	page := source.Page{Keys: p.keys[:n], More: more || n < len(p.keys)}
	for _, key := range page.Keys {
		delete(p.has, key)
	}
	p.keys = p.keys[n:]
	return p.each(page)
}
