// Package setup installs and removes the root-owned copy of the program, and the AppArmor profile that
// lets it make user namespaces. Package rootcopy says how the copy is used.
package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/rootcopy"
)

// ProfilePath is where AppArmor finds the profile at each boot.
const ProfilePath = "/etc/apparmor.d/termjail-launcher"

const (
	profileName = "termjail-launcher"
	profile     = `# Written by "termjail setup", and removed by "termjail setup --remove".
# It lets a program that only starts termjail's jail make the jail's user namespace.
abi <abi/4.0>,

profile ` + profileName + " " + rootcopy.Path + ` flags=(unconfined) {
  userns,
}
`
	// loadedProfiles lists the profiles in the kernel, one to a line, each followed by its mode.
	loadedProfiles = "/sys/kernel/security/apparmor/profiles"
	parserTimeout  = time.Minute
)

// Install makes the running program the copy, and loads the profile. It reports whether that changed
// anything. After an error, the files are as they were.
// If a profile was loaded before, the new one stays in its place.
func Install(ctx context.Context) (changed bool, err error) {
	if err := checkMachine(); err != nil {
		return false, err
	}
	oldProfile, readErr := os.ReadFile(ProfilePath)
	wasLoaded := isLoaded()
	if rootcopy.Check() == rootcopy.Current && string(oldProfile) == profile && wasLoaded {
		return false, nil
	}

	var rollback rollback
	defer func() {
		if err != nil {
			err = errors.Join(err, rollback.run())
		}
	}()
	if err := makeFolders(filepath.Dir(rootcopy.Path), &rollback); err != nil {
		return false, err
	}

	if err := writeFile(ProfilePath, strings.NewReader(profile), 0o644); err != nil {
		return false, err
	}
	rollback.add(func() error {
		if readErr != nil {
			return os.Remove(ProfilePath)
		}
		return writeFile(ProfilePath, strings.NewReader(string(oldProfile)), 0o644)
	})

	if err := runParser(ctx, "--replace", profile); err != nil {
		return false, err
	}
	rollback.add(func() error {
		if !wasLoaded {
			return runParser(context.WithoutCancel(ctx), "--remove", profile)
		}
		return nil
	})

	// The program comes last, since the old one could not be put back.
	program, err := os.Open(rootcopy.Running)
	if err != nil {
		return false, err
	}
	defer program.Close()
	return true, writeFile(rootcopy.Path, program, 0o755)
}

// Remove takes back what [Install] did, and reports whether there was anything to take back.
func Remove(ctx context.Context) (changed bool, err error) {
	if os.Geteuid() != 0 {
		return false, ErrNotRoot
	}
	// The profile goes first, so that it never applies to a path that someone else could take.
	if isLoaded() {
		if err := runParser(ctx, "--remove", profile); err != nil {
			return false, err
		}
		changed = true
	}
	for _, path := range []string{ProfilePath, rootcopy.Path} {
		switch err := os.Remove(path); {
		case err == nil:
			changed = true
		case !errors.Is(err, fs.ErrNotExist):
			return changed, err
		}
	}
	_ = os.Remove(filepath.Dir(rootcopy.Path)) // It stays if it holds anything else.
	return changed, nil
}

// A rollback lists what takes back each step so far.
type rollback []func() error

func (r *rollback) add(undo func() error) { *r = append(*r, undo) }

func (r *rollback) run() (err error) {
	for i := len(*r) - 1; i >= 0; i-- {
		err = errors.Join(err, (*r)[i]())
	}
	return err
}

// makeFolders makes dir and its parents, so that everyone can enter them whatever the umask.
func makeFolders(dir string, rollback *rollback) error {
	if paths.Exists(dir) {
		return nil
	}
	if err := makeFolders(filepath.Dir(dir), rollback); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	rollback.add(func() error { return os.Remove(dir) })
	return os.Chmod(dir, 0o755)
}

func writeFile(path string, content io.Reader, mode fs.FileMode) error {
	err := files.FillAtomic(path, files.WriteOptions{Sync: true}, func(draft *os.File) error {
		_, err := io.Copy(draft, content)
		return errors.Join(err, draft.Chmod(mode))
	})
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w", path, err)
	}
	return nil
}

func isLoaded() bool {
	list, _ := os.ReadFile(loadedProfiles)
	return strings.Contains("\n"+string(list), "\n"+profileName+" (")
}

// runParser loads a profile into the kernel, or removes it from there.
func runParser(ctx context.Context, action, text string) error {
	ctx, cancel := context.WithTimeout(ctx, parserTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, findParser(), action, "--skip-cache")
	cmd.Dir, cmd.Env, cmd.Stdin = "/", []string{}, strings.NewReader(text)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("apparmor_parser %s failed (%w): %s", action, err, strings.TrimSpace(string(output)))
	}
	return nil
}
