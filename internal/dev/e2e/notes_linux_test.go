package e2e

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// An advice is a change that a note tells the user to make. It returns the server's new flags.
type advice func(t *testing.T, w *harness.World, flags []string) []string

// ampleValues has what a user would give to each limit that a note tells them to raise.
var ampleValues = map[string]string{
	"--timeout": "60", "--max-timeout": "60", "--max-memory": "1G", "--max-processes": "500", "--max-output-size": "64",
}

// adviceIn returns each of the ways out that a text offers.
func adviceIn(text string) (ways []advice) {
	find := func(pattern string) [][]string { return regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) }
	for _, match := range find(`starting termjail with (--.*?)(?:\.$|\.\s|, )`) {
		ways = append(ways, func(t *testing.T, w *harness.World, flags []string) []string {
			added := strings.Split(strings.TrimSpace(w.MustOutside(`printf '%s\n' `+match[1])), "\n")
			if strings.Contains(strings.Join(flags, " ")+" ", strings.Join(added, " ")+" ") {
				t.Errorf("%s is given already", added)
			}
			return slices.Concat(flags, added)
		})
	}
	for _, match := range find(`starting termjail with a higher (--[a-z-]+)`) {
		ways = append(ways, func(_ *testing.T, _ *harness.World, flags []string) []string {
			return slices.Concat(flags, []string{match[1], ampleValues[match[1]]})
		})
	}
	for _, match := range find(`starting termjail without (--[a-z-]+)`) {
		ways = append(ways, func(_ *testing.T, _ *harness.World, flags []string) []string {
			return slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return flag == match[1] })
		})
	}
	for _, match := range find("`termjail ((?:allow|approve) [^`]*)`") {
		ways = append(ways, func(_ *testing.T, w *harness.World, flags []string) []string {
			w.MustOutside(harness.Quote(w.Binary) + " " + match[1])
			return flags
		})
	}
	return ways
}

// requestsIn returns the arguments of each call of request_access that a text gives.
func requestsIn(t *testing.T, text string) (requests []map[string]string) {
	calls := regexp.MustCompile(`\{"setting":"[a-z-]+","value":"(?:[^"\\]|\\.)*"\}`)
	for _, call := range calls.FindAllString(text, -1) {
		request := map[string]string{"reason": "The task needs it."}
		if err := json.Unmarshal([]byte(call), &request); err != nil {
			t.Fatal(err)
		}
		requests = append(requests, request)
	}
	return requests
}

// followRequests makes each call, and approves it as the user does in a terminal.
func followRequests(t *testing.T, w *harness.World, s *harness.Server, requests []map[string]string) {
	t.Helper()
	for _, request := range requests {
		r := s.Call("request_access", request)
		var answer struct{ Status, ID string }
		if err := json.Unmarshal(r.Structured, &answer); err != nil || answer.Status != "waiting" {
			t.Fatalf("%v does not wait for the user: %v", request, r)
		}
		if got := w.CLI("approve", answer.ID); got.Code != 0 {
			t.Fatal(got)
		}
	}
}

// A refusal is a call that the jail keeps from succeeding.
type refusal struct {
	name  string
	flags []string
	// tool and arguments are for another tool than run_command. ROOT stands for the world's folder.
	command, tool, arguments string
	// advice is part of the narrowest advice.
	advice string
	// asks is the setting of the request with which the advice must begin, or "" if there must be none.
	asks string
}

func (c refusal) call(w *harness.World, s *harness.Server) (r harness.Result, said string, succeeded bool) {
	inWorld := strings.NewReplacer("ROOT", w.Root).Replace
	if c.tool != "" {
		r = s.Call(c.tool, rawJSON(inWorld(c.arguments)))
	} else {
		r = s.Run(inWorld(c.command))
	}
	if r.IsError || c.tool != "" {
		return r, r.Text, !r.IsError
	}
	isAboutGrant := regexp.MustCompile(`^The (user has (granted|allowed)|workspace is now) `).MatchString
	return r, strings.Join(r.Notes, "\n"), r.OK() && len(slices.DeleteFunc(slices.Clone(r.Notes), isAboutGrant)) == 0
}

