package event

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/georefresh/georefresh/internal/record"
)

const day = 24 * time.Hour

// timeType is a count of units since 1970, or since midnight. Without a unit, it has Debezium's usual one.
type timeType struct {
	gives record.Type
	unit  time.Duration
}

var timeTypes = map[string]timeType{
	"io.debezium.time.Date":           {record.Date, day},
	"io.debezium.time.IsoDate":        {record.Date, 0},
	"io.debezium.time.Time":           {record.Time, time.Millisecond},
	"io.debezium.time.MicroTime":      {record.Time, time.Microsecond},
	"io.debezium.time.NanoTime":       {record.Time, time.Nanosecond},
	"io.debezium.time.IsoTime":        {record.Time, 0},
	"io.debezium.time.Timestamp":      {record.Timestamp, time.Millisecond},
	"io.debezium.time.MicroTimestamp": {record.Timestamp, time.Microsecond},
	"io.debezium.time.NanoTimestamp":  {record.Timestamp, time.Nanosecond},
	"io.debezium.time.IsoTimestamp":   {record.Timestamp, 0},
	"io.debezium.time.ZonedTimestamp": {record.Timestamptz, 0},

	"org.apache.kafka.connect.data.Date":      {record.Date, day},
	"org.apache.kafka.connect.data.Time":      {record.Time, time.Millisecond},
	"org.apache.kafka.connect.data.Timestamp": {record.Timestamp, time.Millisecond},
}

var units = map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}

// What the PostgreSQL connector sends for infinity. A timestamp's is the same in any unit.
const (
	dateInfinity           = -2147472692
	dateMinusInfinity      = -2147472691
	timestampInfinity      = 9223372036825200000
	timestampMinusInfinity = -9223372036832400000
)

func isTime(t record.Type) bool {
	return t == record.Date || t == record.Time || t == record.Timestamp || t == record.Timestamptz
}

func (t timeType) text(v value) (string, error) {
	if v.isString() {
		if t.gives == record.Timestamptz {
			return v.Text, nil
		}
		return strings.TrimSuffix(v.Text, "Z"), nil // the Iso types write one, though they have no zone
	}
	n, err := strconv.ParseInt(v.Text, 10, 64)
	switch {
	case err != nil:
		return "", fmt.Errorf("%.40s is no %s", v.Text, t.gives.Name())
	case t.gives == record.Time:
		return clock(n, cmp.Or(t.unit, time.Microsecond))
	case n == timestampInfinity, n == dateInfinity && t.gives == record.Date:
		return "infinity", nil
	case n == timestampMinusInfinity, n == dateMinusInfinity && t.gives == record.Date:
		return "-infinity", nil
	}

	const furthest = 9e12 // seconds, and about as far as PostgreSQL goes
	var at time.Time
	unit := cmp.Or(t.unit, t.usualUnit(n))
	if seconds := float64(n) * unit.Seconds(); seconds > furthest || seconds < -2e11 {
		return "", fmt.Errorf("%d is beyond any %s", n, t.gives.Name())
	} else if unit == day {
		at = time.Unix(n*int64(day/time.Second), 0).UTC()
	} else {
		perSecond := int64(time.Second / unit)
		at = time.Unix(n/perSecond, n%perSecond*int64(unit)).UTC()
	}

	year, era := at.Year(), ""
	if year < 1 {
		year, era = 1-year, " BC"
	}
	layout := map[record.Type]string{
		record.Date: "-01-02", record.Timestamp: "-01-02T15:04:05.999999", record.Timestamptz: "-01-02T15:04:05.999999Z",
	}[t.gives]
	return fmt.Sprintf("%04d%s%s", year, at.Format(layout), era), nil
}

// usualUnit goes by size, since a timestamp's unit follows its column's precision.
// A count of microseconds from 1967 to 1973 would be taken for milliseconds.
func (t timeType) usualUnit(n int64) time.Duration {
	switch size := max(n, -n); {
	case t.gives == record.Date && size < 1e8:
		return day
	case size < 1e14:
		return time.Millisecond
	case size < 3e17: // which leaves room for 9999-12-31
		return time.Microsecond
	}
	return time.Nanosecond
}

func clock(n int64, unit time.Duration) (string, error) {
	switch perDay := int64(day / unit); {
	case n < 0 || n > perDay:
		return "", fmt.Errorf("%d is no time of day", n)
	case n == perDay:
		return "24:00:00", nil
	}
	return time.Time{}.Add(time.Duration(n) * unit).Format("15:04:05.999999"), nil
}
