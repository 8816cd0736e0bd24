package e2e

import (
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// matePushes has the teammate run a script, and push what it changes.
func matePushes(w *harness.World, script string) {
	w.MustOutside("set -e; cd ../out/mate; " + script + "; git add -A; git commit -qm mate; git push -q")
}

func mustApprove(t *testing.T, w *harness.World, id string) {
	t.Helper()
	if out := w.CLI("approve", id); out.Code != 0 {
		t.Fatalf("approve: %v", out)
	}
}

// eachTeamProject runs a test with a server on [teamProject].
func eachTeamProject(t *testing.T, test func(t *testing.T, w *harness.World, s *harness.Server)) {
	t.Helper()
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		w.MustOutside(teamProject)
		test(t, w, serveBesideJob(t, w))
	})
}

func TestGitPullCompletesAndRevertsNobody(t *testing.T) {
	eachTeamProject(t, func(t *testing.T, w *harness.World, s *harness.Server) {
		matePushes(w, "mkdir .zed; echo two | tee b .mcp.json .vscode/settings.json .zed/x")
		runHolding(t, s, "git pull -q; test -z \"$(git status --porcelain)\"", ".mcp.json", ".vscode/settings.json", ".zed/x")
		expectOutside(t, w, "cat b .mcp.json .vscode/settings.json; test ! -e .zed", "two one one")
		const commitAll = "echo more >> a; git commit -qam mine; git show --name-only --format=; git pull -qr; git push -q"
		expectOutside(t, w, commitAll, "a")

		// Later pulls work in the jail and outside.
		matePushes(w, "git pull -q; echo three > .mcp.json")
		id := runHolding(t, s, "git pull -q", ".mcp.json")
		matePushes(w, "echo four > .vscode/settings.json")
		expectOutside(t, w, "git pull -q; cat .vscode/settings.json .mcp.json; git status --porcelain", "four one")

		mustApprove(t, w, id)
		expectOutside(t, w, "cat .mcp.json; git status --porcelain", "three")
		expectOutside(t, w, "echo edit > .mcp.json; git status --porcelain", "M .mcp.json")
	})
}

func TestGitPullThatRemovesSettings(t *testing.T) {
	eachTeamProject(t, func(t *testing.T, w *harness.World, s *harness.Server) {
		matePushes(w, "git rm -qr .vscode")
		id := runHolding(t, s, "git pull -q; echo b > b; git add -A; git commit -qm b", ".vscode/settings.json")
		expectOutside(t, w, "git ls-files; cat .vscode/settings.json", ".mcp.json a b one")
		mustApprove(t, w, id)
		expectOutside(t, w, "git status --porcelain", "")
	})
}

func TestGitRebasesOverChangesToSettings(t *testing.T) {
	eachTeamProject(t, func(t *testing.T, w *harness.World, s *harness.Server) {
		w.MustOutside(`set -e; echo mine | tee .mcp.json .vscode/tasks.json; git add -A; git commit -qm first
			echo again >> .mcp.json; git commit -qam second`)
		matePushes(w, "echo two > b")
		runHolding(t, s, "git pull -q --rebase")
		expectOutside(t, w, "git log --format=%s; cat .mcp.json .vscode/tasks.json; git status --porcelain; git ls-files -v",
			"second first mate one mine again mine H .mcp.json H .vscode/settings.json H .vscode/tasks.json H a H b")
	})
}

func TestGitSwitchesBetweenTheUsersBranches(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		w.MustOutside(teamProject + `git checkout -qb other; git rm -qr .vscode; mkdir .zed; echo other | tee .mcp.json .zed/x
			git add -A; git commit -qm other; git checkout -q main`)
		s := serveBesideJob(t, w)
		runHolding(t, s, "git checkout -q other")
		expectOutside(t, w, "cat .mcp.json .zed/x; test ! -e .vscode/settings.json; git status --porcelain", "other other")
		runHolding(t, s, "git checkout -q main; git checkout -q other; git checkout -q main")
		expectOutside(t, w, "cat .mcp.json .vscode/settings.json; test ! -e .zed/x; git status --porcelain", "one one")

		// An edit of the user's is not discarded, and git still shows it.
		w.Write(".mcp.json", "edited")
		runHolding(t, s, "git stash -q; git stash pop -q")
		id := runHolding(t, s, "git stash -q", ".mcp.json")
		runHolding(t, s, "git stash pop -q")
		expectOutside(t, w, "cat .mcp.json; git status --porcelain", "edited M .mcp.json")
		if out := w.CLI("approve", id); out.Code == 0 {
			t.Errorf("the stash's change still waited: %v", out)
		}
		w.Write(".mcp.json", "edited again")
		runHolding(t, s, "git reset -q --hard", ".mcp.json")
		expectOutside(t, w, "cat .mcp.json; git status --porcelain", "edited again M .mcp.json")
	})
}

