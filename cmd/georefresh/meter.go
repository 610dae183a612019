package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/georefresh/georefresh/starter"
)

const (
	meterWidth = 20
	// Where there is no terminal to redraw, a line goes out this often.
	meterLineEvery = 10 * time.Second
	// An error's text may differ with each attempt, and must not flood the screen.
	troubleEvery = 5 * time.Second
)

// runMeter shows a run's progress: as a bar on a terminal, and otherwise as a line now and then.
type runMeter struct {
	out io.Writer
	// columns returns the terminal's width, or 0 if out is none.
	columns func() int
	drawn   bool

	lastLine time.Time
	// The rate is measured from here, since a run that was joined has a head start.
	since     time.Time
	from      int64
	trouble   string
	troubleAt time.Time
}

func newRunMeter(out io.Writer) *runMeter {
	return &runMeter{out: out, lastLine: time.Now(), columns: func() int {
		file, ok := out.(*os.File)
		if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
			return 0
		}
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return width
		}
		return 80
	}}
}

func (m *runMeter) show(p starter.Progress) {
	now := time.Now()
	if p.Trouble != "" && p.Trouble != m.trouble && now.Sub(m.troubleAt) >= troubleEvery {
		m.clear()
		fmt.Fprintf(m.out, "%s: %s\n", p.Pipeline, oneLine(p.Trouble))
		m.trouble, m.troubleAt, m.lastLine = p.Trouble, now, now
	}

	step := p.Step
	if p.Trouble != "" {
		step = oneLine(p.Trouble)
	}
	figures := m.figures(p, now)
	if columns := m.columns(); columns > 0 {
		// The last column stays free, as a line that wraps cannot be redrawn.
		fmt.Fprint(m.out, "\r", clipped(printable(p.Pipeline+": "+meterBar(p)+figures+step), columns-1), "\x1b[K")
		m.drawn = true
	} else if now.Sub(m.lastLine) >= meterLineEvery {
		fmt.Fprintln(m.out, printable(p.Pipeline+": "+figures+step))
		m.lastLine = now
	}
}

// figures returns the count and the rate, once there is a total.
func (m *runMeter) figures(p starter.Progress, now time.Time) string {
	if p.Total == 0 {
		return ""
	}
	if m.since.IsZero() || p.Done < m.from { // the count starts again after a baseline
		m.since, m.from = now, p.Done
	}
	text := humanize.Comma(p.Done) + "/" + humanize.Comma(max(p.Total, p.Done)) + " keys, "
	if p.Done > m.from {
		text += humanize.Comma(int64(float64(p.Done-m.from)/now.Sub(m.since).Seconds())) + "/s, "
	}
	return text
}

func meterBar(p starter.Progress) string {
	if p.Total == 0 {
		return ""
	}
	filled := int(meterWidth * min(p.Done, p.Total) / p.Total)
	return "[" + strings.Repeat("#", filled) + strings.Repeat("-", meterWidth-filled) + "] "
}

// clear takes the bar off the screen.
func (m *runMeter) clear() {
	if m.drawn {
		fmt.Fprint(m.out, "\r\x1b[K")
		m.drawn = false
	}
}
