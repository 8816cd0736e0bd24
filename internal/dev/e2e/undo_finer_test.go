package e2e

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// A selection is the arguments of undo or list_changes.
type selection struct {
	ID    string   `json:"id,omitempty"`
	Since string   `json:"since,omitempty"`
	Paths []string `json:"paths,omitempty"`
	Force bool     `json:"force,omitempty"`
}

// words returns the selection as the user types it.
func (s selection) words() (words []string) {
	if s.ID != "" {
		words = append(words, s.ID)
	}
	if s.Since != "" {
		words = append(words, "--since", s.Since)
	}
	if s.Force {
		words = append(words, "--force")
	}
	if len(s.Paths) > 0 {
		words = append(append(words, "--path"), s.Paths...)
	}
	return words
}

// An undoClient uses the tools of a server. If it has no server, it runs the user's commands with its flags.
type undoClient struct {
	w      *harness.World
	server *harness.Server
	flags  []string
}

func (c undoClient) call(tool, command string, s selection) harness.Result {
	if c.server != nil {
		return c.server.Call(tool, s)
	}
	got := c.w.CLI(slices.Concat([]string{command}, s.words(), c.flags)...)
	return harness.Result{IsError: got.Code != 0, Text: got.Stdout + got.Stderr}
}

func (c undoClient) undo(s selection) harness.Result { return c.call("undo", "undo", s) }

func (c undoClient) history(s selection) harness.Result { return c.call("list_changes", "history", s) }

func saysUndone(r harness.Result) bool {
	return strings.HasPrefix(r.Text, "Undid ") || strings.HasPrefix(r.Text, "Nothing had to change")
}

// expectUndone returns the text of an undo that has to succeed.
func (c undoClient) expectUndone(t *testing.T, s selection) string {
	t.Helper()
	r := c.undo(s)
	if r.IsError || !saysUndone(r) {
		t.Fatalf("undo %q: %v", s.words(), r)
	}
	return r.Text
}

// expectError checks that an undo fails, says all the words, and leaves the workspace as it was.
func (c undoClient) expectError(t *testing.T, s selection, words ...string) {
	t.Helper()
	before := listingOf(c.w)
	r := c.undo(s)
	if !r.IsError {
		t.Fatalf("undo %q should fail: %v", s.words(), r)
	}
	expectPhrases(t, r.Text, words...)
	expectListing(t, c.w, before)
}

// expectRefused is expectError for an undo that was understood.
func (c undoClient) expectRefused(t *testing.T, s selection, words ...string) {
	t.Helper()
	c.expectError(t, s, append(words, "nothing was undone")...)
}

// byToolAndCommand runs a test twice: with the tools of the server, and with the user's commands.
func byToolAndCommand(t *testing.T, test func(t *testing.T, w *harness.World, s *harness.Server, c undoClient)) {
	t.Helper()
	t.Parallel()
	for _, way := range []string{"tool", "command"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			s := w.Serve()
			c := undoClient{w: w}
			if way == "tool" {
				c.server = s
			}
			test(t, w, s, c)
		})
	}
}

// runAsStep runs a command that has to succeed and make a step, and returns the step's id.
func runAsStep(t *testing.T, s *harness.Server, command string) string {
	t.Helper()
	r := s.Run(command)
	if !r.OK() || changesOf(r).ID == "" {
		t.Fatalf("%s should make a step: %v", command, r)
	}
	return changesOf(r).ID
}

func expectPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%.2000s", phrase, text)
		}
	}
}

func expectNoPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			t.Errorf("%q should not be in:\n%.2000s", phrase, text)
		}
	}
}

// A workspaceListing has the mode, the link target and the content's hash for each path.
// Unlike describeFolder, it stays short for large files.
type workspaceListing map[string]string

// walkWorkspace visits everything in the workspace.
func walkWorkspace(w *harness.World, visit func(name string, mode fs.FileMode, content []byte)) {
	_ = filepath.WalkDir(w.Workspace, func(path string, _ fs.DirEntry, _ error) error {
		info, err := os.Lstat(path)
		if err != nil || path == w.Workspace {
			return nil
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, _ = os.ReadFile(path)
		}
		visit(filepath.ToSlash(path[len(w.Workspace)+1:]), info.Mode(), content)
		return nil
	})
}

func listingOf(w *harness.World) workspaceListing {
	listing := workspaceListing{}
	walkWorkspace(w, func(name string, mode fs.FileMode, content []byte) {
		target, _ := os.Readlink(w.Path(name))
		listing[name] = fmt.Sprintf("%v %q, %d bytes, %.8x", mode, target, len(content), sha256.Sum256(content))
	})
	return listing
}

