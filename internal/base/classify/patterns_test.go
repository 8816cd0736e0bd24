package classify

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

func sample(t testing.TB) *Patterns {
	t.Helper()
	s, err := Compile(
		[]string{".env*", "*.pem", ".ssh", "**/.aws/credentials", "./top.txt", "build/", "id_{rsa,dsa}", "Ünï"},
		[]string{".env.example", ".env*/", ".ssh/config", "fixtures"})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestMatch(t *testing.T) {
	s := sample(t)
	for path, want := range map[string]bool{ // a final slash marks a folder
		".env": true, "a/b/.ENV.local": true, "x.PEM": true, "x.pem.txt": false, "main.go": false, "": false,
		".env.example": false, ".env/": false, ".env/bin/python": false, ".env/ca.pem": true,
		".ssh/": true, "a/.ssh/deep/id": true, ".ssh/config": false, "a/.ssh/config": true, ".ſſh/id": true,
		".aws/credentials": true, "a/.AWS/credentials": true, "credentials": false,
		"top.txt": true, "a/top.txt": false, "build": false, "build/": true, "a/build/x": true,
		"id_dsa": true, "id_rsa.pub": false, "üNÏ": true, "fixtures/a/x.pem": false, "\xff.pem": true,
	} {
		name, isDir := strings.CutSuffix(path, "/")
		if got := s.Match(name, isDir); got != want {
			t.Errorf("Match(%q) = %v", path, got)
		}
	}
	if !s.Excepts("Fixtures/a", false) || s.Excepts("a", false) || (*Patterns)(nil).Match("a", false) {
		t.Error("wrong answer from Excepts, or from a nil set")
	}
}

func TestMalformedGlobs(t *testing.T) {
	for _, glob := range []string{"", "/", "/etc/x", "~/x", "../x", "a//b", ".", "[a", "{a", `a\`} {
		if _, err := parseGlob(glob); err == nil {
			t.Errorf("%q was accepted", glob)
		}
	}
}

// The index and its prefixes must never change what a glob matches.
func TestShortcutsAgreeWithTheFullMatch(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: compiles 50,000 random globs")
	}
	random := rand.New(rand.NewPCG(1, 2))
	join := func(parts ...string) (s string) {
		for range 1 + random.IntN(4) {
			s += parts[random.IntN(len(parts))]
		}
		return s
	}
	matches := 0
	for range 50000 {
		text := join("a", "B", "é", ".", "*", "?", "[ab]", "{a,b/a}", "**/", "a/", `\*`)
		g, err := parseGlob(text)
		if err != nil || g.foldersOnly {
			continue
		}
		s, _ := Compile([]string{text}, nil)
		dir, name := []string{"", "a", "B", "a/a"}[random.IntN(4)], join("A", "b", "É", ".", "*")
		subject := name
		if g.anchored && dir != "" {
			subject = dir + "/" + name
		}
		want := doublestar.MatchUnvalidated(g.text, strings.ToLower(subject))
		if got := s.Step(Unmatched, dir, name, false) == Matched; got != want {
			t.Fatalf("%q on %q in %q: %v", text, name, dir, got)
		} else if got {
			matches++
		}
	}
	if matches < 1000 {
		t.Errorf("only %d cases matched", matches)
	}
}

func BenchmarkOrdinaryName(b *testing.B) {
	s := sample(b)
	b.ReportAllocs()
	for b.Loop() {
		s.Step(Unmatched, "src/app", "Component.tsx", false)
	}
}

func TestBeneath(t *testing.T) {
	s, err := Compile([]string{"**/.github/hooks", "**/.github/mcp.json", "a/*/b/c", "{x/y/z,w}", "*.pem"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ dir, name, want string }{
		{"", ".github", "[hooks mcp.json]"},
		{"sub", ".GitHub", "[hooks mcp.json]"},
		{"", "a", "[*/b/c]"},
		{"sub", "a", "[]"},
		{"a", "any", "[]"},
		{"a/any", "b", "[c]"},
		{"x", "y", "[]"},
	} {
		if got := fmt.Sprint(s.Beneath(c.dir, c.name)); got != c.want {
			t.Errorf("beneath %s in %q: %s, want %s", c.name, c.dir, got, c.want)
		}
	}
}

func TestWorkTreesInClaudeAreJudgedByTheirOwnNames(t *testing.T) {
	globs := []string{".claude", ".vscode", "locked", "**/kept/.claude/worktrees", "**/worktrees/named"}
	protected, err := CompileProtected(globs, nil)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]bool{
		".claude/worktrees/f/main.go":                     false,
		"a/.Claude/WorkTrees/f/src/main.go":               false,
		".claude/worktrees/f/.claude/worktrees/g/main.go": false,
		".claude/worktrees/f/.claude/settings.json":       true,
		".claude/worktrees/f/.vscode/tasks.json":          true,
		".claude/worktrees/.vscode/tasks.json":            true,
		".claude/worktrees/link":                          true,
		".claude/hooks/worktrees/f/run":                   true,
		".claude/x.claude/worktrees/f/run":                true,
		".claude/hooks/.claude/worktrees/f/run":           true,
		"locked/.claude/worktrees/f/main.go":              true,
		"kept/.claude/worktrees/f/main.go":                true,
		".claude/worktrees/named/main.go":                 true,
	} {
		if got := protected.Match(path, false); got != want {
			t.Errorf("%s: got %t", path, got)
		}
	}
	if secret, _ := Compile(globs, nil); !secret.Match(".claude/worktrees/f/main.go", false) {
		t.Error("a work tree is taken out of other patterns too")
	}
}
