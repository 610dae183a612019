package spelling

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/georefresh/georefresh/internal/record"
)

const (
	midnight  = "T00:00:00"
	maxMoment = 80 // bytes
)

// readMoment reads a date, with or without a time and a zone.
func readMoment(text string, order Convention) value {
	if len(text) > maxMoment {
		return value{}
	}
	text = ascii(text)
	v, rest := cutNumericDate(text, order)
	if v.kind == "" {
		v, rest = cutWordedDate(text)
	}
	switch {
	case v.kind == "":
		return readDayNumber(text)
	case rest == "":
		return v
	case !strings.ContainsAny(rest[:1], "Tt ,"):
		return value{}
	}
	clock, rest := cutClock(strings.TrimPrefix(strings.TrimLeft(rest[1:], " "), "at "))
	zone, ok := readZone(rest)
	if clock == "" || !ok {
		return value{}
	}
	if v.text, v.kind = v.text+"T"+clock+zone, record.Timestamp; zone != "" {
		v.kind = record.Timestamptz
	}
	return v
}

// cutNumericDate reads three numbers with the same mark between them.
func cutNumericDate(text string, order Convention) (v value, rest string) {
	a, rest := cutDigits(text)
	if a == "" || rest == "" || !strings.ContainsAny(rest[:1], "-/.") {
		return value{}, ""
	}
	mark := rest[:1]
	b, rest := cutDigits(rest[1:])
	rest, marked := strings.CutPrefix(rest, mark)
	c, rest := cutDigits(rest)
	switch {
	case !marked:
	case len(a) == 4 || order == YearFirst:
		v = date(a, b, c)
	case order == DayFirst:
		v = date(c, b, a)
	case order == MonthFirst:
		v = date(c, a, b)
	default:
		v = eitherOrder(date(c, b, a), date(c, a, b))
		if mark == "." {
			v.leans = DayFirst // no country writes the month first with points
		}
	}
	if order == "" && rest == "" && len(a) < 4 && len(c) < 4 && mark != "/" && (mark == "-" || len(a)+len(b) < 4) {
		v.grade = loose // 1.2.10 is a version, and 12-05-24 a bank's code
	}
	return v, rest
}

func eitherOrder(dayFirst, monthFirst value) value {
	switch {
	case dayFirst.text == monthFirst.text:
	case dayFirst.kind == "":
		monthFirst.proves = MonthFirst
		return monthFirst
	case monthFirst.kind == "":
		dayFirst.proves = DayFirst
	default:
		dayFirst.open = true
	}
	return dayFirst
}

const weekday = `^(?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?`

var wordedDates = []*regexp.Regexp{
	regexp.MustCompile(weekday + `(?P<d>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<m>[a-z]{3,9})\.?,?[-/ ]?(?P<y>\d{4}|\d\d)`),
	regexp.MustCompile(weekday + `(?P<m>[a-z]{3,9})\.?[-/ ](?P<d>\d\d?)(?:st|nd|rd|th)?(?:, ?|[-/ ])(?P<y>\d{4})`),
	regexp.MustCompile(`^(?i)(?P<y>\d{4})[-/ ](?P<m>[a-z]{3,9})[-/ ](?P<d>\d\d?)`),
	regexp.MustCompile(`^(?P<y>\d{4})[年년] ?(?P<m>\d\d?)[月월] ?(?P<d>\d\d?)[日일]`),
}

// cutWordedDate reads a date that names its month, or says which part is which.
func cutWordedDate(text string) (v value, rest string) {
	for _, pattern := range wordedDates {
		if m := pattern.FindStringSubmatch(text); m != nil {
			part := func(name string) string { return m[pattern.SubexpIndex(name)] }
			return date(part("y"), monthNumber(part("m")), part("d")), text[len(m[0]):]
		}
	}
	return value{}, ""
}

func monthNumber(name string) string {
	for m := time.January; m <= time.December; m++ {
		if full := m.String(); len(name) <= len(full) && strings.EqualFold(name, full[:len(name)]) {
			return strconv.Itoa(int(m))
		}
	}
	return name
}

// readDayNumber reads 20240131, and the days that a spreadsheet counts, from 1970
// to 2099. Such a number is a date only in a column of dates.
func readDayNumber(text string) value {
	const first, last = 25569, 73050
	var v value
	if len(text) == 8 && allDigits(text) {
		v = date(text[:4], text[4:6], text[6:])
	} else if days, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64); err == nil && first <= days && days <= last {
		at := time.Unix(int64((days-first)*24*60*60+0.5), 0).UTC()
		v = value{text: at.Format("2006-01-02T15:04:05"), kind: record.Timestamp}
	}
	v.grade = loose
	return v
}

// date checks the calendar. A year of two digits is from 1969 to 2068, as in POSIX.
func date(year, month, day string) value {
	switch {
	case len(year) == 2 && year < "69":
		year = "20" + year
	case len(year) == 2:
		year = "19" + year
	}
	y, m, d := small(year), small(month), small(day)
	if len(year) != 4 || len(month) > 2 || len(day) > 2 || y < 1 || m < 1 || m > 12 || d < 1 ||
		d > 28 && time.Date(y, time.Month(m), d, 0, 0, 0, 0, time.UTC).Day() != d {
		return value{}
	}
	return value{text: year + "-" + twoDigits(m) + "-" + twoDigits(d), kind: record.Date}
}

// small returns the number that a few digits make, or -1.
func small(digits string) int {
	if len(digits) > 4 || !allDigits(digits) {
		return -1
	}
	n := 0
	for i := range len(digits) {
		n = n*10 + int(digits[i]-'0')
	}
	return n
}

var upTo99 = func() (texts [100]string) {
	for n := range texts {
		texts[n] = strconv.Itoa(100 + n)[1:]
	}
	return texts
}()

func twoDigits(n int) string { return upTo99[n] }