func expectListing(t *testing.T, w *harness.World, want workspaceListing) {
	t.Helper()
	got := listingOf(w)
	all := maps.Clone(got)
	maps.Copy(all, want)
	var wrong []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if got[name] != want[name] {
			wrong = append(wrong, fmt.Sprintf("%s is [%s], and should be [%s]", name, got[name], want[name]))
		}
	}
	if len(wrong) > 0 {
		t.Fatalf("%.3000s", strings.Join(wrong, "\n"))
	}
}

// TestUndoSince checks that several steps are undone as one, and that the user's files between them stay.
func TestUndoSince(t *testing.T) {
	byToolAndCommand(t, func(t *testing.T, w *harness.World, s *harness.Server, c undoClient) {
		w.Write("text", "original\n")
		w.Write("dir/file", "mine\n")
		runAsStep(t, s, "echo kept >earlier")
		first := runAsStep(t, s, "echo draft >text; echo x >temporary")
		w.Write("by-user", "between the steps\n")
		runAsStep(t, s, "rm -r dir temporary")
		runAsStep(t, s, "echo final >text; echo x >new")
		after := listingOf(w)

		shown := c.history(selection{Since: first}).Text
		expectPhrases(t, shown, "-original\n+final", "dir/file", "new")
		expectNoPhrases(t, shown, "+draft", "by-user", "earlier")

		c.expectUndone(t, selection{Since: first})
		expectEntries(t, w.Workspace, "by-user", "dir", "earlier", "text")
		expectContent(t, w, "text", "original\n")
		expectContent(t, w, "dir/file", "mine\n")

		// The undo was one step, so one more undo brings all three steps back.
		c.expectUndone(t, selection{})
		expectListing(t, w, after)
	})
}

func TestUndoSinceKeepsAnEditBetweenTheSteps(t *testing.T) {
	byToolAndCommand(t, func(t *testing.T, w *harness.World, s *harness.Server, c undoClient) {
		w.Write("text", "a\nb\nc\nd\ne\nf\ng\n")
		first := runAsStep(t, s, `printf 'A\nb\nc\nd\ne\nf\ng\n' >text`)
		w.Write("text", "A\nb\nc\nuser's\ne\nf\ng\n")
		runAsStep(t, s, `printf 'A\nb\nc\nuser'"'"'s\ne\nf\nG\n' >text`)
		c.expectUndone(t, selection{Since: first})
		expectContent(t, w, "text", "a\nb\nc\nuser's\ne\nf\ng\n")
	})
}

func TestUndoSinceIsAllOrNothing(t *testing.T) {
	byToolAndCommand(t, func(t *testing.T, w *harness.World, s *harness.Server, c undoClient) {
		w.Write("disputed", "original\n")
		first := runAsStep(t, s, "echo command >disputed")
		w.Write("disputed", "user's\n")
		runAsStep(t, s, "echo x >other")
		edited := listingOf(w)
		c.expectRefused(t, selection{Since: first}, "disputed", "force")
		c.expectUndone(t, selection{Since: first, Force: true})
		expectEntries(t, w.Workspace, "disputed")
		expectContent(t, w, "disputed", "original\n")
		c.expectUndone(t, selection{})
		expectListing(t, w, edited)
	})
}

// TestUndoPaths checks that an undo with paths restores only those paths.
func TestUndoPaths(t *testing.T) {
	names := []string{"a", "b", "src/in/c", "src2/d"}
	// Step 1 writes 1 into all four files. Step 2 writes 2 into all but b. Step 3 changes none of them.
	cases := map[string]struct {
		selection selection
		want      string
	}{
		"the last call that changed a file": {selection{Paths: []string{"a"}}, "1122"},
		"a file that an older call changed": {selection{Paths: []string{"b"}}, "2022"},
		"a folder":                          {selection{Paths: []string{"src"}}, "2112"},
		"a folder with a slash":             {selection{Paths: []string{"./src/"}}, "2112"},
		"two paths":                         {selection{Paths: []string{"a", "src2/d"}}, "1121"},
		"with an id":                        {selection{ID: "1", Paths: []string{"b"}}, "2022"},
		"with since":                        {selection{Since: "1", Paths: []string{"a", "src"}}, "0102"},
	}
	t.Parallel()
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			byToolAndCommand(t, func(t *testing.T, w *harness.World, s *harness.Server, c undoClient) {
				for _, name := range names {
					w.Write(name, "0\n")
				}
				runAsStep(t, s, "for f in a b src/in/c src2/d; do echo 1 >$f; done")
				runAsStep(t, s, "for f in a src/in/c src2/d; do echo 2 >$f; done")
				runAsStep(t, s, "echo 3 >unrelated")
				c.expectUndone(t, test.selection)
				for i, name := range names {
					expectContent(t, w, name, test.want[i:i+1]+"\n")
				}
				expectContent(t, w, "unrelated", "3\n")
			})
		})
	}
}

