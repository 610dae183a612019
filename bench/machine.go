package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
)

// machine says what a run's figures hold for.
type machine struct {
	Hardware string `json:"hardware"`
	Versions string `json:"versions"`
	Settings string `json:"settings"`
}

// machine leaves out what it cannot learn.
func (l *lab) machine(ctx context.Context) machine {
	ask := func(program string, args ...string) string {
		answer, _ := output(ctx, exec.Command(program, args...))
		return strings.TrimSpace(answer)
	}
	processor := match(`model name\s*: (.*)`, fileText("/proc/cpuinfo"))
	memory, _ := strconv.ParseFloat(match(`MemTotal:\s*(\d+)`, fileText("/proc/meminfo")), 64)
	memory *= 1 << 10
	if runtime.GOOS == "darwin" {
		processor = ask("sysctl", "-n", "machdep.cpu.brand_string")
		memory, _ = strconv.ParseFloat(ask("sysctl", "-n", "hw.memsize"), 64)
	}
	return machine{
		Hardware: strings.TrimSpace(fmt.Sprintf("%s with %d cores and %.0f GiB, %s/%s", processor, runtime.NumCPU(), memory/(1<<30), runtime.GOOS, runtime.GOARCH)),
		Versions: fmt.Sprintf("%s, Temporal %s, %s", l.stack.DatabaseVersion, match(`Server ([\d.]+)`, ask(l.stack.TemporalCLI, "--version")), runtime.Version()),
		Settings: strings.Join(postgresSettings, " "),
	}
}

func fileText(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// match returns the pattern's first group, or "".
func match(pattern, text string) string {
	if found := regexp.MustCompile(pattern).FindStringSubmatch(text); found != nil {
		return found[1]
	}
	return ""
}