// follow has the call refused, and takes one of the ways out that the note offers. The last way is the
// request, if there is one. It returns how many ways there are.
func (c refusal) follow(t *testing.T, w *harness.World, way int) (ways int) {
	s := w.Serve(c.flags...)
	r, said, succeeded := c.call(w, s)
	offered, requests := adviceIn(said), requestsIn(t, said)
	isNarrow := strings.Contains(said, strings.ReplaceAll(c.advice, "ROOT", w.Root))
	if succeeded || len(r.Notes) > 1 || !isNarrow || len(offered) == 0 {
		t.Fatalf("want a refusal with one note that has %s: %v", c.advice, r)
	}
	var asks string
	if len(requests) > 0 {
		asks = requests[0]["setting"]
	}
	if asks != c.asks {
		t.Fatalf("want a request for %q: %s", c.asks, said)
	}
	if strings.Contains(said, "after creating it") {
		w.Write(filepath.Join(w.Home, "new"), "")
	}
	if way == len(offered) {
		followRequests(t, w, s, requests)
	} else {
		s.Stop()
		s = w.Serve(offered[way](t, w, c.flags)...)
	}
	if r, _, succeeded := c.call(w, s); !succeeded {
		t.Errorf("after way %d of: %s\n%v", way+1, said, r)
	}
	return len(offered) + min(len(requests), 1)
}

type rawJSON string

func (r rawJSON) MarshalJSON() ([]byte, error) { return []byte(r), nil }

// worldForRefusals returns a new world with the files that the refusals are about.
func worldForRefusals(t *testing.T, w *harness.World) *harness.World {
	w = w.Fresh(t)
	w.Env = append(w.Env, "SERVICE_URL=x")
	w.MustOutside("cd ../out; mkdir many; touch a b many/1 many/2 many/3 many/4 many/5 many/6 many/7 many/8 many/9\n" +
		"cd ../ws; mkdir .vscode; touch .vscode/settings.json mine ~/notes\n" +
		"echo secret > server.pfx; mkdir -p ../lib/.git ../lib/src ~/.config/app; touch ../lib/src/a")
	return w
}

