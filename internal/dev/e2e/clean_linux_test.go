package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
	"github.com/termjail/termjail/internal/statedir"
)

func TestStateOnAFullDiskLetsAServerStart(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	root := w.Mkdir(filepath.Join(w.State, "state"))
	w.Binary = w.WriteProgram("../out/fill-and-start", fmt.Sprintf("#!/bin/sh\ncat /dev/zero > %s\nexec %s \"$@\"\n",
		harness.Quote(filepath.Join(root, "filler")), harness.Quote(w.Binary)))
	_, disk := w.ServeOnSmallDisk(root, 256) // which makes the handshake
	state := statedir.For(disk, w.Workspace)
	if len(statedir.Records(state)) > 0 {
		t.Fatal("the disk was not full")
	}
	if !statedir.InUse(state) {
		t.Error("the state does not count as in use")
	}
}

func TestCleanReportsWhatItCannotRemove(t *testing.T) {
	t.Parallel()
	w := harness.NewUnprivileged(t)
	root := w.Mkdir(filepath.Join(w.State, "state"))
	leftover := w.Mkdir(filepath.Join(root, "removing.old"))
	w.MustOutside(harness.Quote("chmod", "500", root))
	if got := w.CLI("clean"); got.Code != 1 || !strings.Contains(got.Stderr, "run clean again once that is mended") {
		t.Error(got)
	}
	w.MustOutside(harness.Quote("chmod", "700", root))
	if got := w.CLI("clean"); got.Code != 0 || w.Exists(leftover) {
		t.Error(got)
	}
}
