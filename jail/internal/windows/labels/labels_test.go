package labels

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/termjail/termjail/jail/internal/reach"
)

func TestReadingLabels(t *testing.T) {
	const none = -1
	for descriptor, want := range map[string]reach.Level{
		"": none, "S:AI": none, "S:AI(ML;OICIID;NW;;;LW)": none, "S:(ML;;NW;;;HI)": none, "S:(ML;;NWNR;;;ME)": none,
		"S:AI(ML;OICI;NW;;;LW)": reach.Write, "S:(ML;ID;NW;;;LW)(ML;;NW;;;ME)": reach.Read, "S:AI(ML;;NWNRNX;;;ME)": reach.None,
	} {
		for level := range labelFor {
			if got := isLabelFor(explicitLabel(descriptor), level); got != (level == want) {
				t.Errorf("%q gives level %d: %t", descriptor, level, got)
			}
		}
	}
}

func TestOwnEntriesStandBeforeInheritedOnes(t *testing.T) {
	const entry = "(A;OICI;WO;;;S-1-5-21-1)"
	for list, want := range map[string]string{
		"AI(D;OICI;DC;;;WD)(A;OICIID;FA;;;SY)(A;ID;FR;;;BU)": "AI(D;OICI;DC;;;WD)" + entry + "(A;OICIID;FA;;;SY)(A;ID;FR;;;BU)",
		"P(A;OICI;FA;;;SY)": "P(A;OICI;FA;;;SY)" + entry,
	} {
		if got := withEntry(list, entry); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestUnfitFolders(t *testing.T) {
	local := Volume{KeepsLabels: true}
	user := UserFolders{
		Profile:  filepath.FromSlash("/Users/é me"),
		Personal: []string{filepath.FromSlash("/Users/é me/Documents"), filepath.FromSlash("/cloud/OneDrive - Firm")},
	}
	for _, c := range []struct {
		dir string
		v   Volume
		fit bool
	}{
		{"/Users/é me/a 'b'", local, true}, {"/Users/é me2", local, true}, {"/Users/é me", local, false}, {"/Users", local, false},
		{"/Users/é me/AppData", local, false}, {"/d", Volume{Root: true, KeepsLabels: true}, false},
		{"/Users/é me/Documents", local, false}, {"/Users/é me/Documents/project", local, true},
		{"/cloud/OneDrive - Firm", local, false}, {"/cloud", local, false}, {"/cloud/OneDrive - Firm/app", local, true},
		{"/share/a", Volume{Remote: true, KeepsLabels: true}, false}, {"/stick/a", Volume{}, false},
	} {
		if why := Unfit(filepath.FromSlash(c.dir), user, c.v); (why == "") != c.fit {
			t.Errorf("%s on %+v: %q", c.dir, c.v, why)
		}
	}
}

// A fakeDisk passes a label on to the files beneath in a step of its own. It panics, as if the process
// had died, at the step numbered diesAt.
type fakeDisk struct {
	labels, beneath map[string]string
	rights          map[string]bool
	steps, diesAt   int
}

const (
	workspace  = `/d/a b é "q"`
	secret     = workspace + "/.env"
	hooks      = workspace + "/.git/hooks"
	modifyOnly = "/e/only Modify rights"
)

var errDied = errors.New("died")

func newDisk() *fakeDisk {
	labels := map[string]string{workspace: "", secret: "", hooks: "(ML;;NW;;;S-1-16-8448)", modifyOnly: "", "/other": ""}
	return &fakeDisk{labels: labels, beneath: maps.Clone(labels), rights: map[string]bool{}}
}

func (d *fakeDisk) step() {
	d.steps++
	if d.steps == d.diesAt {
		panic(errDied)
	}
}

func (d *fakeDisk) Label(path string) (string, error) {
	if _, exists := d.labels[path]; !exists {
		return "", fs.ErrNotExist
	}
	return "S:AI" + d.labels[path], nil
}

func (d *fakeDisk) SetLabel(path, label string) error {
	if path == modifyOnly && !d.rights[path] {
		return fs.ErrPermission
	}
	d.step()
	d.labels[path] = label
	d.step()
	d.beneath[path] = label
	d.step()
	return nil
}

func (d *fakeDisk) GrantRight(path string) error {
	d.step()
	d.rights[path] = true
	d.step()
	return nil
}

func (d *fakeDisk) RevokeRight(path string) error {
	d.step()
	delete(d.rights, path)
	d.step()
	return nil
}

func (d *fakeDisk) has(path string, level reach.Level) bool {
	return isLabelFor(d.labels[path], level) && isLabelFor(d.beneath[path], level)
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// runJail sets a jail's labels, and leaves them as a jail does that is killed.
func runJail(t *testing.T, dir string, d *fakeDisk) {
	h, err := Hold(dir, d, []string{workspace, modifyOnly}, []string{workspace})
	must(t, err)
	defer h.lease.Close()
	setLabels(t, h, d)
}

func setLabels(t *testing.T, h *Holder, d *fakeDisk) {
	must(t, h.Restrict(secret, reach.None), h.Restrict(hooks, reach.Read))
	_, err := h.Open()
	must(t, err)
	if !d.has(workspace, reach.Write) || !d.has(modifyOnly, reach.Write) || !d.has(secret, reach.None) || !d.has(hooks, reach.Read) {
		t.Errorf("a jail would run on %+v", d)
	}
}

func cleanAll(t *testing.T, dir string, d *fakeDisk) {
	_, err := Clean(dir, d)
	must(t, err)
	expectNoLabels(t, d)
}

func expectNoLabels(t *testing.T, d *fakeDisk) {
	t.Helper()
	if fresh := newDisk(); !maps.Equal(d.labels, fresh.labels) || !maps.Equal(d.beneath, fresh.beneath) || len(d.rights) > 0 {
		t.Errorf("labels are left: %+v", d)
	}
}

func TestRecoveryFromACrashAtEveryStep(t *testing.T) {
	if testing.Short() {
		t.Skip("it syncs the journal to the disk at every step of every run")
	}
	for _, restarts := range []bool{false, true} {
		for diesAt, died := 1, true; died; diesAt++ {
			dir, d := t.TempDir(), newDisk()
			d.diesAt = diesAt
			func() {
				defer func() { died = recover() != nil }()
				runJail(t, dir, d)
				cleanAll(t, dir, d)
			}()
			if !died && diesAt < 20 {
				t.Fatalf("the work has only %d steps", d.steps)
			}
			d.diesAt = 0
			if restarts {
				runJail(t, dir, d)
			}
			cleanAll(t, dir, d)
		}
	}
}

func TestLabelsAreSetOnce(t *testing.T) {
	dir, d := t.TempDir(), newDisk()
	runJail(t, dir, d)
	before := d.steps
	runJail(t, dir, d)
	if d.steps != before {
		t.Error("the second start labelled again")
	}
}

func TestOnlyALabelThatNoCommandCouldSetStays(t *testing.T) {
	for label, stays := range map[string]bool{"(ML;OICI;NWNX;;;LW)": false, "(ML;OICI;NW;;;S-1-16-0)": false, "(ML;OICI;NW;;;HI)": true} {
		dir, d := t.TempDir(), newDisk()
		runJail(t, dir, d)
		d.labels[workspace] = label
		if _, err := Clean(dir, d); err != nil || (d.labels[workspace] == label) != stays {
			t.Errorf("%s became %q: %v", label, d.labels[workspace], err)
		}
	}
}

func TestJailsShareTheJournal(t *testing.T) {
	dir, d := t.TempDir(), newDisk()
	runJail(t, dir, d)
	open := func(folder string) (*Holder, []string) {
		h, err := Hold(dir, d, []string{folder}, []string{folder})
		must(t, err)
		alsoWritable, err := h.Open()
		must(t, err)
		return h, alsoWritable
	}
	other, alsoWritable := open("/other")
	if len(alsoWritable) > 0 || d.labels[workspace] != "" || !d.has(secret, reach.None) {
		t.Errorf("a workspace out of use stays open, or lost a restriction: %+v", d)
	}
	first, alsoWritable := open(workspace)
	if !slices.Equal(alsoWritable, []string{"/other"}) || !d.has("/other", reach.Write) || d.labels[secret] != "" {
		t.Errorf("a living jail's folder was closed, or a revealed file stays hidden: %q, %+v", alsoWritable, d)
	}
	must(t, first.Restrict(secret, reach.None))
	second, _ := open(workspace)
	must(t, second.Release(secret), second.Restrict(secret, reach.Read))
	if _, err := Clean(dir, d); !errors.Is(err, ErrInUse) || !d.has(secret, reach.None) {
		t.Errorf("a living jail lost a restriction: %v, %+v", err, d)
	}
	must(t, first.Close())
	if !d.has(workspace, reach.Write) || !d.has(secret, reach.None) {
		t.Errorf("the end of one jail took the labels of another in the same folder: %+v", d)
	}
	must(t, second.Close())
	if d.labels[workspace] != "" || !d.has(secret, reach.None) || !d.has("/other", reach.Write) {
		t.Errorf("a folder out of use stays writable, or its secret is open to the jail that still runs: %+v", d)
	}
	must(t, other.Close())
	expectNoLabels(t, d)
}

func TestLabelsComeOffWhenTheHolderDies(t *testing.T) {
	dir, d := t.TempDir(), newDisk()
	h, err := Hold(dir, d, []string{workspace, modifyOnly}, []string{workspace})
	must(t, err)
	setLabels(t, h, d)
	swept := make(chan error)
	go func() { swept <- sweepAfter(h.lease.Name(), d) }()
	select {
	case err := <-swept:
		t.Fatalf("the watcher did not wait: %v", err)
	case <-time.After(2 * watchInterval):
	}
	must(t, h.lease.Close(), <-swept)
	expectNoLabels(t, d)
}

func TestManualRemovalKeepsANameAsText(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "it's $a (b)")
	file := filepath.Join(dir, "notes.txt")
	must(t, os.Mkdir(dir, 0o700), os.WriteFile(file, nil, 0o600))
	quoted := func(path string) string { return "'" + strings.ReplaceAll(path, "'", "''") + "'" }
	for path, want := range map[string]string{
		dir:  "icacls " + quoted(dir) + " /setintegritylevel '(OI)(CI)M'",
		file: "icacls " + quoted(file) + " /setintegritylevel M",
	} {
		if got := ManualRemoval(path); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// The code of commit 8089ed0 wrote testdata/journal-1.json in its runJail.
func TestJournalOfTheFirstRelease(t *testing.T) {
	dir, d := t.TempDir(), newDisk()
	runJail(t, dir, d)
	old, err := os.ReadFile("testdata/journal-1.json")
	must(t, err, os.WriteFile(filepath.Join(dir, folderName, journalName), old, 0o600))
	cleanAll(t, dir, d)
}

func TestADamagedJournalIsKept(t *testing.T) {
	for _, text := range []string{"", "{", "null", `{"a": null}`} {
		dir, d := t.TempDir(), newDisk()
		runJail(t, dir, d)
		file := filepath.Join(dir, folderName, journalName)
		must(t, os.WriteFile(file, []byte(text), 0o600))
		_, err := Clean(dir, d)
		if after, _ := os.ReadFile(file); err == nil || string(after) != text {
			t.Errorf("%q: %v, and it now holds %q", text, err, after)
		}
	}
}
