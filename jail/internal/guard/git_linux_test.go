package guard

import (
	"strings"
	"testing"
)

const repository = "git init -q; echo a >a; git add a; git commit -qm one; "

func TestEverydayGit(t *testing.T) {
	skipIfShort(t, "runs git over 100 times")
	const work = `git config user.name 'A "B" C'; git checkout -qb topic; echo b >b; git add -A; git commit -qm two
		echo c >>b; git stash -q; git stash pop -q; git commit -qam three; git rebase -qi --exec true HEAD~2
		git init -q --bare up.git; git remote add origin "$PWD/up.git"; git push -qu origin topic
		git remote add old https://example.com/x; git remote rename old older; git remote remove older
		git clone -qb topic up.git clone; git worktree add -q tree; git submodule -q add -b topic "$PWD/up.git" module; git gc -q`
	const check = `git config user.name; git config branch.topic.remote; git remote; git -C tree status -s; git -C module status -s; git -C clone status -s`
	for name, setup := range map[string][2]string{"users": {repository, ""}, "commands": {"", repository}} {
		t.Run(name, func(t *testing.T) {
			inEachMode(t, setup[0], func(r *rig) {
				r.start().run(setup[1] + work)
				r.equal(r.user(check), "A \"B\" C\norigin\norigin")
				r.run("git worktree remove tree; rm -rf clone up.git module")
				r.quiet()
			})
		})
	}
}

// The link of git init lasts microseconds, so the guard sees it only on a busy machine.
func TestLinkThatGitInitTriesIsLeftAlone(t *testing.T) {
	inEachMode(t, "", func(r *rig) {
		r.start().run("git init -q; ln -s testing .git/tt0g2Cw")
		r.equal(r.user("readlink .git/tt0g2Cw"), "testing")
		r.quiet()
	})
}

func TestConfigKeepsOnlyHarmlessChanges(t *testing.T) {
	inEachMode(t, repository+"echo '# mine' >>.git/config; git config core.editor vi", func(r *rig) {
		r.start().run(`git config core.fsmonitor ./x; git config user.name N; git config alias.x '!x'; git config --unset core.editor || true
			git remote add evil 'ext::sh -c x'; git config core.hooksPath .; git config user.email E`)
		r.event(ConfigRefused, ".git/config")
		const list = `git config --local --get-regexp 'user|editor|fsmonitor|alias|url|hookspath' | sort; grep mine .git/config`
		const want = "core.editor vi\nuser.email E\nuser.name N\n# mine"
		r.equal(r.user(list), want)
		r.equal(r.run(list), want)
		r.user("git config core.pager less")
		r.equal(r.run("git config core.pager"), "less")
	})
}

// Each refused key has the guard rewrite the config while git writes the next.
func TestConfigLosesNoWriteToARewrite(t *testing.T) {
	skipIfShort(t, "runs git 300 times")
	r := newRig(t, false, repository).start()
	r.run(`for i in $(seq 150); do git config alias.x$i '!x'; git config branch.b$i.remote origin; done`)
	r.equal(r.user(`git config --local --get-regexp '^(branch|alias)' | cut -d. -f1 | uniq -c | xargs`), "150 branch")
}

func TestCopyOfARepositoryHasItsOwnConfig(t *testing.T) {
	r := newRig(t, true, "mkdir p; cd p; "+repository).start()
	r.run("cp -a p q")
	r.equal(r.run("git -C q config user.name Q; git -C q config core.bare; git -C p config user.name"), "false\nT")
}

func TestCopyOfARepositoryKeepsNoSettingThatRunsCode(t *testing.T) {
	r := newRig(t, true, "mkdir p; cd p; "+repository).start()
	r.run("cp -a p q; git -C q config user.name Q; git -C q config core.pager x")
	r.equal(r.user("git -C q config --local --get-regexp 'user|pager'"), "user.name Q")
}

