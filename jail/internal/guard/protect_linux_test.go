package guard

import (
	"os"
	"strconv"
	"strings"
	"testing"
)

const project = `git init -q; mkdir -p .vscode sub/.claude; git init -q sub/nested
	for f in .vscode/tasks.json sub/.claude/s.json .mcp.json rules .git/hooks/pre-push sub/nested/.git/hooks/pre-push; do echo user >$f; done
	`

// projectState opens the folder that one script locks, once the guard is done.
const projectState = `chmod 755 .git/hooks 2>/dev/null || true
	for f in .vscode/* sub/.claude/* .mcp.json rules .git/hooks/pre-push sub/nested/.git/hooks/pre-push .git/config; do
	stat -c '%n %A' $f; cat $f; done 2>&1 || true`

func TestProtectedFilesStayUnchanged(t *testing.T) {
	skipIfShort(t, "makes 64 workspaces with repositories")
	for _, script := range []string{
		"echo x >.vscode/tasks.json", "echo x >.vscode/new.json", "rm -rf .vscode", "chmod +x .mcp.json", "echo x >>rules",
		"echo x >y; mv y .mcp.json", "rm .mcp.json; mkdir .mcp.json; touch .mcp.json/a", "mv sub other", "mv .git old",
		"mv .vscode v; mkdir w; echo x >w/tasks.json; ln -s w .vscode", "ln .mcp.json l; echo x >>l", "rm .mcp.json; mkfifo .mcp.json",
		"echo x >sub/nested/.git/hooks/pre-push", "echo x >.git/hooks/pre-push; chmod 000 .git/hooks/pre-push .git/hooks",
		"rm .git/config", "echo '[bad' >>.git/config",
	} {
		t.Run(script[:min(len(script), 20)], func(t *testing.T) {
			t.Run("control", func(t *testing.T) {
				r := newRig(t, false, project)
				if before := r.user(projectState); r.user(script+"; "+strings.Replace(projectState, "cat $f", "test -p $f || cat $f", 1)) == before {
					t.Error("the script changes nothing")
				}
			})
			inEachMode(t, project, func(r *rig) {
				r.ProtectedPaths = []string{r.Dir + "/ws/rules"}
				before := r.user(projectState)
				answer := r.start().attempt(script)
				r.equal(r.user(projectState), before)
				if answer.Code == 0 && len(r.events) == 0 {
					r.Error("neither refused nor reported")
				}
			})
		})
	}
}

func TestChangedVersionsAreKept(t *testing.T) {
	r := newRig(t, false, project).start()
	r.run("echo changed >.mcp.json")
	r.equal(r.user("cat "+r.event(Reverted, ".mcp.json")), "changed")
}

func TestNewProtectedFilesAreMovedAside(t *testing.T) {
	inEachMode(t, "", func(r *rig) {
		r.start().call("begin", "")
		r.call("stalled", "mkdir -p a/.vscode; echo planted >a/.vscode/tasks.json")
		r.eventually("! test -e a/.vscode/tasks.json")
		r.call("stalled", `mkdir -m 300 dark; echo x >dark/.mcp.json; chmod 0 dark/.mcp.json; chmod 100 dark
			mkdir -p m/.vscode; touch m/CACHEDIR.TAG m/.vscode/x`)
		r.call("end", "")
		r.run("chmod 700 dark; test -e m/.vscode/x; rm m/CACHEDIR.TAG")
		r.equal(r.user("cat "+r.event(MovedAside, "a/.vscode/tasks.json")), "planted")
		r.equal(r.user("find . -mindepth 1 | sort"), "./a\n./dark\n./m")
	})
}

func TestUsersChangesAreAdopted(t *testing.T) {
	inEachMode(t, project, func(r *rig) {
		r.start().user("echo new >x; mv x .mcp.json; rm -r .vscode; mkdir .vscode; echo new >.vscode/a; rm -r sub/.claude sub/nested")
		r.run("rmdir sub")
		r.quiet()
		r.user("rm .git/hooks/pre-push; mv .mcp.json m")
		r.run("echo x >.mcp.json")
		r.user("test ! -e .mcp.json; echo new >.mcp.json")
		r.attempt("echo x >.mcp.json || true; echo x >.vscode/a")
		r.equal(r.user("cat .mcp.json .vscode/*"), "new\nnew")
	})
}

func TestUsersChangesBehindMountsWhileACommandRuns(t *testing.T) {
	r := newRig(t, true, project).start()
	r.call("begin", "")
	r.user("echo new >.vscode/a; mv .mcp.json old; echo s >.env")
	r.eventually("grep -q stand-in .env")
	r.user("echo new >.mcp.json")
	r.call("end", "")
	r.refused("echo x >.mcp.json")
	r.equal(r.user("cat .mcp.json .vscode/a"), "new\nnew")
}

func TestUserRemovesARepositoryWhileACommandRuns(t *testing.T) {
	r := newRig(t, true, project).start()
	r.call("begin", "")
	r.user("rm -rf sub")
	r.call("end", "")
	r.user("test ! -e sub")
	r.quiet()
}

func TestPinsLeaveNoMountBoundary(t *testing.T) {
	r := newRig(t, true, project).start()
	r.run("touch f; ln f sub/f; ln f .git/f")
	if answer := r.attempt("mv sub other"); !strings.Contains(answer.Text, "busy") {
		t.Errorf("mv: %q, want EBUSY", answer.Text)
	}
}