// TestFollowingANoteMakesTheCallSucceed follows each way out that a note offers, in a world of its own.
func TestFollowingANoteMakesTheCallSucceed(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	cases := []refusal{
		{name: "read", command: "cat ../out/a", advice: "--allow-read ROOT/out/a.", asks: "allow-read"},
		{name: "read two", command: "cat ../out/a ../out/b", advice: "--allow-read ROOT/out/a ROOT/out/b.",
			asks: "allow-read"},
		{name: "read many", command: "for i in 1 2 3 4 5 6 7 8 9; do cat ../out/many/$i; done",
			advice: "--allow-read ROOT/out/many.", asks: "allow-read"},
		{name: "read in the home", command: "cat ~/notes", advice: "--allow-read ROOT/home/notes.",
			asks: "allow-read"},
		{name: "enter", command: "cd ../out && ls", advice: "--allow-read ROOT/out.", asks: "allow-read"},
		{name: "change", command: "echo x > ../out/a", advice: "--allow-write ROOT/out/a.", asks: "allow-write"},
		{name: "change what may be read", flags: []string{"--allow-read", "../out"}, command: "echo x > ../out/a",
			advice: "--allow-write ROOT/out/a.", asks: "allow-write"},
		{name: "create", command: "echo x > ../out/new", advice: "--allow-write ROOT/out.", asks: "allow-write"},
		{name: "create in the home", command: "echo x > ROOT/home/new", advice: "--allow-write ROOT/home/new."},
		{name: "remove", command: "rm ../out/many/1", advice: "--allow-write ROOT/out/many.", asks: "allow-write"},
		{name: "rename", command: "mv ../out/many/1 ../out/many/0", advice: "--allow-write ROOT/out/many.",
			asks: "allow-write"},
		{name: "read-only", flags: []string{"--read-only"}, command: "touch new", advice: "without --read-only"},
		{name: "variable", command: `test -n "$SERVICE_URL"`, advice: "--env SERVICE_URL."},
		{name: "port", command: site.fetch("direct"), advice: "--allow-port " + site.port, asks: "allow-port"},
		{name: "host", command: site.fetch("http"), advice: "--allow-domain localhost:" + site.port,
			asks: "allow-domain"},
		{name: "timeout", flags: []string{"--timeout", "0.2"}, command: "sleep 0.5", advice: "--timeout"},
		{name: "longest timeout", flags: []string{"--max-timeout", "0.2"}, command: "sleep 0.5", advice: "--max-timeout"},
		{name: "output", flags: []string{"--max-output-size", "1"}, command: "seq 400000", advice: "--max-output-size"},
		{name: "approval", flags: []string{"--whitelist", "?ls"}, command: "ls", advice: "termjail approve"},
		{name: "memory", flags: []string{"--max-memory", "96M"}, command: harness.Child("hog", "128", "1"),
			advice: "--max-memory"},
		{name: "processes", flags: []string{"--max-processes", "20"},
			command: "for i in $(seq 30); do sleep 1 & done; wait", advice: "--max-processes"},
		{name: "whitelist", flags: []string{"--whitelist", "cat"}, command: "ls", advice: "--whitelist ls."},
		{name: "whitelist arguments", flags: []string{"--whitelist", "ls mine"}, command: "ls -a .vscode",
			advice: "--whitelist 'ls -a .vscode'."},
		{name: "protected", command: "grep -q x .vscode/settings.json || echo x > .vscode/settings.json",
			advice: "--unprotect .vscode/settings.json.", asks: "unprotect"},
		{name: "new protected", command: "test -f .zed/a || { mkdir -p .zed; echo x > .zed/a; }",
			advice: "--unprotect .zed", asks: "unprotect"},
		{name: "read_file", tool: "read_file", arguments: `{"path":"../out/a"}`, advice: "--allow-read ROOT/out/a.",
			asks: "allow-read"},
		{name: "write_file", tool: "write_file", arguments: `{"path":"../out/a","content":"x","overwrite":true}`,
			advice: "--allow-write ROOT/out/a.", asks: "allow-write"},
		{name: "delete_path", tool: "delete_path", arguments: `{"path":"../out/a"}`, advice: "--allow-write ROOT/out.",
			asks: "allow-write"},
		{name: "cwd", tool: "change_directory", arguments: `{"path":"../out"}`, advice: "--workspace ROOT/ws ROOT/out.",
			asks: "workspace"},
		{name: "cwd in a project", tool: "change_directory", arguments: `{"path":"../lib/src"}`,
			advice: "--workspace ROOT/ws ROOT/lib.", asks: "workspace"},
		{name: "change a project", command: "echo x > ../lib/src/a", advice: "--workspace ROOT/ws ROOT/lib.",
			asks: "workspace"},
		{name: "secret", tool: "read_file", arguments: `{"path":"server.pfx"}`, advice: "--reveal server.pfx.",
			asks: "reveal"},
		{name: "only the file tools", flags: []string{"--tools", "files"}, tool: "read_file",
			arguments: `{"path":"../out/a"}`, advice: "--allow-read ROOT/out/a.", asks: "allow-read"},
		{name: "without the tool", flags: []string{"--tools", "run_command"}, command: "cat ../out/a",
			advice: "termjail allow --allow-read ROOT/out/a "},
		{name: "a program's settings", command: "echo x > ROOT/home/.config/app/a",
			advice: "termjail allow --allow-write ROOT/home/.config/app "},
	}
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				for way, ways := 0, 1; way < ways; way++ {
					ways = c.follow(t, worldForRefusals(t, w), way)
				}
			})
		}
	})
}

