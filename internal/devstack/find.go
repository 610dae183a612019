package devstack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// oldestPostgres is the oldest major version that georefresh is tested on.
const oldestPostgres = 15

// systemPostgresDirs match where packages put a PostgreSQL that is not on PATH.
var systemPostgresDirs = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
}

var majorVersion = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// findPostgres returns the first bin folder that passes checkPostgres, or "".
// An earlier install of ours comes first, because kept data is tied to its version.
func findPostgres(ctx context.Context, toolsDir string, user *account) string {
	candidates := []string{condaBin(filepath.Join(toolsDir, "postgis"))}
	if initdb, err := exec.LookPath("initdb"); err == nil {
		if resolved, err := filepath.EvalSymlinks(initdb); err == nil {
			candidates = append(candidates, filepath.Dir(resolved))
		}
	}
	candidates = append(candidates, commandOutput(ctx, "pg_config", "--bindir"))
	for _, pattern := range systemPostgresDirs {
		matches, _ := filepath.Glob(pattern) // fails only on a bad pattern
		slices.Reverse(matches)              // newest first
		candidates = append(candidates, matches...)
	}
	for _, bin := range candidates {
		if bin != "" && checkPostgres(ctx, bin, user) == nil {
			return bin
		}
	}
	return ""
}

// checkPostgres says what is wrong with the PostgreSQL in the folder bin.
func checkPostgres(ctx context.Context, bin string, user *account) error {
	version := majorVersion.FindStringSubmatch(commandOutput(ctx, filepath.Join(bin, "postgres"), "--version"))
	if version == nil {
		return errors.New("it has no PostgreSQL server")
	}
	if major, _ := strconv.Atoi(version[1]); major < oldestPostgres {
		return fmt.Errorf("it has PostgreSQL %d, and georefresh needs %d or later", major, oldestPostgres)
	}
	// Some systems ship pg_config only with the headers.
	shared := []string{filepath.Join(bin, "..", "share"), filepath.Join(bin, "..", "share", "pgsql")}
	if dir := commandOutput(ctx, filepath.Join(bin, "pg_config"), "--sharedir"); dir != "" {
		shared = []string{dir}
	}
	if !slices.ContainsFunc(shared, func(dir string) bool { return exists(filepath.Join(dir, "extension", "postgis.control")) }) {
		return errors.New("its PostgreSQL has no PostGIS")
	}
	if !user.reaches(bin) {
		return fmt.Errorf("user %s, who runs PostgreSQL for root, cannot reach it", user.name)
	}
	return nil
}

// findTemporal returns the path of the temporal command, or "".
func findTemporal(toolsDir string) string {
	candidates := []string{"temporal", filepath.Join(toolsDir, "bin", "temporal")}
	if bin := condaBin(filepath.Join(toolsDir, "temporal")); bin != "" {
		candidates = append(candidates, filepath.Join(bin, "temporal"))
	}
	return firstProgram(candidates...)
}

func firstProgram(names ...string) string {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// commandOutput returns "" for a command that is missing or fails.
func commandOutput(ctx context.Context, name string, args ...string) string {
	output, err := exec.CommandContext(ctx, name, args...).Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(output))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