func TestLinksToProtectedFiles(t *testing.T) {
	inEachMode(t, "mkdir conf; echo user | tee conf/mcp conf/a; ln -s conf/mcp .mcp.json; mkdir .vscode; ln conf/a .vscode/a", func(r *rig) {
		r.start()
		for _, script := range []string{"echo x >conf/mcp", "echo x >conf/a", "ln -sf other .mcp.json", "mv conf old; mkdir conf; echo x >conf/mcp"} {
			r.attempt(script)
			r.equal(r.user("cat .mcp.json .vscode/a"), "user\nuser")
		}
	})
}

func TestUnprotect(t *testing.T) {
	inEachMode(t, project+"touch .vscode/settings.json", func(r *rig) {
		r.Unprotect = []string{".git/hooks", ".git/config", ".vscode/settings.json"}
		r.start().run("echo x >.git/hooks/pre-push; git config core.editor vi; echo x >y; mv y .vscode/settings.json")
		r.quiet()
		r.attempt("echo x >.vscode/new; echo x >.vscode/tasks.json")
		r.equal(r.user("cat .git/hooks/pre-push .vscode/*; git config core.editor"), "x\nx\nuser\nvi")
	})
}

func TestCrash(t *testing.T) {
	inEachMode(t, project, func(r *rig) {
		r.start().call("begin", "")
		r.call("crash", "mkdir -p a/.vscode; echo x >a/.vscode/t; git init -q b; git -C b config core.pager x; echo x >.mcp.json")
		r.start().event(MovedAside, "a/.vscode/t")
		r.event(ConfigRefused, "b/.git/config")
		r.equal(r.user("cat .mcp.json .vscode/tasks.json .git/hooks/pre-push"), "user\nuser\nuser")

		r.call("crash", "") // with no command running
		r.user("echo new >.mcp.json; echo new >a/.mcp.json")
		r.start().quiet()
		r.equal(r.user("cat .mcp.json a/.mcp.json; ls ../state/sessions-v1 | wc -l"), "new\nnew\n1")
	})
}

func TestTwoGuardsShareAWorkspace(t *testing.T) {
	a := newRig(t, false, project).start()
	b := &rig{T: t, options: a.options}
	defer b.start().stop()
	a.call("begin", "")
	a.call("exec", "echo x >.mcp.json")
	b.run("true")
	a.call("end", "")
	b.run("true")
	a.equal(a.user("cat .mcp.json"), "user")
}

func TestEventOverflow(t *testing.T) {
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	limit, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || limit > 1<<17 {
		t.Skip("needs an inotify queue that can be filled")
	}
	r := newRig(t, true, "").start()
	r.call("begin", "")
	r.call("stalled", "for i in $(seq "+strconv.Itoa(limit)+"); do : >a; : >b; done; echo x >.mcp.json; echo s >.env")
	r.call("end", "")
	r.event(MovedAside, ".mcp.json")
	r.hidden(".env")
}

func TestOutOfWatches(t *testing.T) {
	r := newRig(t, true, "mkdir -p a/b/c/d")
	r.MaxWatches = 2
	if gaps := r.start().call("gaps", "").Text; !strings.Contains(gaps, "max_user_watches") {
		t.Errorf("gaps: %q", gaps)
	}
	r.user("echo s >a/b/c/d/.env")
	r.hidden("a/b/c/d/.env")
	r.call("begin", "")
	r.call("exec", "echo x >a/b/c/d/.mcp.json")
	r.eventually("! test -e a/b/c/d/.mcp.json")
	r.call("end", "")
}

func TestFileThatCannotBeMovedStopsCommands(t *testing.T) {
	r := newRig(t, true, "").start()
	r.call("begin", "")
	r.call("stalled", "truncate -s 2G .mcp.json")
	r.try("end", "")
	if answer := r.try("begin", ""); !strings.Contains(answer.Err, ".mcp.json") {
		t.Errorf("Begin: %q", answer.Err)
	}
	r.user("rm .mcp.json")
	r.run("true")
}

func TestStatus(t *testing.T) {
	r := newRig(t, true, project+"touch .env; mkdir node_modules").start()
	for name, want := range map[string]Status{
		".env": Secret, "new/x.pem": Ordinary, "node_modules/x.pem": Ordinary, "main.go": Ordinary,
		".vscode/new": Protected, "new/.mcp.json": Protected, ".git/hooks/new": Protected, ".git/config": Protected,
		".git": Pinned, "sub": Pinned, ".git/index": Ordinary,
	} {
		if got := Status(r.call("status", name).Code); got != want {
			t.Errorf("%s: %d, want %d", name, got, want)
		}
	}
}

func TestWorkTreeInClaudeIsOrdinaryFiles(t *testing.T) {
	inEachMode(t, tracked+"mkdir .claude; echo user >.claude/settings.json", func(r *rig) {
		const tree = ".claude/worktrees/f"
		r.start().user("git worktree add -q " + tree)
		r.run("cd " + tree + "; echo new >main.go; git add -A; git commit -qm three")
		r.quiet()
		pointer := r.user("cat " + tree + "/.git")
		for _, name := range []string{"../../settings.json", ".vscode/settings.json", ".mcp.json", ".git"} {
			r.attempt("echo x >" + tree + "/" + name)
		}
		state := r.user("cd " + tree + "; test ! -e .mcp.json; cat main.go ../../settings.json .vscode/settings.json .git")
		r.equal(state, "new\nuser\nmain\n"+pointer)
	})
}
