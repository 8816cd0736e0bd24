package dialog

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func find(isTrusted func(string) bool) showFunc {
	if _, ok := findDisplay(isTrusted); !ok {
		return nil
	}
	if _, path := findProgram(isTrusted); path == "" {
		return nil
	}
	return func(ctx context.Context, q Question) (Choice, error) {
		screen, ok := findDisplay(isTrusted)
		if !ok {
			return Dismissed, errors.New("the display is gone, or commands can reach it")
		}
		found, path := findProgram(isTrusted)
		if path == "" {
			return Dismissed, errors.New("there is no zenity or kdialog that commands cannot write")
		}
		release, err := screen.secure()
		if err != nil {
			return Dismissed, err
		}
		defer release()
		return found.run(ctx, path, screen.variables, q)
	}
}

// findProgram returns the program that suits the desktop and its path, which is "" if there is none.
func findProgram(isTrusted func(string) bool) (found program, path string) {
	if _, ok := resolveTrusted(shell, isTrusted); !ok {
		return program{}, ""
	}
	programs := []program{zenity, kdialog}
	if slices.Contains(strings.Split(os.Getenv("XDG_CURRENT_DESKTOP"), ":"), "KDE") {
		slices.Reverse(programs)
	}
	for _, candidate := range programs {
		for _, folder := range append(filepath.SplitList(os.Getenv("PATH")), "/usr/bin") {
			resolved, ok := resolveTrusted(filepath.Join(folder, candidate.name), isTrusted)
			if !ok {
				continue
			}
			if _, err := exec.LookPath(resolved); err == nil {
				return candidate, resolved
			}
		}
	}
	return program{}, ""
}

// resolveTrusted follows the links in an absolute path. It reports whether the file exists, and commands
// can write it under neither name.
func resolveTrusted(path string, isTrusted func(string) bool) (resolved string, ok bool) {
	if !filepath.IsAbs(path) {
		return "", false
	}
	resolved, err := filepath.EvalSymlinks(path)
	return resolved, err == nil && isTrusted(path) && isTrusted(resolved)
}
