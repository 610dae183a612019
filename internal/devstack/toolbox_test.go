//go:build unix

package devstack

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// bareMachine hides the real programs, and returns the one folder on PATH.
func bareMachine(t *testing.T) string {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	for _, name := range []string{EnvPostgresBin, "MAMBA_EXE", "CONDA_EXE"} {
		t.Setenv(name, "")
	}
	replace(t, &systemPostgresDirs, nil)
	return bin
}

func replace[T any](t *testing.T, variable *T, value T) {
	old := *variable
	*variable = value
	t.Cleanup(func() { *variable = old })
}

func writeScript(t *testing.T, path, body string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+body+"\n"), 0o755))
}

func fakePostgres(t *testing.T, prefix, version string, postgis bool) string {
	bin := filepath.Join(prefix, "bin")
	writeScript(t, filepath.Join(bin, "postgres"), "echo 'postgres (PostgreSQL) "+version+"'")
	writeScript(t, filepath.Join(bin, "initdb"), "")
	if postgis {
		writeScript(t, filepath.Join(prefix, "share", "extension", "postgis.control"), "")
	}
	return bin
}

// fakeConda puts a temporal in the prefix that it is given.
const fakeConda = `while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin" && cp "$0" "$2/bin/temporal"
`

func TestFindPostgresTakesTheNewestUsableOne(t *testing.T) {
	bareMachine(t)
	root := t.TempDir()
	t.Setenv("PATH", fakePostgres(t, t.TempDir(), "14.9", true))
	systemPostgresDirs = []string{filepath.Join(root, "*", "bin")}
	fakePostgres(t, filepath.Join(root, "15"), "15.1", true)
	want := fakePostgres(t, filepath.Join(root, "17"), "17.2", true)
	fakePostgres(t, filepath.Join(root, "18"), "18.0", false)

	assert.Equal(t, want, findPostgres(t.Context(), t.TempDir(), nil))
}

func TestAChosenPostgresIsNeverReplaced(t *testing.T) {
	bareMachine(t)
	t.Setenv("PATH", fakePostgres(t, t.TempDir(), "18.0", true))
	t.Setenv(EnvPostgresBin, fakePostgres(t, t.TempDir(), "18.0", false))

	_, err := toolbox{dir: t.TempDir(), log: io.Discard}.postgres(t.Context(), nil)
	assert.ErrorContains(t, err, EnvPostgresBin)
	assert.ErrorContains(t, err, "no PostGIS")
}

func TestWithoutInstallersTheErrorGivesARemedy(t *testing.T) {
	bareMachine(t)
	_, err := toolbox{dir: t.TempDir(), log: io.Discard}.postgres(t.Context(), nil)
	assert.ErrorContains(t, err, "install micromamba")
}

func TestConcurrentCallersInstallOnce(t *testing.T) {
	calls := filepath.Join(t.TempDir(), "calls")
	writeScript(t, filepath.Join(bareMachine(t), "micromamba"), "echo call >> '"+calls+"'; sleep 0.3\n"+fakeConda)

	opts := Options{ToolsDir: t.TempDir()}
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			_, err := TemporalCLI(t.Context(), opts)
			return err
		})
	}
	require.NoError(t, group.Wait())
	made, err := os.ReadFile(calls)
	require.NoError(t, err)
	assert.Equal(t, "call\n", string(made))
}

func TestAFailedInstallIsIgnoredAndTheNextInstallerRuns(t *testing.T) {
	bin := bareMachine(t)
	writeScript(t, filepath.Join(bin, "conda"), fakeConda+"echo disk full; exit 1")
	var log strings.Builder
	opts := Options{ToolsDir: t.TempDir(), Log: &log}

	_, err := TemporalCLI(t.Context(), opts)
	require.ErrorContains(t, err, "conda: exit status 1")
	assert.Regexp(t, `(?s)Installing it with conda.*--override-channels --channel conda-forge.*disk full`, log.String())

	writeScript(t, filepath.Join(bin, "go"), `mkdir -p "$GOBIN" && cp "$0" "$GOBIN/temporal"`)
	path, err := TemporalCLI(t.Context(), opts)
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(opts.ToolsDir, "bin", "temporal"), path)
}

func TestSystemPackageManagersInstallPostGIS(t *testing.T) {
	for manager, want := range map[string]string{
		"apt-get": "install --yes --no-install-recommends postgresql postgresql-postgis",
		"brew":    "install postgresql@18 postgis",
	} {
		t.Run(manager, func(t *testing.T) {
			bin, packaged, installed := bareMachine(t), t.TempDir(), filepath.Join(t.TempDir(), "postgresql")
			fakePostgres(t, packaged, "18.0", true)
			systemPostgresDirs = []string{filepath.Join(installed, "bin")}
			writeScript(t, filepath.Join(bin, "sudo"), `exec "$@"`)
			writeScript(t, filepath.Join(bin, "env"), `exec env "$@"`)
			writeScript(t, filepath.Join(bin, manager), `case "$*" in *"`+want+`") cp -R '`+packaged+`' '`+installed+`';; *) exit 1;; esac`)

			found, err := toolbox{dir: t.TempDir(), log: io.Discard}.postgres(t.Context(), nil)
			require.NoError(t, err)
			assert.Equal(t, systemPostgresDirs[0], found)
		})
	}
}
