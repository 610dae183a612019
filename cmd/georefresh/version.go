package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by `make dist`.
var release string

func versionCommand(a *app) *cobra.Command {
	return a.reports(&cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			build := struct {
				Version  string `json:"version"`
				Commit   string `json:"commit,omitempty"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{Version: "(devel)", Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
			if info, ok := debug.ReadBuildInfo(); ok {
				build.Version = cmp.Or(release, info.Main.Version, build.Version)
				for _, setting := range info.Settings {
					if setting.Key == "vcs.revision" {
						build.Commit = setting.Value
					}
				}
			}
			return a.report(build, func(w io.Writer) { fmt.Fprintf(w, "georefresh %s (%s, %s)\n", build.Version, build.Go, build.Platform) })
		},
	})
}
