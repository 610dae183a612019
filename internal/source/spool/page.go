package spool

import (
	"context"
	"iter"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/sqlc"
)

const (
	// A page reads at most this many entries for each key that it may hold, so
	// that a few keys written very often still make a bounded step.
	entriesPerKey = 20
	// chunksAtOnce is how many stored rows one query brings.
	chunksAtOnce = 16
)

// Page returns the next distinct keys of the backlog under way, or else of a new
// one that ends where the spool does now, and the cursor after them. The page's
// Next is left to the capture; the cursor equals at if there was nothing to read.
func (s *Spool) Page(ctx context.Context, at Cursor, limit config.Batch) (page source.Page, next Cursor, err error) {
	head, err := s.Verify(ctx, at)
	if err != nil {
		return page, at, err
	}
	if next = at; !at.InBacklog() {
		next.Until = head.Cursor.Done
	}

	seen := map[string]bool{}
	var before []int64 // the cursor before each key's first entry
	for key, err := range s.entries(ctx, at.Done, next.Until) {
		if err != nil {
			return page, at, err
		}
		if !seen[key] && len(page.Keys) == limit.Rows || next.Done-at.Done == entriesPerKey*int64(limit.Rows) {
			break
		}
		if !seen[key] {
			seen[key] = true
			page.Keys, before = append(page.Keys, key), append(before, next.Done)
		}
		next.Done++
	}

	if n, err := s.fit(ctx, page.Keys, limit); err != nil {
		return page, at, err
	} else if n < len(page.Keys) {
		page.Keys, next.Done = page.Keys[:n], before[n]
	}
	if page.More = next.Done < next.Until; !page.More {
		next.Until = 0
	}
	return page, next, nil
}

// fit returns how many of the leading keys are within the byte budget.
func (s *Spool) fit(ctx context.Context, keys []string, limit config.Batch) (int, error) {
	if len(keys) <= 1 {
		return len(keys), nil
	}
	return s.reader.Fit(ctx, keys, limit.Bytes)
}

// entries yields the keys after one number and up to another, at which the spool once ended.
func (s *Spool) entries(ctx context.Context, after, until int64) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for after < until {
			chunks, err := sqlc.New(s.db).SpoolChunks(ctx, sqlc.SpoolChunksParams{
				PipelineID: s.pipeline, Name: s.name, After: after, Until: until, Most: chunksAtOnce,
			})
			// Another run may have gone ahead, and released them.
			if err == nil && (len(chunks) == 0 || chunks[0].Last-after > int64(len(chunks[0].Keys))) {
				err = errGone
			}
			if err != nil {
				yield("", err)
				return
			}
			for _, chunk := range chunks {
				for _, key := range chunk.Keys[int64(len(chunk.Keys))-(chunk.Last-after):] {
					if !yield(key, nil) {
						return
					}
				}
				after = chunk.Last
			}
		}
	}
}
