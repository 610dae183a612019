package devstack

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// installer is one way to get a tool.
type installer struct {
	program string // "" where the machine lacks it
	effect  string // what it changes, told to the user beforehand
	install func(context.Context) error
}

// A conda environment cannot be moved into place, because its files hold its
// path. A marker beside it tells a finished one from an interrupted one.
const (
	condaPrefix = "env"
	condaMarker = "installed"
)

// condaBin returns the bin folder of the finished environment in dir, or "".
func condaBin(dir string) string {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil || !exists(filepath.Join(dir, condaMarker)) {
		return ""
	}
	return filepath.Join(dir, condaPrefix, "bin")
}

// conda installs from conda-forge into a folder that user can reach.
func (t toolbox) conda(folder string, user *account, packages ...string) installer {
	program := firstProgram("micromamba", "mamba", "conda", os.Getenv("MAMBA_EXE"), os.Getenv("CONDA_EXE"))
	link := filepath.Join(t.dir, folder)
	return installer{program, "from conda-forge into " + link, func(ctx context.Context) error {
		dir, err := reachableDir(link, user, t.log)
		if err != nil {
			return err
		}
		prefix, marker := filepath.Join(dir, condaPrefix), filepath.Join(dir, condaMarker)
		for _, leftover := range []string{marker, prefix} {
			if err := os.RemoveAll(leftover); err != nil {
				return err
			}
		}
		args := append([]string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}, packages...)
		cmd := t.command(program, args...)
		if user != nil {
			// A strict umask of root's would hide the files from user.
			cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `umask 022 && exec "$@"`, "sh"}, cmd.Args...)
		}
		if err := Run(ctx, cmd); err != nil {
			return err
		}
		return os.WriteFile(marker, nil, 0o644)
	}}
}

// apt installs packages. more is what else the user should know of them.
func (t toolbox) apt(more string, packages ...string) installer {
	program := firstProgram("apt-get")
	return installer{program, "for the whole system" + more, func(ctx context.Context) error {
		run := func(args ...string) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			// It is never killed, which would damage the package database.
			return t.asRoot(append([]string{"env", "DEBIAN_FRONTEND=noninteractive", program, "-qq"}, args...)...).Run()
		}
		// One broken repository fails the update, and need not fail the install.
		_ = run("update")
		return run(append([]string{"install", "--yes", "--no-install-recommends"}, packages...)...)
	}}
}

// asRoot returns a command that stays in the terminal's process group, where sudo can ask for a password.
func (t toolbox) asRoot(command ...string) *exec.Cmd {
	if os.Geteuid() != 0 {
		return t.command("sudo", command...)
	}
	return t.command(command[0], command[1:]...)
}

func (t toolbox) brew(formulae ...string) installer {
	program := firstProgram("brew")
	return installer{program, "into Homebrew's folders", func(ctx context.Context) error {
		return Run(ctx, t.command(program, append([]string{"install"}, formulae...)...))
	}}
}

func (t toolbox) goInstall(pkg string) installer {
	program, bin := firstProgram("go"), filepath.Join(t.dir, "bin")
	return installer{program, "into " + bin + "; this takes a few minutes", func(ctx context.Context) error {
		// The rename keeps a half-written binary from a process that is looking for it.
		draft := filepath.Join(t.dir, "bin.new")
		defer func() { _ = os.RemoveAll(draft) }()
		cmd := t.command(program, "install", pkg)
		cmd.Env = append(os.Environ(), "GOBIN="+draft, "CGO_ENABLED=0")
		if err := Run(ctx, cmd); err != nil {
			return err
		}
		if err := os.MkdirAll(bin, 0o755); err != nil {
			return err
		}
		built, err := os.ReadDir(draft)
		for _, file := range built {
			if err := os.Rename(filepath.Join(draft, file.Name()), filepath.Join(bin, file.Name())); err != nil {
				return err
			}
		}
		return err
	}}
}

// command shows the user the command that it returns.
func (t toolbox) command(program string, args ...string) *exec.Cmd {
	notify(t.log, "  %s %s", program, strings.Join(args, " "))
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = t.log, t.log
	return cmd
}
