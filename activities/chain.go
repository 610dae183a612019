package activities

import (
	"slices"

	"github.com/georefresh/georefresh/internal/config"
)

// Chain says which of the pipelines that feed one another a refresh takes along.
type Chain string

const (
	// ChainWhole is all that lead to the pipeline, and all that it leads to.
	ChainWhole Chain = "whole"
	// ChainUnscheduled is those that it leads to, and that no schedule of their own would refresh.
	ChainUnscheduled Chain = "unscheduled"
)

func (c Chain) of(file *config.Config, pipeline string) (upstream, downstream []string) {
	if c == "" {
		return nil, nil
	}
	if c == ChainWhole {
		upstream = file.Before(pipeline)
	}
	// In a loop, each is on both sides.
	return upstream, slices.DeleteFunc(file.After(pipeline, c == ChainUnscheduled), func(name string) bool { return slices.Contains(upstream, name) })
}