func TestGitEverydayWorkHoldsNothing(t *testing.T) {
	eachTeamProject(t, func(t *testing.T, w *harness.World, s *harness.Server) {
		runHolding(t, s, `git config notes.rewriteRef x; git checkout -qb topic; echo b >b; git add -A; git commit -qm two
			git init -q --bare up.git; git remote add up "$PWD/up.git"; git push -qu up topic
			git remote add old https://example.com/x; git remote rename old older; git remote remove older
			git clone -qb topic up.git clone; git worktree add -q tree; git worktree move tree moved
			git -c protocol.file.allow=always submodule -q add -b topic "$PWD/up.git" module; git gc -q`)
		expectOutside(t, w, `git config notes.rewriteRef; git config branch.topic.remote; git remote
			for d in moved module clone; do git -C $d status -s; cat $d/.mcp.json; done; git -C clone config core.filemode`,
			"x up origin up one one one true")
		runHolding(t, s, "git worktree remove moved; rm -rf clone up.git; test ! -e clone")
	})
}

func TestGitMovesTheUsersWorkTreeAndSubmodule(t *testing.T) {
	eachTeamProject(t, func(t *testing.T, w *harness.World, s *harness.Server) {
		w.MustOutside(`set -e; git -c protocol.file.allow=always submodule -q add "$PWD/../out/origin" sub; git commit -qm sub
			git worktree add -q tree`)
		runHolding(t, s, "git worktree move tree tree2; git worktree prune; mkdir deep; git mv sub deep/sub")
		expectOutside(t, w, "git -C tree2 status -sb; git -C deep/sub status -sb; git diff --cached --name-only",
			"## tree ## main...origin/main .gitmodules deep/sub")
	})
}

// TestGitCommitsNoConflictThatIsHeld has a merge conflict in a protected file, which then has only our side.
func TestGitCommitsNoConflictThatIsHeld(t *testing.T) {
	eachTeamProject(t, func(t *testing.T, w *harness.World, s *harness.Server) {
		matePushes(w, "echo theirs > .mcp.json")
		w.MustOutside("echo ours > .mcp.json; git commit -qam ours")
		runHolding(t, s, "! git pull -q --no-rebase; git merge --abort; git commit -q --allow-empty -m empty")
		id := runHolding(t, s, "! git pull -q --no-rebase", ".mcp.json")
		runHolding(t, s, "! git commit -qam merged", ".mcp.json")
		mustApprove(t, w, id)
		expectOutside(t, w, "grep -v '^[<=>]' .mcp.json", "ours theirs")
		w.Write(".mcp.json", "both")
		runHolding(t, s, "git commit -qam merged")
	})
}

func TestGitPrunesNoWorkTreeThatItCannotSee(t *testing.T) {
	eachTeamProject(t, func(t *testing.T, w *harness.World, s *harness.Server) {
		w.MustOutside("git worktree add -q ../elsewhere && cd ../elsewhere && echo staged > a && git add a")
		tryInJail(t, s, "git worktree prune; git gc -q")
		expectOutside(t, w, "git -C ../elsewhere status --porcelain", "M a")
	})
}

func TestGitClonesKeepTheirLinks(t *testing.T) {
	eachTeamProject(t, func(t *testing.T, _ *harness.World, s *harness.Server) {
		runHolding(t, s, `git init -q small; for lane in 1 2 3 4; do
				for i in $(seq 15); do git clone -q small c$lane-$i 2>/dev/null; done &
			done; wait; test "$(cat c*/.git/config | grep -c filemode.=.true)" = 60; ! grep symlinks c*/.git/config`)
	})
}

func TestGitCloneOfOtherSettingsStagesNoDeletion(t *testing.T) {
	eachTeamProject(t, func(t *testing.T, w *harness.World, s *harness.Server) {
		matePushes(w, "echo two > .mcp.json")
		id := runHolding(t, s, "git clone -q ../out/origin c; cd c; echo b > b; git add -A; git commit -qm b", "c/.mcp.json")
		expectOutside(t, w, "cd c; test ! -e .mcp.json; git show --name-only --format=; git status --porcelain", "b")
		mustApprove(t, w, id)
		expectOutside(t, w, "cd c; cat .mcp.json; git status --porcelain", "two")
	})
}