func TestNoNoteAdvisesTooMuch(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		for _, name := range []string{".ssh/config", ".ssh/deploy", ".aws/config", ".config/gh/config.yml"} {
			w.Write(filepath.Join(w.Home, name), canaryText)
		}
		s := w.Serve()
		commands := []string{
			"ls " + w.Home, "ls " + w.Home + "/.config", "cat ~/.ssh/config", "cat ~/.aws/config",
			"cat " + w.Home + "/.ssh/deploy", "ls " + w.Home + "/.config/gh", "echo x >> " + w.Home + "/.ssh/config",
			"echo x >> " + w.Home + "/.bashrc",
		}
		if !w.Mode.Namespaces {
			commands = append(commands, "ls /", "touch /tmp/"+filepath.Base(w.Root))
		}
		for _, command := range commands {
			if r := s.Run(command); r.OK() || len(r.Notes) != 1 || len(adviceIn(r.Text)) > 0 ||
				r.Noted("request_access") {
				t.Errorf("%s: want one note, which advises no flag and no request: %v", command, r)
			}
		}
	})
}

func TestMovingOrRemovingAProjectGetsFewNotes(t *testing.T) {
	t.Parallel()
	eachWayOfHolding(t, func(t *testing.T, w *harness.World, flags []string) {
		w.Need("git")
		w.Write("blog/.vscode/settings.json", "{}")
		w.MustOutside("git init -q repo; for i in 1 2 3 4 5 6 7 8 9; do echo x > repo/.git/hooks/h$i; done")
		s := serveWarm(w, flags...)
		if r := s.Run("mv blog weblog"); len(r.Notes) != 1 || r.Noted("--unprotect blog.") {
			t.Errorf("want one note, which does not free the whole folder: %v", r)
		}
		if r := s.Run("rm -rf repo"); len(r.Notes) > 1 {
			t.Errorf("want at most one note: %v", r)
		}
	})
}

func TestChromiumsNoteNamesItsFlag(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		// Chromium is too large to install for one test. These are the messages of Debian's version.
		s := w.Serve()
		for _, message := range []string{
			"Running as root without --no-sandbox is not supported.", "No usable sandbox! If this is a Debian system",
		} {
			r := s.Run("echo '[7:7:ERROR:zygote.cc:103] " + message + "' >&2; false")
			if len(r.Notes) != 1 || !r.Noted("--no-sandbox") {
				t.Error(r)
			}
		}
	})
}

func TestADependencyFolderIsNamedAsNotUndoableOnce(t *testing.T) {
	t.Parallel()
	eachWayOfHolding(t, func(t *testing.T, w *harness.World, flags []string) {
		w.Write("package.json", "{}")
		w.Write("node_modules/.package-lock.json", "{}")
		w.Write("node_modules/.vite/cache", "0")
		s := serveWarm(w, flags...)
		const build = "rm -r node_modules/.vite; mkdir node_modules/.vite; date +%N | tee dist > node_modules/.vite/cache"
		for i, isTold := range []bool{true, false, false} {
			if r := s.Run(build); strings.Contains(r.Text, "cannot be undone") != isTold {
				t.Errorf("build %d: %v", i+1, r)
			}
		}
		if r := s.Run("rm -r node_modules"); !strings.Contains(r.Text, "cannot be undone") {
			t.Errorf("its removal is not told: %v", r)
		}
	})
}

func TestTheEndOfADaemonIsAnnouncedAndTold(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		s := serveWarm(w)
		for _, next := range []func() harness.Result{
			func() harness.Result { return s.Run("true") },
			func() harness.Result { return s.Call("list_folder", fileArgs{Path: "."}) },
		} {
			tree := harness.NewProcessTree(t)
			daemon := "setsid " + harness.Child("sleep", tree.Tag) + " >/dev/null 2>&1 &"
			r := s.Call("run_command", harness.Args{Command: daemon, TimeoutSecs: 2})
			if !r.OK() || !r.Noted("timeout of 2 s") || !r.Noted("background") {
				t.Fatalf("want the deadline, and the way round it: %v", r)
			}
			told := "Job " + r.Job + " "
			harness.Eventually(t, "the end is told", func() bool { return strings.Contains(next().Text, told) })
			if r := next(); strings.Contains(r.Text, told) || tree.Alive() > 0 {
				t.Errorf("it is told twice, or still runs: %v", r)
			}
		}
	})
}
