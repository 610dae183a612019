package files

import (
	"bytes"
	"cmp"
	"context"

	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/record"
	"github.com/georefresh/georefresh/internal/relay"
)

// A format reads at most this far ahead.
const (
	aheadRecords = 2000
	aheadBytes   = 1 << 20
)

// readAhead is read(ctx, in, each) on two cores: each gets some records while the next are read.
func readAhead(ctx context.Context, read format.Read, in format.Input, each func(record.Record) error) (err error) {
	a := &ahead{each: each}
	if known := in.Known; known != nil {
		in.Known = func(name string) record.Type { // the answer follows from the records so far
			_ = a.drain() // the relay keeps the error
			return known(name)
		}
	}
	defer func() { err = cmp.Or(a.drain(), err) }()
	return read(ctx, in, a.add)
}

type ahead struct {
	each  func(record.Record) error
	relay relay.Relay
	// filling is the reader's, and passed the relay's. They take turns.
	filling, passed stretch
}

// stretch is some records, with copies of the slices that a format uses again.
type stretch struct {
	records []record.Record
	fields  []record.Field
	bytes   int
}

func (s *stretch) add(r record.Record) {
	const fieldBytes = 56
	from := len(s.fields)
	s.fields = append(s.fields, r.Fields...)
	r.Fields, r.Raw = s.fields[from:len(s.fields):len(s.fields)], bytes.Clone(r.Raw)
	s.records, s.bytes = append(s.records, r), s.bytes+len(r.Geometry)+len(r.Raw)+len(r.ID.Text)
	for _, f := range r.Fields {
		s.bytes += fieldBytes + len(f.Text)
	}
}

func (a *ahead) add(r record.Record) error {
	switch a.filling.add(r); {
	case a.filling.bytes >= 2*aheadBytes: // a large feature is in memory alone
		return a.drain()
	case a.filling.bytes >= aheadBytes, len(a.filling.records) >= aheadRecords:
		return a.pass()
	}
	return nil
}

func (a *ahead) pass() error {
	if err := a.relay.Wait(); err != nil {
		return err
	}
	full := a.filling
	a.filling, a.passed = stretch{records: a.passed.records[:0], fields: a.passed.fields[:0]}, full
	return a.relay.Pass(func() error {
		defer clear(full.records)
		defer clear(full.fields)
		for _, r := range full.records {
			if err := a.each(r); err != nil {
				return err
			}
		}
		return nil
	})
}

func (a *ahead) drain() error {
	if err := a.pass(); err != nil {
		return err
	}
	return a.relay.Wait()
}
