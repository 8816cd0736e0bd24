package gitfs

import "testing"

func TestRunsNothing(t *testing.T) {
	const pager, remote = "[core]\npager = less\n", "[remote \"origin\"]\nurl = https://example.com/a\n"
	for _, c := range []struct {
		name, content, trusted string
		want                   bool
	}{
		{"config", remote, "", true},
		{"config", pager + remote, pager, true},
		{"config", pager, "", false},
		{"config", "[core", "", false},
		{"Config", remote, "", false},
		{"commondir", "../..\n", "", true},
		{"commondir", "/tmp/other\n", "", false},
		{"rebase-merge/git-rebase-todo", "pick 1234567 a\n", "", true},
		{"rebase-merge/git-rebase-todo", "exec make\n", "exec make\n", true},
		{"rebase-merge/git-rebase-todo", "exec make\n", "", false},
		{"rebase-merge/git-rebase-todo", "exec " + exitUnlessJailed + "make\n", "", true},
		{"rebase-merge/Git-Rebase-Todo", "exec make\n", "", false},
		{"rebase-merge/strategy", "ort\n", "", true},
		{"rebase-merge/strategy", "mine\n", "", false},
		{"rebase-merge/head-name", "refs/heads/main\n", "", true},
		{"sequencer/opts", "[options]\nstrategy = mine\n", "", false},
		{"hooks/pre-commit.sample", "make", "", true},
		{"hooks/pre-commit", "make", "", false},
		{"info/exclude", "*.o", "", true},
		{"info/included", pager, "", false},
		{"unknown", "", "", false},
	} {
		if got := RunsNothing(c.name, []byte(c.content), []byte(c.trusted)); got != c.want {
			t.Errorf("%s with %q: got %t", c.name, c.content, got)
		}
	}
}
