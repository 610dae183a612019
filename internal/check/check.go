// Package check holds a configuration against its databases, and says what is
// missing or would change. It only reads.
package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pipeline"
	"github.com/georefresh/georefresh/internal/secret"
)

// Run checks the named pipelines, or all of them if none is named. It fails
// only for a name that the configuration lacks, or when ctx ends.
func Run(ctx context.Context, runtime *pipeline.Runtime, names ...string) (*Report, error) {
	file := runtime.Config()
	if len(names) == 0 {
		names = file.Names()
	}
	for _, name := range names {
		if _, err := file.Pipeline(name); err != nil {
			return nil, err
		}
	}

	c := &checker{runtime: runtime, report: &Report{Pipelines: names, Findings: []Finding{}}}
	home := c.connect(ctx, runtime.DB, Target)
	if home != nil {
		c.fail(c.home(ctx, home))
		if c.stateUnusable(ctx) {
			return c.report, ctx.Err()
		}
	}
	for _, name := range names {
		p := &pipelineChecker{checker: *c, settings: file.Pipelines[name], modified: file.Modified, target: home}
		p.name = name
		p.fail(p.run(ctx))
		p.layers(ctx)
	}
	return c.report, ctx.Err()
}

// checker files findings for one pipeline, or for what they all share.
type checker struct {
	runtime *pipeline.Runtime
	report  *Report
	name    string // of the pipeline
	// denied is set once a missing right is on the report, which then explains any refusal.
	denied bool
}

func (c *checker) add(f Finding) {
	f.Pipeline, f.Message = c.name, secret.Scrub(f.Message)
	if !slices.ContainsFunc(c.report.Findings, func(g Finding) bool { return g.Pipeline == f.Pipeline && g.Message == f.Message }) {
		c.report.Findings = append(c.report.Findings, f)
	}
}

func (c *checker) notef(level Level, format string, args ...any) {
	c.add(Finding{Level: level, Message: fmt.Sprintf(format, args...)})
}

const askDBA = "have a DBA run what `georefresh check --sql` prints"

// denyf reports a missing right, which the caller has the script make up for.
func (c *checker) denyf(format string, args ...any) {
	c.denied = true
	c.add(Finding{Level: Error, Message: fmt.Sprintf(format, args...), scripted: true})
}

// lacksf is denyf where the script is the only remedy.
func (c *checker) lacksf(format string, args ...any) { c.denyf(format+"; "+askDBA, args...) }

// fail reports the error that stopped a part of the check, if there is one.
func (c *checker) fail(err error) {
	switch {
	case err == nil:
	case c.explained(err):
		c.report.partial = true
	default:
		c.report.Unreachable = c.report.Unreachable || !fault.IsPermanent(err)
		c.notef(Error, "%v", err)
	}
}

// explained reports whether err follows from a missing right that has been reported.
func (c *checker) explained(err error) bool {
	return c.denied && fault.Code(err) == pgerrcode.InsufficientPrivilege
}
