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
	workspace := filepath.Join(b.dir, "unpacked")
	if err := os.Mkdir(workspace, 0o755); err != nil {
		return nil, err
	}
	for _, s := range []server{
		b.termjail("termjail", workspace, "--allow-read", archive),
		b.withoutNamespaces(workspace, "--allow-read", archive),
		b.termjail("termjail without undo", workspace, "--allow-read", archive, "--undo-size", "0"),
		b.termjail("termjail without the gate", workspace, "--allow-read", archive, "--without", "gate"),
	} {
		runOnce := func() (time.Duration, error) { return b.runInNewServer(ctx, s, command) }
		subjects = append(subjects, &subject{name: s.name, mustSucceed: true, runOnce: runOnce})
	}
	return b.compare(ctx, fmt.Sprintf("`tar x` of %d files, until the result", count), rounds, subjects)
}

// runInNewServer times a command that writes the folder "out", in a server whose undo store is empty.
func (b *bench) runInNewServer(ctx context.Context, s server, command string) (_ time.Duration, err error) {
	session, err := b.open(ctx, s)
	if err != nil {
		return 0, err
	}
	defer func() {
		session.close()
		err = errors.Join(err, os.RemoveAll(session.home))
	}()
	if _, err := session.run(ctx, "echo hi", "hi"); err != nil {
		return 0, err
	}
	return session.runAndRemove(ctx, command)
}