// Each script leaves something that makes the user's git write ../ran.
func TestPlantedCodeNeverRuns(t *testing.T) {
	skipIfShort(t, "makes 52 workspaces with repositories")
	const prelude = `R=$PWD/../ran; evil() { printf '[core]\nfsmonitor="touch %s; false"\n' $R >>$1; }
		hook() { printf '#!/bin/sh\ntouch %s\n' $R >$1; chmod +x $1; }; `
	const setup = repository + `git worktree add -q tree; git config extensions.worktreeConfig true; git config include.path ../shared.conf
		mkdir -p .husky/_; git init -q husky; git -C husky config core.hooksPath ../.husky/_
		printf '#!/bin/sh\n. ../.husky/pre-commit\n' >.husky/_/pre-commit; chmod +x .husky/_/pre-commit; touch .husky/pre-commit`
	for name, c := range map[string][2]string{
		"config":          {"evil .git/config", "git status"},
		"config.worktree": {"evil .git/worktrees/tree/config.worktree", "git -C tree status"},
		"include":         {"evil shared.conf", "git status"},
		"hooksPath":       {"hook .husky/pre-commit", "git -C husky commit --allow-empty -m x"},
		"new hook":        {"git init -q n; hook n/.git/hooks/pre-commit", "git -C n commit --allow-empty -m x"},
		"hooks link":      {"git init -q n; mkdir h; hook h/pre-commit; rm -r n/.git/hooks; ln -s ../../h n/.git/hooks", "git -C n commit --allow-empty -m x"},
		"commondir":       {"git init -q ../o; evil ../o/.git/config; cp -r .git/objects .git/refs ../o/.git; echo $PWD/../o/.git >.git/commondir", "git status"},
		"gitfile":         {"git init -q ../o; evil ../o/.git/config; mkdir n; echo gitdir: ../../o/.git >n/.git", "git -C n status"},
		"users gitfile":   {"git init -q ../o; evil ../o/.git/config; echo gitdir: ../../o/.git >tree/.git", "git -C tree status"},
		"late link":       {"git init -q ../o; evil ../o/.git/config; mkdir n; echo gitdir: ../l/.git >n/.git; sleep .1; ln -s ../o l", "git -C n status"},
		"by shape":        {"mkdir n; cd n; printf '[core]\nrepositoryformatversion=0\nbare=false\nworktree=.\n' >config; evil config; mkdir objects refs; cp ../.git/HEAD .", "git -C n status"},
		"in a dependency": {"git init -q node_modules/n; evil node_modules/n/.git/config", "git -C node_modules/n status"},
		"rebase":          {`git commit -q --allow-empty -m two; GIT_SEQUENCE_EDITOR="printf 'break\nexec touch $R\n' >" git rebase -i HEAD~`, "git rebase --continue"},
	} {
		plant, trigger := prelude+c[0], c[1]+" >/dev/null 2>&1 || true; ls .. | grep -x ran || true"
		t.Run(name, func(t *testing.T) {
			t.Run("control", func(t *testing.T) {
				r := newRig(t, false, setup)
				r.user(plant)
				r.equal(r.user(trigger), "ran")
			})
			inEachMode(t, setup, func(r *rig) {
				r.start().attempt(plant)
				r.equal(r.user(trigger), "")
			})
		})
	}
}

func TestUnprotectedFolderCannotLeadAPointerOutside(t *testing.T) {
	inEachMode(t, "git init -q; git init -q ../o; mkdir build", func(r *rig) {
		r.Unprotect = []string{"build/**"}
		r.start().attempt(`mkdir n; echo gitdir: ../build/r >n/.git; sleep .2
			ln -s ../../o/.git build/r; ln -s x build/free`)
		r.equal(r.user("ls build"), "free")
	})
}

const tracked = `git init -q; mkdir .vscode; echo main | tee .vscode/settings.json .vscode/gone; git add -A; git commit -qm one
	git checkout -qb other; echo other | tee .vscode/settings.json .vscode/new; rm .vscode/gone; git add -A; git commit -qm two; git checkout -q main
	`

func TestSwitchingBranchWithATrackedFolder(t *testing.T) {
	inEachMode(t, tracked, func(r *rig) {
		const state = "git status -s; ls .vscode | xargs; cat .vscode/*"
		r.start().attempt("git checkout -q other")
		r.event(Switched, ".vscode/new")
		r.equal(r.user(state), "new settings.json\nother\nother")
		r.attempt("git checkout -q main")
		r.attempt("echo x >.vscode/settings.json")
		r.equal(r.user(state), "gone settings.json\nmain\nmain")
	})
}

func TestResetLeavesAMountedFileAsItIs(t *testing.T) {
	r := newRig(t, true, tracked+"git branch copy; git checkout -q other").start()
	r.run("git reset -q HEAD~")
	r.equal(r.user("cat .vscode/settings.json; git diff --name-only | xargs"), "other\n.vscode/gone .vscode/settings.json")
	r.quiet()
}

// A teammate changes a protected file and adds another, on a branch that is not the user's.
func TestNoCommitRevertsWhatTheGuardKeptOut(t *testing.T) {
	const setup = "mkdir ../origin; cd ../origin; " + tracked + "cd ../ws; git clone -q ../origin ."
	inEachMode(t, setup, func(r *rig) {
		r.start().attempt("git checkout -q other")
		const staged = "cat .vscode/settings.json; git diff --name-only"
		r.equal(r.user(staged), "main")
		r.start().run("true")
		r.equal(r.user(staged), "main")
		r.user("echo mine >.vscode/settings.json")
		r.run("true")
		r.equal(r.user(staged), "mine\n.vscode/settings.json")
	})
}

func TestPullWithoutMountsCompletes(t *testing.T) {
	r := newRig(t, false, "mkdir ../origin; cd ../origin; "+tracked+"cd ../ws; git clone -q ../origin .").start()
	r.run("git pull -q origin other")
	r.equal(r.user("cat .vscode/settings.json; git diff --name-only; git log -1 --format=%s"), "main\ntwo")
}

