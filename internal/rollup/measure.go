package rollup

import (
	"fmt"
	"slices"

	"github.com/georefresh/georefresh/internal/config"
)

// Input is a value that each row gives to the measures. A fact has it as a0, a1 and so on.
type Input struct {
	Column
	SQL string `json:"sql"`
	// Summed is set for the argument of sum or avg, and Ranked for that of min or max.
	Summed bool `json:"summed,omitempty"`
	Ranked bool `json:"ranked,omitempty"`
}

// Measure is a column of totals.
type Measure struct {
	Column
	Function string `json:"function"`
	// Input is the position of its argument among the inputs.
	Input int `json:"input"`
	// Scale, in a sum or an average of numerics, is the input that has each value's scale. The
	// result has the greatest of those, which must fall again when the value that had it goes.
	Scale int `json:"scale,omitempty"`
}

const (
	float4   = "real"
	float8   = "double precision"
	numeric  = "numeric"
	interval = "interval"
)

func (in Input) summable() bool {
	return in.IsInteger() || slices.Contains([]string{float4, float8, numeric, interval}, in.Bare)
}

// counter is a ledger's column, and what one fact adds to it.
type counter struct{ name, adds string }

// counters returns what the groups' ledger keeps of the input at a position.
// What no subtraction could take out of a sum again is counted beside it.
func (in Input) counters(i int) []counter {
	var all []counter
	add := func(name, when, value string) {
		all = append(all, counter{
			name: fmt.Sprintf("%s%d", name, i),
			adds: fmt.Sprintf("CASE WHEN "+when+" THEN "+value+" ELSE 0 END", fmt.Sprintf("a%d", i)),
		})
	}
	add("count", "num_nonnulls(%[1]s) = 1", "1")
	switch {
	case !in.Summed:
	case in.IsInteger():
		add("sum", "%[1]s IS NOT NULL", "%[1]s::numeric")
	case in.Bare == interval: // its three parts do not carry into each other
		add("months", "isfinite(%[1]s)", "extract(year FROM %[1]s) * 12 + extract(month FROM %[1]s)")
		add("days", "isfinite(%[1]s)", "extract(day FROM %[1]s)")
		add("sum", "isfinite(%[1]s)", "(extract(hour FROM %[1]s) * 60 + extract(minute FROM %[1]s)) * 60000000 + extract(microsecond FROM %[1]s)")
		add("above", "NOT isfinite(%[1]s) AND %[1]s > '0'", "1")
		add("below", "NOT isfinite(%[1]s) AND %[1]s < '0'", "1")
	default:
		exact := "%[1]s"
		if in.Bare != numeric {
			exact = "%[1]s::float8::text::numeric" // the plain cast keeps only 15 digits
		}
		add("sum", "%[1]s > '-Infinity' AND %[1]s < 'Infinity'", exact)
		add("above", "%[1]s = 'Infinity'", "1")
		add("below", "%[1]s = '-Infinity'", "1")
		add("nan", "%[1]s = 'NaN'", "1")
	}
	return all
}

// extreme is the SQL for the min or the max of an input in the group s.
type extreme func(function string, input int) string

// result is the SQL for a measure of the group s, which has the counters of the groups' ledger.
func (r *Rollup) result(m Measure, extreme extreme) string {
	of := func(counter string) string { return fmt.Sprintf("s.%s%d", counter, m.Input) }
	switch m.Function {
	case config.Count:
		return "coalesce(" + of("count") + ", 0)"
	case config.Min, config.Max:
		return extreme(m.Function, m.Input)
	}

	in, sum, divide := r.Inputs[m.Input], of("sum"), ""
	if m.Function == config.Avg {
		divide = " / " + of("count")
	}
	// An infinity is cast only when it is met, since an interval has none before PostgreSQL 17.
	infinite := fmt.Sprintf("WHEN %[1]s > 0 OR %[2]s > 0 THEN (CASE WHEN %[1]s > 0 THEN '' ELSE '-' END || 'infinity')::%[3]s", of("above"), of("below"), m.Bare)
	both := of("above") + " > 0 AND " + of("below") + " > 0"
	notFinite := fmt.Sprintf("WHEN %s > 0 OR %s THEN 'NaN' %s", of("nan"), both, infinite)
	var value string
	switch {
	case in.IsInteger():
		value = sum + divide
	case in.Bare == interval:
		value = fmt.Sprintf(`CASE WHEN %[1]s THEN NULL %[2]s WHEN greatest(abs(%[3]s), abs(%[4]s)) < 2147483648 AND abs(%[5]s) < 9223372036854775808
			THEN (make_interval(months => %[3]s::integer, days => %[4]s::integer) + (%[5]s || ' microseconds')::interval)%[6]s END`,
			both, infinite, of("months"), of("days"), sum, divide)
	case in.Bare == numeric:
		value = fmt.Sprintf("CASE %s ELSE round(%s, %s)%s END", notFinite, sum, extreme(config.Max, m.Scale), divide)
	default: // the added places give a quotient all the digits that a float can show
		value = fmt.Sprintf("CASE %s ELSE %s END", notFinite, nearest(fmt.Sprintf("round(%[1]s, scale(%[1]s) + 40)%[2]s", sum, divide), m.Bare))
	}
	return fmt.Sprintf("CASE WHEN %s > 0 THEN %s END", of("count"), value)
}

// nearest is the SQL for the float nearest to a numeric. The cast alone fails beyond the float's range.
func nearest(value, float string) string {
	tiny, huge := "2.5e-324", "1.7976931348623158e308"
	if float == float4 {
		tiny, huge = "7.1e-46", "3.40282356e38"
	}
	return fmt.Sprintf("(SELECT CASE WHEN abs(x) < %s THEN 0 WHEN abs(x) > %s THEN sign(x) * 'Infinity' ELSE x END::%s FROM (SELECT %s OFFSET 0) exact(x))",
		tiny, huge, float, value)
}
