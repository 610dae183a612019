package config

import (
	"fmt"
	"time"
)

// Maintain says when a pipeline's tables are maintained unasked, and how long any run of that may work.
type Maintain struct {
	Schedule Schedule      `yaml:"schedule"`
	Budget   time.Duration `yaml:"budget"`
}

// The bounds of a budget.
const (
	MinBudget = time.Second
	MaxBudget = 12 * time.Hour
)

// ParseBudget reads a budget that is given for one run. It returns 0 for "".
func ParseBudget(text string) (time.Duration, error) {
	budget, err := time.ParseDuration(text)
	if text != "" && (err != nil || budget < MinBudget || budget > MaxBudget) {
		return 0, fmt.Errorf("the budget %.40q is not a duration from 1s to 12h", text)
	}
	return budget, nil
}
