package check

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/pipeline"
)

// awaitsUpstream reports a pipeline that cannot be checked yet, since another is still to create what it reads.
func (c *pipelineChecker) awaitsUpstream(ctx context.Context) bool {
	hasRun := func(name string) bool {
		p, err := c.runtime.Find(ctx, name)
		return err == nil && p.Defined() || err != nil && !errors.Is(err, pipeline.ErrNoState) // its own check reports a fault
	}
	waitsFor := slices.DeleteFunc(c.runtime.Config().Upstream(c.name), hasRun)
	if len(waitsFor) == 0 || !c.settings.Source.Chained || hasRun(c.name) {
		return false
	}
	c.notef(Warning, "it reads what %s has yet to write, so it is not checked; check it again after `georefresh refresh %s --only`",
		strings.Join(waitsFor, " and "), waitsFor[0])
	return true
}