func TestUndoOneFileOfADeletedFolder(t *testing.T) {
	byToolAndCommand(t, func(t *testing.T, w *harness.World, s *harness.Server, c undoClient) {
		w.Write("dir/in/wanted", "wanted\n")
		w.Write("dir/in/other", "other\n")
		before := listingOf(w)
		id := runAsStep(t, s, "rm -r dir")
		c.expectUndone(t, selection{Paths: []string{w.Path("dir/in/wanted")}})
		expectEntries(t, w.Path("dir/in"), "wanted")
		expectContent(t, w, "dir/in/wanted", "wanted\n")
		c.expectUndone(t, selection{ID: id})
		expectListing(t, w, before)
	})
}

func TestUndoWithBadSelections(t *testing.T) {
	byToolAndCommand(t, func(t *testing.T, w *harness.World, s *harness.Server, c undoClient) {
		w.Write("untouched", "mine\n")
		outside := w.Write(filepath.Join(w.Out, "file"), "outside\n")
		id := runAsStep(t, s, "echo x >file")
		for _, bad := range []selection{
			{Since: "99"},
			{Since: "yesterday"},
			{ID: id, Since: id},
			{Paths: []string{"untouched"}},
			{Paths: []string{"missing"}},
			{Paths: []string{outside}},
			{Paths: []string{"../out/file"}},
		} {
			c.expectError(t, bad)
		}
		expectContent(t, w, outside, "outside\n")
		c.expectUndone(t, selection{Since: id, Paths: []string{"file"}})
		expectEntries(t, w.Workspace, "untouched")
	})
}

func TestListChangesOfPaths(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("a", "old-a\n")
	w.Write("b", "old-b\n")
	s := w.Serve()
	c, paths := undoClient{w: w, server: s}, []string{"a"}
	runAsStep(t, s, "echo mid-a >a; echo mid-b >b")
	runAsStep(t, s, "echo new-b >b")
	runAsStep(t, s, "echo new-a >a")

	shown := c.history(selection{Paths: paths}).Text
	expectPhrases(t, shown, "step 1,", "step 3,")
	expectNoPhrases(t, shown, "step 2,")

	shown = c.history(selection{ID: "1", Paths: paths}).Text
	expectPhrases(t, shown, "-old-a\n+mid-a")
	expectNoPhrases(t, shown, "-old-b")

	shown = c.history(selection{Since: "1", Paths: paths}).Text
	expectPhrases(t, shown, "-old-a\n+new-a")
	expectNoPhrases(t, shown, "-old-b")
}

// The file holds original, then the command's version, then the user's. A case without merged is refused.
// A space stands for the end of a line.
var undoMergeCases = map[string]struct{ original, command, user, merged string }{
	"other lines":        {"a b c d e ", "A b c d e ", "A b c d E ", "a b c d E "},
	"lines added above":  {"a b c d e ", "a b c d E ", "x y a b c d E ", "x y a b c d e "},
	"lines removed":      {"a b c d e f ", "a d e f ", "a d e ", "a b c d e "},
	"between two edits":  {"a b c d e ", "A b c d E ", "A b C d E ", "a b C d e "},
	"repeated lines":     {"a x x b x x ", "a x b x x ", "a x b x x x ", "a x x b x x x "},
	"carriage returns":   {"a\r b\r c\r d\r ", "A\r b\r c\r d\r ", "A\r b\r c\r D\r ", "a\r b\r c\r D\r "},
	"no final line end":  {"a b c d", "A b c d", "A b c D", "a b c D"},
	"not UTF-8":          {"a b \xe9 d ", "A b \xe9 d ", "A b \xe9 D ", "a b \xe9 D "},
	"the same line":      {"a b c ", "a B c ", "a user c ", ""},
	"within added lines": {"a b ", "a x y b ", "a x user y b ", ""},
	"a binary file":      {"a \x00 c d e ", "A \x00 c d e ", "A \x00 c d E ", ""},
}

