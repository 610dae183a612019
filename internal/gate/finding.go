package gate

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/pg"
)

const (
	sampleSize = 5
	// maxMarks bounds one hold, at two marks for each row. Any further rows are held in their turn.
	maxMarks = 4_000_000
)

// Objection says which gate a batch has failed, and why.
type Objection struct {
	Gate   string `json:"gate"`
	Type   string `json:"type"`
	Reason string `json:"reason"`
}

func (o Objection) String() string { return "gate " + o.Gate + ": " + o.Reason }

// finding is a claim that has been weighed.
type finding struct {
	gate, kind, says string
	holds            bool
	// failed is false for a batch that only adds to an amount, which a later one may take over the limit.
	failed bool
	amount *big.Rat

	culprits int64
	sample   []string
	marks    []int64
}

func (f *finding) blame(culprits []culprit) {
	f.culprits = int64(len(culprits))
	for _, c := range culprits {
		if len(f.sample) < sampleSize {
			f.sample = append(f.sample, showKey(c.Key))
		}
		if f.holds {
			f.marks = append(f.marks, c.keyMark(), c.versionMark())
		}
	}
}

func (f *finding) objection() Objection {
	o := Objection{Gate: f.gate, Type: f.kind, Reason: f.says}
	if f.amount == nil && f.culprits > 0 {
		keys := strings.Join(f.sample, ", ")
		if f.culprits > int64(len(f.sample)) {
			keys += ", …"
		}
		o.Reason += fmt.Sprintf(" (%s: %s)", rows(f.culprits), keys)
	}
	return o
}

func showKey(key string) string { return fmt.Sprintf("%.60s", fmt.Sprint(pg.ShowKey(key))) }

// Findings are what the gates have made of one batch, or of several.
type Findings []finding

// Holds returns the objections that stop the batch.
func (fs Findings) Holds() []Objection { return fs.objections(true) }

// Warnings returns the other objections.
func (fs Findings) Warnings() []Objection { return fs.objections(false) }

func (fs Findings) objections(holds bool) (all []Objection) {
	for _, f := range fs {
		if f.failed && f.holds == holds {
			all = append(all, f.objection())
		}
	}
	return all
}

// with adds more findings: those of other rows, or with again, of the same rows seen once more.
// An amount is kept at its worst.
func (fs Findings) with(more Findings, again bool) Findings {
	for _, m := range more {
		i := slices.IndexFunc(fs, func(f finding) bool { return f.gate == m.gate && (f.amount == nil) == (m.amount == nil) })
		if i < 0 {
			fs = append(fs, m)
			continue
		}
		f := &fs[i]
		if m.failed && (!f.failed || m.amount != nil && new(big.Rat).Abs(m.amount).Cmp(new(big.Rat).Abs(f.amount)) > 0) {
			f.failed, f.says, f.amount = true, m.says, m.amount
		}
		if again || len(f.marks) < maxMarks {
			f.marks = append(f.marks, m.marks...)
		}
		if !again {
			f.culprits += m.culprits
			f.sample = append(f.sample, m.sample[:min(len(m.sample), sampleSize-len(f.sample))]...)
		} else if m.culprits > f.culprits {
			f.culprits, f.sample = m.culprits, m.sample
		}
	}
	return fs
}
