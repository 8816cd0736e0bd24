package gate

import (
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// editOfTheUser is old enough for git to trust the file's stat data.
const editOfTheUser = "echo mine > .mcp.json; touch -d '1 minute ago' .mcp.json"

func TestStashOfAProtectedFileNeedsNoAnswer(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, world *harness.World) {
		p := newProject(t, world, editOfTheUser+"; mkdir .idea; echo mine > .idea/workspace.xml")
		for command, isStash := range map[string]bool{
			"git stash -q": true, "git stash -qu": true,
			"git reset --hard": false, "git stash -q; echo more >> .mcp.json": false,
		} {
			if r := p.server.Run(command); r.Noted("needs no answer") != isStash {
				t.Errorf("%s: %v", command, r)
			}
			p.server.Run("git stash pop -q; git stash clear")
			p.expect("cat .mcp.json .idea/workspace.xml; git status --porcelain .mcp.json", "mine mine M .mcp.json")
		}
	})
}

// TestEditIsSeenOnceItsStashIsGone checks that the user's git does not overwrite an edit that it has nowhere else.
func TestEditIsSeenOnceItsStashIsGone(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, world *harness.World) {
		for name, removeStash := range map[string]func(project){
			"drop":          func(p project) { p.run("git stash drop -q") },
			"drop at once":  func(p project) { p.run("git stash pop -q; git stash -q; git stash drop -q", ".mcp.json") },
			"undo":          func(p project) { p.server.Call("undo", struct{}{}) },
			"termjail undo": func(p project) { p.CLI("undo") },
			"the user's drop": func(p project) {
				p.MustOutside("git stash drop -q")
				isGone := func() bool { return !strings.Contains(p.answer(), ".mcp.json") }
				harness.Eventually(p.t, "the change is gone", isGone)
			},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				p := newProject(t, world, editOfTheUser)
				p.run("git stash -q", ".mcp.json")
				p.expect("git status --porcelain", "") // the control
				removeStash(p)
				p.expect("git stash list; git status --porcelain; git merge -q mate >/dev/null 2>&1 || cat .mcp.json",
					"M .mcp.json mine")
			})
		}
	})
}

func TestApprovingAStashThatIsGoneKeepsTheEdit(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, world *harness.World) {
		for script, want := range map[string]string{"git stash pop -q": "mine", "true": "one"} {
			p := newProject(t, world, editOfTheUser)
			id := p.run("git stash -q", ".mcp.json")
			p.server.Stop()
			p.MustOutside(script)
			p.answer(id)
			p.expect("cat .mcp.json", want)
		}
	})
}

func TestStashOfAnUntrackedProtectedFile(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, world *harness.World) {
		p := newProject(t, world, "mkdir .idea; echo mine | tee .idea/workspace.xml a new")
		if r := p.server.Run("git stash -qu; git stash pop -q"); !r.Noted("everything else is back") {
			t.Error(r)
		}
		p.expect("cat .idea/workspace.xml a new", "mine mine mine")
	})
}
