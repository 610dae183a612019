package config

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Secret is a value that the file may only take from the environment.
type Secret string

// Rate is a number each second, written such as 800/s, 5/m or 100000/h.
type Rate float64

// UnmarshalText reads a rate.
func (r *Rate) UnmarshalText(text []byte) error {
	count, unit, _ := strings.Cut(string(text), "/")
	n, err := strconv.ParseUint(count, 10, 30)
	seconds := map[string]float64{"s": 1, "m": 60, "h": 3600}[unit]
	if err != nil || n == 0 || seconds == 0 {
		return fmt.Errorf("%q is not a rate, such as 800/s, 5/m or 100000/h", text)
	}
	*r = Rate(float64(n) / seconds)
	return nil
}

// In returns how many the rate allows in a time, and at least 1.
func (r Rate) In(d time.Duration) int64 { return max(1, int64(float64(r)*d.Seconds())) }
