package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// processorTime is in seconds, by the name of the program that has used it. It says where a run's time has gone.
type processorTime map[string]float64

// ticksPerSecond is the unit of /proc, whatever the kernel's own.
const ticksPerSecond = 100

// processorTimes adds up each server that this program has started, with its children. It is empty without Linux's /proc.
func processorTimes() processorTime {
	type process struct {
		name        string
		parent      int
		own, reaped float64
	}
	all := map[int]process{}
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		text := fileText(path)
		opening, closing := strings.Index(text, " ("), strings.LastIndex(text, ") ")
		if opening < 0 || closing < 0 {
			continue // it has just ended
		}
		// As numbered in proc_pid_stat(5).
		fields := strings.Fields(text[closing+1:])
		field := func(n int) float64 { v, _ := strconv.ParseFloat(fields[n-3], 64); return v }
		pid, _ := strconv.Atoi(text[:opening])
		all[pid] = process{text[opening+2 : closing], int(field(4)), field(14) + field(15), field(16) + field(17)}
	}

	self, used := os.Getpid(), processorTime{}
	for pid, p := range all {
		switch {
		case pid == self:
			used["commands"] = p.reaped / ticksPerSecond
		case p.parent == self:
			used[p.name] += (p.own + p.reaped) / ticksPerSecond
		case all[p.parent].parent == self:
			used[all[p.parent].name] += (p.own + p.reaped) / ticksPerSecond
		}
	}
	return used
}

func (p processorTime) since(before processorTime) processorTime {
	for name := range p {
		p[name] -= before[name]
	}
	maps.DeleteFunc(p, func(_ string, used float64) bool { return used < 0.5/ticksPerSecond })
	return p
}

// each lists the times, divided among n jobs.
func (p processorTime) each(n float64) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(p)) {
		parts = append(parts, name+" "+seconds.format(p[name]/n))
	}
	return strings.Join(parts, ", ")
}

func (p processorTime) aside() string {
	if len(p) == 0 {
		return ""
	}
	return fmt.Sprintf(" (processor: %s)", p.each(1))
}