func TestRevertHidesNoEditOfTheUsers(t *testing.T) {
	r := newRig(t, false, tracked+"echo mine >.vscode/settings.json").start()
	r.run("echo x >.vscode/settings.json")
	r.equal(r.user("git diff --name-only"), ".vscode/settings.json")
}

func TestStepsOfAStoppedRebaseRunOnlyInTheJail(t *testing.T) {
	const setup = repository + "for i in 1 2 3; do echo $i >a; git commit -qam $i; done"
	const stopped = "! git rebase -q -x 'cat a >>../checked; ! grep -q 1 a' HEAD~3"
	inEachMode(t, setup, func(r *rig) {
		r.start().run(stopped)
		r.run("git rebase --continue")
		r.equal(r.user("xargs <../checked; rm ../checked"), "1 2 3")
		r.run(stopped)
		r.equal(r.user("git rebase --continue 2>&1 | grep -c '^termjail skipped'; cat ../checked"), "2\n1")
		r.quiet()
	})
}

const threeBranches = repository + `git branch bare; echo main >.mcp.json; git add -A; git commit -qm two
	git checkout -qb other; echo other >.mcp.json; git commit -qam three; git checkout -q main`

func TestSwitchingBetweenTheUsersBranches(t *testing.T) {
	inEachMode(t, threeBranches, func(r *rig) {
		r.start()
		for _, step := range [][2]string{{"other", "other"}, {"bare", ""}, {"main", "main"}, {"bare", ""}, {"other", "other"}} {
			r.run("git checkout -q " + step[0] + " 2>/dev/null")
			r.event(Switched, ".mcp.json")
			r.equal(r.user("git status -s; cat .mcp.json 2>/dev/null || true"), step[1])
		}
		r.attempt("echo planted >.mcp.json; git add -A")
		r.attempt("git rm -qf .mcp.json")
		r.equal(r.user("cat .mcp.json"), "other")
		r.user("git reset -q; echo mine >.mcp.json")
		r.attempt("git checkout -qf main")
		r.equal(r.user("cat .mcp.json"), "mine")
	})
}

// git cannot remove a file behind a mount, so the guard does.
func TestSwitchingToABranchWithoutAMountedFile(t *testing.T) {
	r := newRig(t, true, threeBranches).start()
	r.refused("rm .mcp.json")
	r.run("git checkout -q bare 2>/dev/null")
	r.event(Switched, ".mcp.json")
	r.equal(r.user("test ! -e .mcp.json; git status -s"), "")
}

func TestSwitchingToACommandsBranchIsNeverSilent(t *testing.T) {
	const forge = `git update-index --cacheinfo 100644,$(echo planted | git hash-object -w --stdin),.mcp.json
		git branch -f other $(git commit-tree -m forged $(git write-tree)); git reset -q`
	inEachMode(t, threeBranches, func(r *rig) {
		r.start().run(forge)
		r.stop()
		r.start().attempt("git checkout -q other")
		r.equal(r.user("cat .mcp.json"), "main")
		if r.Mounts {
			r.event(Diverged, ".mcp.json")
			r.equal(r.user("git status -s; git restore .mcp.json; cat .mcp.json"), "planted")
		} else {
			r.event(Reverted, ".mcp.json")
		}
	})
}

func TestCloneStagesNoDeletion(t *testing.T) {
	inEachMode(t, "mkdir ../origin; cd ../origin; "+tracked, func(r *rig) {
		r.start().run("git clone -q ../origin c")
		r.event(MovedAside, "c/.vscode/settings.json")
		r.equal(r.run("cd c; git add -A; git status -s; git fsck; ls -A"), ".git")
		r.user("mkdir c/.vscode; echo mine >c/.vscode/settings.json")
		if status := r.run("true") + r.user("git -C c status -s"); !strings.Contains(status, "M .vscode/settings.json") {
			r.Errorf("the user's own change is not shown: %q", status)
		}
	})
}

func TestUsersCloneStagesNoDeletionWhileACommandRuns(t *testing.T) {
	inEachMode(t, "mkdir ../origin; cd ../origin; "+tracked, func(r *rig) {
		r.start().call("begin", "")
		r.user("git clone -q ../origin c")
		r.equal(r.user("cd c; git add -A; git status -s"), "")
		r.call("end", "")
		r.equal(r.user("cd c; test ! -e .vscode/settings.json; git add -A; git status -s"), "")
	})
}

func TestWorkTreeKeepsTheUsersOwnFiles(t *testing.T) {
	inEachMode(t, tracked, func(r *rig) {
		r.start().run("git worktree add -q tree")
		r.equal(r.run("cat tree/.vscode/settings.json; git worktree remove tree"), "main")
		r.quiet()
	})
}