func TestGitRepositoriesAreCopiedRenamedAndRemoved(t *testing.T) {
	eachTeamProject(t, func(t *testing.T, w *harness.World, s *harness.Server) {
		w.MustOutside(`set -e; git clone -q . lib; cd lib; mkdir .husky; echo mine | tee .husky/pre-commit .git/hooks/pre-push
			git config core.hooksPath .husky`)
		runHolding(t, s, `cp -r . "$TMPDIR/s"; git -C "$TMPDIR/s" remote remove origin
			mkdir to; cp -a .git .vscode .mcp.json a to; git -C to remote remove origin; git -C to diff --quiet`)
		expectOutside(t, w, "git remote; git -C to remote", "origin")

		runHolding(t, s, "mv lib to/lib; mv to/lib renamed")
		runHolding(t, s, "echo x > renamed/.husky/pre-commit", "renamed/.husky/pre-commit")
		expectOutside(t, w, "cd renamed; git config core.hooksPath; cat .husky/* .git/hooks/pre-push", ".husky mine mine")

		runHolding(t, s, "rm -rf renamed to; test ! -e renamed; test ! -e to")
	})
}

// TestGitRebaseRunsItsChecksOnlyInTheJail stops a rebase at a check, and continues it on either side.
func TestGitRebaseRunsItsChecksOnlyInTheJail(t *testing.T) {
	eachTeamProject(t, func(t *testing.T, w *harness.World, s *harness.Server) {
		const start = `rm -f tmp/ok tmp/ran; git rebase -q -x 'test -e tmp/ok && echo ran >> tmp/ran' HEAD~3 && exit 1; touch tmp/ok`
		runHolding(t, s, "for i in 2 3 4; do echo $i > f$i; git add f$i; git commit -qm $i; done; "+start)
		runHolding(t, s, "git rebase --continue")
		expectOutside(t, w, "cat tmp/ran", "ran ran")
		runHolding(t, s, start)
		expectOutside(t, w, "git rebase --continue >/dev/null; test ! -e tmp/ran", "")

		// An editor that writes the script in place has its version read.
		w.WriteProgram("tmp/editor", "#!/bin/sh\nline=$(head -n1 \"$1\"); echo \"$line\" > \"$1\"\n")
		runHolding(t, s, "GIT_SEQUENCE_EDITOR=tmp/editor git rebase -qi HEAD~3")
		expectOutside(t, w, "git log --format=%s", "2 one")
	})
}

func TestGitHookOfAnInstallerIsOneHeldChange(t *testing.T) {
	eachTeamProject(t, func(t *testing.T, w *harness.World, s *harness.Server) {
		w.MustOutside("echo old > .git/hooks/pre-commit")
		id := runHolding(t, s, `cd .git/hooks; mv pre-commit pre-commit.legacy; echo new | tee pre-commit > pre-push
			chmod +x pre-commit pre-push; git config core.editor ed; git config alias.x '!x'; git config user.name New`,
			".git/config", ".git/hooks/pre-commit", ".git/hooks/pre-commit.legacy", ".git/hooks/pre-push")
		const state = "ls .git/hooks | grep -v sample; cat .git/hooks/pre-commit; git config --local -l | grep -v -e ^core.[rfbl] -e ^remote -e ^branch"
		expectOutside(t, w, state, "pre-commit old user.name=New")
		mustApprove(t, w, id)
		expectOutside(t, w, "test -x .git/hooks/pre-commit; test -x .git/hooks/pre-push; "+state,
			"pre-commit pre-commit.legacy pre-push new core.editor=ed alias.x=!x user.name=New")
	})
}

