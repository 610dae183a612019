package transform

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/layout"
	"github.com/georefresh/georefresh/internal/pg"
	"github.com/georefresh/georefresh/internal/source"
)

// landed sorts the rows of the landing table by their numbers. Deletes are in neither list.
type landed struct {
	count     int32
	good, bad []int32
	reasons   []string // for bad
	digests   []int64  // of all rows
}

func (l *landed) refuse(row int32, reason string) {
	l.bad, l.reasons = append(l.bad, row), append(l.reasons, reason)
}

// land streams rows into the temporary table georefresh_source, and numbers them from above base.
func (j Job) land(ctx context.Context, tx pgx.Tx, base int32, read func(each func(source.Row) error) error) (landed, error) {
	inputs, storage := j.Target.Layout.Inputs, ""
	// Values land as text, and are parsed where a failure costs one row: another
	// server may have values that this one lacks, such as a new label of an enum.
	columns := pg.List(inputs, func(_ int, c layout.Input) string {
		if j.Target.Layout.IsShape(c) {
			storage = "ALTER TABLE georefresh_source ALTER " + pg.Name(c.Name) + " SET STORAGE EXTERNAL"
			return pg.Name(c.Name) + " geometry"
		}
		return pg.Name(c.Name) + " text"
	})
	_, err := tx.Exec(ctx, fmt.Sprintf(`
		CREATE TEMPORARY TABLE georefresh_source (
			georefresh_n integer PRIMARY KEY, georefresh_key text, georefresh_found boolean, georefresh_vertices integer,
			georefresh_raw text, %s
		) ON COMMIT DROP;
		%s`, columns, storage))
	if err != nil {
		return landed{}, err
	}

	from, to := io.Pipe()
	copied := make(chan error, 1)
	go func() {
		_, err := tx.Conn().PgConn().CopyFrom(ctx, from, "COPY georefresh_source FROM STDIN")
		from.CloseWithError(errCopyEnded)
		copied <- err
	}()

	w := &copier{out: bufio.NewWriterSize(to, 64<<10), base: base, width: len(inputs), rows: map[string]int32{}, problems: map[int32]string{}}
	err = read(w.write)
	if err == nil {
		err = w.out.Flush()
	}
	to.CloseWithError(err)
	if copyErr := <-copied; copyErr != nil && (err == nil || errors.Is(err, errCopyEnded)) {
		err = fault.WithRemedy(fmt.Errorf("copying the rows of %s: %w", j.Target.Layout.Source, copyErr),
			"see that the target's database has an encoding that holds the source's text, such as UTF8")
	}
	return w.sorted(), err
}

var errCopyEnded = errors.New("the copy has ended")

// copier writes rows in the text format of COPY.
type copier struct {
	out      *bufio.Writer
	base     int32
	width    int
	rows     map[string]int32 // by key
	found    []int32
	problems map[int32]string
	digests  []int64 // those of rows that share a key add up
}

func (c *copier) write(row source.Row) error {
	if first, repeated := c.rows[row.Key]; repeated {
		c.digests[first-c.base-1] += row.Digest
		if c.problems[first] == "" {
			c.problems[first] = "several rows have this key"
		}
		return nil
	}
	n := c.base + int32(len(c.rows)+1)
	c.rows[row.Key], c.digests = n, append(c.digests, row.Digest)

	// A bufio.Writer keeps its first error, and the last write here returns it.
	_, _ = c.out.Write(strconv.AppendInt(c.out.AvailableBuffer(), int64(n), 10))
	c.field([]byte(row.Key))
	c.field([]byte(strconv.FormatBool(row.Values != nil)))
	c.field(row.Vertices)
	c.field(row.Raw)
	if row.Values == nil {
		row.Values = make([][]byte, c.width)
	} else {
		c.found = append(c.found, n)
	}
	for _, value := range row.Values {
		c.field(value)
	}
	if row.Problem != "" {
		c.problems[n] = row.Problem
	}
	return c.out.WriteByte('\n')
}

var escapes = [256]string{'\\': `\\`, '\t': `\t`, '\n': `\n`, '\r': `\r`}

func (c *copier) field(value []byte) {
	_ = c.out.WriteByte('\t')
	if value == nil {
		_, _ = c.out.WriteString(`\N`)
		return
	}
	start := 0
	for i, b := range value {
		if escape := escapes[b]; escape != "" {
			_, _ = c.out.Write(value[start:i])
			_, _ = c.out.WriteString(escape)
			start = i + 1
		}
	}
	_, _ = c.out.Write(value[start:])
}

func (c *copier) sorted() landed {
	l := landed{count: int32(len(c.rows)), digests: c.digests}
	for _, n := range c.found {
		if problem := c.problems[n]; problem != "" {
			l.refuse(n, problem)
		} else {
			l.good = append(l.good, n)
		}
	}
	return l
}