// TestUndoMerges checks that undo keeps the user's later edits to other lines, and refuses a conflict
// unless forced.
func TestUndoMerges(t *testing.T) {
	lines := strings.NewReplacer(" ", "\n").Replace
	byToolAndCommand(t, func(t *testing.T, w *harness.World, s *harness.Server, c undoClient) {
		for name, test := range undoMergeCases {
			t.Run(name, func(t *testing.T) {
				w.Write("text", lines(test.original))
				w.Write("source", lines(test.command))
				id := runAsStep(t, s.For(t), "cat source >text")
				w.Write("text", lines(test.user))
				if test.merged == "" {
					c.expectRefused(t, selection{ID: id}, "text", "force")
					c.expectUndone(t, selection{ID: id, Force: true})
					expectContent(t, w, "text", lines(test.original))
				} else {
					c.expectUndone(t, selection{ID: id})
					expectContent(t, w, "text", lines(test.merged))
				}
				c.expectUndone(t, selection{})
				expectContent(t, w, "text", lines(test.user))
			})
		}
	})
}

func TestUndoMergesNothingBesideAConflict(t *testing.T) {
	byToolAndCommand(t, func(t *testing.T, w *harness.World, s *harness.Server, c undoClient) {
		w.Write("mergeable", "a\nb\nc\nd\n")
		runAsStep(t, s, `printf 'A\nb\nc\nd\n' >mergeable; echo x >created`)
		w.Write("mergeable", "A\nb\nc\nD\n")
		w.Write("created", "x\nthe user's line\n")
		c.expectRefused(t, selection{}, "created")
		c.expectUndone(t, selection{Paths: []string{"mergeable"}})
		expectContent(t, w, "mergeable", "a\nb\nc\nD\n")
		expectContent(t, w, "created", "x\nthe user's line\n")
	})
}

func TestBareUndoTakesThisServersLastChange(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	s, other := w.Serve(), w.Serve()
	runAsStep(t, s, "echo x >first")
	runAsStep(t, s, "echo x >second")
	s.MustRun("cat second")
	runAsStep(t, other, "echo x >by-other")
	undoClient{w: w, server: s}.expectUndone(t, selection{})
	expectEntries(t, w.Workspace, "by-other", "first")
}

// startLogging starts a job that keeps appending to the file log.
// It returns the job's id, and a function that waits until the file has grown again.
func startLogging(t *testing.T, w *harness.World, s *harness.Server) (job string, waitForMore func()) {
	t.Helper()
	size := func() int64 { return must(os.Stat(w.Path("log"))).Size() }
	const command = "while :; do echo line >>log; sleep 0.01; done"
	job = s.Call("run_command", jobArgs{Command: command, Background: true}).Job
	harness.Eventually(t, "the log exists", func() bool { return w.Exists("log") })
	return job, func() {
		was := size()
		harness.Eventually(t, "the log grows", func() bool { return size() > was })
	}
}

func TestBareUndoBesideALoggingJob(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("text", "original\n")
	s := w.Serve()
	job, waitForMore := startLogging(t, w, s)
	calls := []expectedCall{
		{"edit_file", `{"path":"text","old_text":"original","new_text":"edited"}`, "Edited.*"},
		expectedRun("echo edited >text; sleep 0.2", succeeded),
	}
	for _, call := range calls {
		waitForMore()
		expectCalls(t, s, call)
		waitForMore()
		s.Call("read_job", jobArgs{Job: job, WaitSecs: 0.01})
		logged := w.Read("log")
		undoClient{w: w, server: s}.expectUndone(t, selection{})
		expectContent(t, w, "text", "original\n")
		if !strings.HasPrefix(w.Read("log"), logged) {
			t.Errorf("the undo of %s cut the job's log", call.tool)
		}
	}
}

func TestBareUndoOfAJobWantsAnID(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	s := w.Serve(ungated()...)
	c := undoClient{w: w, server: s}
	runAsStep(t, s, "echo x >earlier")
	job := s.Call("run_command", jobArgs{Command: untilFile("go") + "; echo x >by-job", Background: true}).Job
	w.Write("go", "")
	id := changesOf(s.Call("read_job", jobArgs{Job: job, WaitSecs: 50})).ID
	c.expectRefused(t, selection{}, " id")
	c.expectUndone(t, selection{ID: id, Paths: []string{"by-job"}})
	expectEntries(t, w.Workspace, "earlier", "go")
}
