package guard

import (
	"os"
	"testing"
)

// customised is a project whose git config has a key that no command may set.
const customised = project + "git config core.editor vi; "

func TestStartingWhileAnotherGuardIsBusy(t *testing.T) {
	inEachMode(t, customised, func(a *rig) {
		a.start().user("echo new >.mcp.json; git config core.pager less")
		before := a.user(projectState)
		a.call("begin", "")
		a.call("exec", "git init -q made; touch .git/x")
		b := &rig{T: a.T, options: a.options}
		defer b.start().stop()
		b.run("rm -rf made")
		b.quiet()
		a.call("end", "")
		a.equal(a.user(projectState), before)
		a.stop()
		b.attempt("echo x >.mcp.json || true; rm .git/hooks/pre-push")
		b.equal(b.user(projectState), before)
	})
}

func TestStartingGuardAdoptsNothingPlanted(t *testing.T) {
	inEachMode(t, project, func(a *rig) {
		a.start().call("begin", "")
		a.call("exec", "touch .git/index.lock; echo x >sub/.mcp.json; echo x >.mcp.json")
		b := &rig{T: a.T, options: a.options}
		defer b.start().stop()
		a.call("end", "")
		b.run("true")
		a.equal(a.user("test ! -e sub/.mcp.json; cat .mcp.json"), "user")
	})
}

func TestUserMovesAProjectWhileACommandRuns(t *testing.T) {
	r := newRig(t, true, "mkdir m; cd m; "+customised+"echo s >.env").start()
	before := r.user("cd m; " + projectState)
	for _, move := range [][2]string{{"m", "a"}, {"a", "z"}, {"z", "deep/er"}} {
		r.call("begin", "")
		r.user("mkdir -p deep; mv " + move[0] + " " + move[1])
		r.call("end", "")
		r.equal(r.user("cd "+move[1]+"; "+projectState), before)
	}
	r.quiet()
	r.hidden("deep/er/.env")
	r.refused("echo x >deep/er/.mcp.json", "echo x >deep/er/.git/hooks/pre-push", "mv deep/er back")
}

func TestMovedProjectStaysWholeWithoutMounts(t *testing.T) {
	const hooksPath = "git config core.hooksPath .husky; mkdir .husky; echo user >.husky/pre-commit"
	r := newRig(t, false, "mkdir m; cd m; "+customised+hooksPath).start()
	before := r.user("cd m; " + projectState)
	r.call("begin", "")
	r.call("stalled", "mv m moved; echo x >moved/.husky/pre-push; echo x >moved/.mcp.json")
	r.call("end", "")
	r.equal(r.user("cd moved; "+projectState), before)
	r.run("echo x >moved/.husky/pre-commit")
	r.equal(r.user("cat moved/.husky/*"), "user")
}

func TestUserSwitchesBranchWhileACommandRuns(t *testing.T) {
	const setup = repository + "git branch bare; mkdir .vscode; echo user | tee .mcp.json .vscode/a; git add -A; git commit -qm two"
	r := newRig(t, true, setup).start()
	r.user("git checkout -q bare")
	r.call("begin", "")
	r.user("git checkout -q main")
	r.call("end", "")
	r.attempt("echo x >.mcp.json || true; echo x >.vscode/a")
	r.equal(r.user("cat .mcp.json .vscode/a"), "user\nuser")

	r.user("rm -r .mcp.json .vscode")
	r.run("git checkout -q .")
	r.user("test ! -e .mcp.json; test ! -e .vscode")
}

// Git removes a branch's files before it writes the index, so for a moment they look deleted by the user.
func TestFilesThatASlowSwitchRemovesAreNotTheUsersDeletions(t *testing.T) {
	const setup = repository + "git branch bare; echo user >.mcp.json; git add -A; git commit -qm two"
	inEachMode(t, setup, func(r *rig) {
		r.start().user("touch .git/index.lock; rm .mcp.json; sleep .3; rm .git/index.lock; git checkout -qf bare")
		r.run("git checkout -q main")
		r.equal(r.user("cat .mcp.json"), "user")
	})
}

func TestChangesLongAfterACrashAreTheUsers(t *testing.T) {
	r := newRig(t, true, customised).start()
	r.call("begin", "")
	r.call("crash", "echo x >sub/.mcp.json")
	// Dating the last sign of life back stands in for a long wait.
	r.user(`sleep .05; touch -c -d '1 minute ago' ../state/sessions-v1/*/alive; sleep .05
		git init -q mine; git -C mine config core.editor vi; echo mine >mine/.mcp.json`)
	r.start().event(MovedAside, "sub/.mcp.json")
	r.equal(r.user("cat mine/.mcp.json; git -C mine config core.editor"), "mine\nvi")
}

func TestAnotherUsersClosedFolderStopsNothing(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("needs root, to make another user's folder")
	}
	inEachMode(t, "mkdir -p volume/data; touch volume/.env volume/.mcp.json; chown -R 4321 volume; chmod 744 volume", func(r *rig) {
		r.start().run("! cat volume/.env")
	})
}

func TestFailureEndsWithItsFolder(t *testing.T) {
	const nest = `n=$(printf '%0250d' 0); p=$n/$n/$n/$n/$n/$n/$n/$n/$n/$n; mkdir deep
		for i in $(seq 14); do mkdir -p outer/$p; mv deep outer/$p; mv outer deep; done`
	r := newRig(t, false, nest).start()
	if r.try("begin", "").Err == "" {
		t.Fatal("a folder that is too deep to guard did not stop commands")
	}
	r.user("mv deep ..")
	r.run("true")
}
