package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// The plot's sizes, in pixels.
const (
	plotColumns = 2
	plotMargin  = 20
	panelWidth  = 440
	nameWidth   = 180
	barWidth    = 165 // the longest
	rowHeight   = 20
	titleHeight = 26
	panelGap    = 18
)

// plotStyle paints a background of its own, since a page's theme need not be the system's.
const plotStyle = `
svg { --paper: #fff; --ink: #1f2328; --faint: #59636e; --rival: #afb8c1; --ours: #0969da; font: 12px system-ui, sans-serif }
@media (prefers-color-scheme: dark) { svg { --paper: #0d1117; --ink: #f0f6fc; --faint: #9198a1; --rival: #545d68; --ours: #4493f8 } }
.paper { fill: var(--paper) } text { fill: var(--ink) } .title { font-weight: 600 } .note { fill: var(--faint) }
.rival { fill: var(--rival) } .ours { fill: var(--ours) } line { stroke: var(--ink) }
`

// plot draws a panel of bars for each result that compares us with another.
func (r report) plot() string {
	var panels strings.Builder
	var heights [plotColumns]int
	for _, o := range r.Outcomes {
		for _, found := range o.Results {
			if found.hasRival() {
				column := slices.Index(heights[:], slices.Min(heights[:]))
				fmt.Fprintf(&panels, "<g transform=\"translate(%d %d)\">\n%s</g>\n", plotMargin+column*panelWidth, plotMargin+heights[column], found.panel())
				heights[column] += titleHeight + len(found.Series)*rowHeight + panelGap
			}
		}
	}
	width, height := plotColumns*panelWidth+2*plotMargin, slices.Max(heights[:])+2*plotMargin+rowHeight
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>georefresh beside the alternatives</title>
<style>%s</style>
<rect class="paper" width="100%%" height="100%%" rx="6"/>
%s<text class="note" x="%d" y="%d">Bars are medians, and lines are ranges. Each panel has its own scale.</text>
</svg>
`, width, height, plotStyle, &panels, plotMargin, height-plotMargin)
}

func (r *result) hasRival() bool {
	complete := !slices.ContainsFunc(r.Series, func(s series) bool { return len(s.Samples) == 0 })
	return complete && r.median(ours) > 0 && slices.ContainsFunc(r.Series, func(s series) bool { return !s.isOurs() })
}

func (s series) isOurs() bool { return strings.HasPrefix(s.Name, ours) }

func (r *result) panel() string {
	var svg strings.Builder
	fmt.Fprintf(&svg, "<text class=\"title\" y=\"12\">%s</text>\n", html.EscapeString(r.Title))
	var longest float64
	for _, s := range r.Series {
		longest = max(longest, slices.Max(s.Samples))
	}
	x := func(v float64) float64 { return nameWidth + max(1, barWidth*v/longest) }
	for i, s := range r.Series {
		y, middle, class := titleHeight+i*rowHeight, median(s.Samples), "rival"
		if s.isOurs() {
			class = "ours"
		}
		low, high := x(slices.Min(s.Samples)), x(slices.Max(s.Samples))
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, nameWidth-8, y+11, html.EscapeString(s.Name))
		fmt.Fprintf(&svg, `<rect class="%s" x="%d" y="%d" width="%.1f" height="14"/>`, class, nameWidth, y, x(middle)-nameWidth)
		fmt.Fprintf(&svg, `<line x1="%.1f" x2="%.1f" y1="%[3]d" y2="%[3]d"/>`, low, high, y+7)
		fmt.Fprintf(&svg, "<text x=\"%.1f\" y=\"%d\">%s</text>\n", high+6, y+11, html.EscapeString(r.Unit.format(middle)))
	}
	return svg.String()
}
