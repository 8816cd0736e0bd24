//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/termjail/termjail/internal/base/quote"
)

// unpack measures a command that makes many files, until its result, against the same command outside the jail.
// The result comes once undo has stored the files.
func (b *bench) unpack(ctx context.Context) (*table, error) {
	const rounds = 15
	count := min(mostFiles, b.files)
	files, err := generateFiles(b.dir, count)
	if err != nil {
		return nil, err
	}
	archive := filepath.Join(b.dir, "files.tar")
	if _, err := b.runScript(ctx, files, "tar cf "+quote.POSIX(archive)+" ."); err != nil {
		return nil, err
	}
	command := "mkdir out && tar xf " + quote.POSIX(archive) + " -C out"

	tar := b.programSubject(ctx, "outside the jail", "", b.shell, "-c", command)
	subjects := []*subject{{name: tar.name, mustSucceed: true, runOnce: func() (time.Duration, error) {
		took, err := tar.runOnce()
		return took, errors.Join(err, os.RemoveAll(filepath.Join(b.emptyWorkspace(), "out")))
	}}}
	var open sessions
	defer open.close()
	for _, mode := range []struct {
		name  string
		flags []string
	}{
		{"termjail", nil},
		{"termjail without namespaces", []string{"--without", "namespaces"}},
		{"termjail without undo", []string{"--undo-size", "0"}},
		{"termjail without the gate", []string{"--without", "gate"}},
	} {
		workspace, err := os.MkdirTemp(b.dir, "unpack")
		if err != nil {
			return nil, err
		}
		session, err := b.open(ctx, b.termjail(mode.name, workspace, append(mode.flags, "--allow-read", archive)...))
		if err != nil {
			return nil, err
		}
		open = append(open, session)
		runOnce := func() (time.Duration, error) { return session.runAndRemove(ctx, command) }
		subjects = append(subjects, &subject{name: mode.name, mustSucceed: true, runOnce: runOnce})
	}
	return b.compare(ctx, fmt.Sprintf("`tar x` of %d files, until the result", count), rounds, subjects)
}