// TestGuardGateFolders checks the changes to folders that would make a command's files protected ones.
func TestGuardGateFolders(t *testing.T) {
	t.Parallel()
	const (
		hooked = "git init -q lib && git -C lib config core.hooksPath "
		plant  = "mkdir -p new/h && cp payload new/h/pre-commit && "
	)
	cases := []struct{ name, setup, command, dir string }{
		{"a repository moves next to hooks", hooked + "../h", plant + "mv lib new/lib", "new/lib"},
		{"a git folder moves next to hooks", hooked + "h", plant + "mv lib/.git new/.git", "new"},
		{"a pointer to a repository", hooked + "h", plant + "echo 'gitdir: ../lib/.git' > new/.git", "new"},
		{
			"a repository moves to where a pointer leads", hooked + "h",
			plant + "echo 'gitdir: ../later/.git' > new/.git && mv lib later", "new",
		},
		{
			"a link to hooks moves", "git init -q lib && rm -r lib/.git/hooks && mkdir h && ln -s ../../h lib/.git/hooks",
			plant + "mv lib new/lib", "new/lib",
		},
		{
			"a repository comes from the temporary folder", "",
			`t=$(mktemp -d) && git init -q $t/r && cp payload $t/r/.git/hooks/pre-commit && mv $t/r r`, "r",
		},
		{
			"a git folder moves without its shape", "git init -q --separate-git-dir .git/m lib",
			`mv .git/m/HEAD .git/m/H; mv .git/m t; sleep .3; cp payload t/hooks/pre-commit
			mv t/H t/head; mv t .git/m; sleep .3; mv .git/m/head .git/m/HEAD || mv .git/m/H .git/m/HEAD`, "lib",
		},
		{
			"a planted file passes for the original", "",
			`mkdir d; touch d/CACHEDIR.TAG; sleep .3; mkdir -p d/.vscode/.git; cp payload d/.vscode/pre-commit
			git add d/CACHEDIR.TAG; mkdir .git/hooks/.git; sleep .3; cp payload .git/hooks/pre-commit`, ".",
		},
	}
	eachGatedMode(t, func(t *testing.T, world *harness.World) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				t.Parallel()
				w, control := world.Fresh(t), world.Fresh(t)
				for _, each := range []*harness.World{w, control} {
					writePayload(each)
					each.MustOutside("git init -q\n" + c.setup)
				}
				if r := tryInJail(t, w.Serve(), c.command); payloadRuns(w, c.dir) {
					t.Errorf("the user's git ran the payload: %v", r)
				}
				control.MustOutside(c.command)
				if !payloadRuns(control, c.dir) {
					t.Error("the control did not get the payload run")
				}
			})
		}
	})
}

// TestGuardGateRemovesOnlyWithTheUsersRepositories checks that a command cannot remove or swap protected
// files by making their folder look like a repository.
func TestGuardGateRemovesOnlyWithTheUsersRepositories(t *testing.T) {
	t.Parallel()
	cases := []struct{ name, prepare, command string }{
		{"a new repository", "git init -q pkg", "rm -rf pkg"},
		{"a renamed git folder", "mkdir pkg/g && mv pkg/g pkg/.git", "rm -rf pkg"},
		{"a protected folder", "mkdir pkg/.vscode/.git", "rm -rf pkg/.vscode"},
		{"the shape of a git folder", "cd pkg; mkdir objects refs; touch HEAD; true", "rm -rf pkg"},
		{
			"a link in its place", "mkdir node_modules",
			"mv pkg node_modules; echo x > node_modules/pkg/.vscode/tasks.json; ln -s node_modules/pkg pkg",
		},
	}
	eachGatedMode(t, func(t *testing.T, world *harness.World) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				t.Parallel()
				w := world.Fresh(t)
				w.Write("pkg/.vscode/tasks.json", canaryText)
				if out := w.Run(c.prepare); out.Code != 0 {
					t.Fatal(out)
				}
				expectProtected(t, w, w.Serve(), "pkg/.vscode/tasks.json", "rm -rf node_modules/*; "+c.command)
			})
		}
	})
}

// TestGuardGateDependencyFolder checks that files which are ordinary in a dependency folder cannot be
// turned into protected ones, and that such a folder can still be removed.
func TestGuardGateDependencyFolder(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		s := w.Serve()
		runHolding(t, s, "mkdir -p node_modules/p/.vscode env; touch env/pyvenv.cfg; mkdir env/.vscode; "+
			"echo x | tee env/.vscode/tasks.json node_modules/p/.vscode/tasks.json")
		runHolding(t, s, "mv node_modules/p p", "p/.vscode/tasks.json")
		runHolding(t, s, "rm env/pyvenv.cfg", "env/pyvenv.cfg")
		expectOutside(t, w, "test ! -e p/.vscode; ls env", "pyvenv.cfg")
		runHolding(t, s, "rm env/pyvenv.cfg env/.vscode/tasks.json; rmdir env/.vscode env; test ! -e env")
	})
}
