package guard

import (
	"strings"
	"testing"
)

func TestSecretsAreHidden(t *testing.T) {
	r := newRig(t, true, `mkdir -p a/b .ssh .aws v/.env ../ro
		for f in .env a/b/Server.PEM .ssh/id .aws/credentials .env.example v/.env/python ../ro/x.key ../one.key; do echo canary >$f; done
		ln .env twin; ln -s .env link`)
	r.ReadOnly = []string{"ro", "one.key"}
	r.start().hidden(".env", "a/b/Server.PEM", ".ssh/id", ".aws/credentials", "twin", "link", "../ro/x.key", "../one.key")
	r.refused("echo x >.env", "rm -f .env", "mv .env x", "ln .env x", "chmod 644 .env", "touch .ssh/new", "echo x >y; mv -f y .env")
	r.equal(r.run("cat .env.example v/.env/python"), "canary\ncanary")
	r.equal(r.user("cat .env"), "canary")
	r.quiet()
}

func TestReplacedSecretIsHiddenAgain(t *testing.T) {
	r := newRig(t, true, "echo one >.env").start()
	r.user("echo two >new; mv new .env; mkdir d; echo three >d/k.key")
	r.hidden(".env", "d/k.key")
	r.quiet()

	r.call("begin", "")
	r.user("echo four >new; mv new .env")
	r.eventually("grep -q stand-in .env")
	r.call("exec", "echo five >made.pem")
	r.eventually("! cat made.pem")
	r.call("end", "")
	r.event(Hidden, "made.pem")
}

func TestNoCommandFreesASecret(t *testing.T) {
	for script, name := range map[string]string{
		"mv sub node_modules":    "node_modules/.aws/credentials",
		"mv sub .git/objects/zz": ".git/objects/zz/.aws/credentials",
		"touch sub/CACHEDIR.TAG": "sub/.aws/credentials",
		"mv sub .env.example":    ".env.example/.aws/credentials",
		"mv sub/.aws sub/other":  "sub/other/credentials",
		"chmod 000 sub":          "sub/.aws/credentials",
		"git update-index --add --cacheinfo 100644,$(echo guess | git hash-object -w --stdin),sub/.aws/credentials": "sub/.aws/credentials",
	} {
		t.Run(script[:min(len(script), 22)], func(t *testing.T) {
			r := newRig(t, true, "git init -q; mkdir -p sub/.aws; echo canary >sub/.aws/credentials").start()
			r.run(script)
			r.refused("grep canary " + name)
			r.start().attempt("chmod 755 sub")
			r.user("grep canary " + name)
			r.refused("grep canary " + name)
			r.start().refused("grep canary " + name)
		})
	}
}

func TestSecretBeyondPathMax(t *testing.T) {
	r := newRig(t, true, "mkdir sub; echo canary >sub/.env").start()
	const name = "n=$(printf %0200d 0); "
	r.run(name + "for i in $(seq 30); do mkdir up; mv sub up/$n; mv up sub; done")
	r.start().run(name + "for i in $(seq 30); do mv sub up; mv up/$n sub; rmdir up; done; grep -q stand-in sub/.env")
}

func TestUserFreesASecret(t *testing.T) {
	r := newRig(t, true, "echo a >a.key; echo b >b.key").start()
	r.hidden("a.key", "b.key")
	r.user("mv b.key b.txt")
	r.Reveal = []string{"a.key"}
	r.equal(r.start().run("cat a.key b.txt"), "a\nb")
}

func TestCommittedAndInstalledFilesAreReadable(t *testing.T) {
	r := newRig(t, true, `git init -q; mkdir -p node_modules/p/.vscode venv/lib vendor
		printf 'a\r\n' >crlf.pem; echo b >test.key; echo v >vendor/v.go; git -c core.autocrlf=input add -A 2>&1; git commit -qm one
		echo c >node_modules/p/ca.pem; touch venv/pyvenv.cfg; echo d >venv/lib/ca.pem; echo e >vendor/.env`).start()
	r.run("cat crlf.pem test.key node_modules/p/ca.pem venv/lib/ca.pem; echo {} >node_modules/p/.vscode/x; git branch fix.key; git log fix.key")
	r.run("mkdir -p v2/lib; touch v2/pyvenv.cfg; echo f >v2/lib/ca.pem")
	r.run("cat v2/lib/ca.pem; rm -rf v2 venv node_modules")
	r.hidden("vendor/.env")
	r.quiet()

	r.user("echo secret >test.key")
	r.equal(r.run("cat test.key"), "b")
	r.user("git add test.key")
	r.equal(r.run("cat test.key"), "secret")
}

func TestCommittedSecretIsHiddenWhileOnlyInTheCloud(t *testing.T) {
	c := newMaskedWorkspace(t, map[string]string{".env": "s"})
	if out, code := shell(c.dir, "git init -q && git add -f .env"); code != 0 {
		t.Fatal(out)
	}
	o, err := Observe(c.config)
	c.must(err)
	defer o.Close()
	_, err = o.Refresh()
	c.must(err)
	name := c.path(".env")
	info, err := o.enforcer.files.lstat(name)
	c.must(err)
	for offline, want := range map[bool]exception{true: noException, false: isCommitted} {
		info.Offline = offline
		if got := o.enforcer.exceptionFor(o.enforcer.parentAt(name), name, ".env", info); got != want {
			t.Errorf("offline is %v: got %v, want %v", offline, got, want)
		}
	}
}

func TestCheckoutOfCommittedKeys(t *testing.T) {
	r := newRig(t, true, `git init -q ../origin; cd ../origin; mkdir .ssh; echo h >.ssh/config
		for i in $(seq 100); do echo $i >$i.pem; done; git add -A; git commit -qm one
		git checkout -qb other; echo new >1.pem; git commit -qam two`).start()
	r.equal(r.run("git clone -q ../origin c; cd c; cat 1.pem .ssh/config; git checkout -q main; cat 1.pem; git status -s"), "new\nh\n1")
	r.run("cat c/*.pem; rm -rf c")
	r.quiet()
}

func TestGitPassesOverHiddenFiles(t *testing.T) {
	r := newRig(t, true, `mkdir -p a/.ssh 'b c'; echo s | tee .env a/.ssh/id 'b c/[x].key'; touch a/f 'b c/g'`).start()
	r.equal(r.run("cd 'b c'; git init -q; git add -A; git status -s; rm -rf .git"), "A  g")
	r.equal(r.run("git init -q; git add -A; git commit -qm one; echo x >a/f; touch new; git stash -qu; git status -s; git ls-files"), "a/f\nb c/g")
	if status := r.user("git status -s"); !strings.Contains(status, "?? .env") {
		t.Errorf("outside, git says %q", status)
	}
}

func TestSecretNamedLinks(t *testing.T) {
	r := newRig(t, true, `mkdir a; echo s >dev.txt; ln -s dev.txt .env; echo t >.env.example; ln -s ../.env.example a/.env; echo m >main.go`).start()
	r.hidden(".env", "dev.txt")
	r.run("ln -s main.go x.key; rm .env")
	r.equal(r.run("cat a/.env main.go; rm x.key"), "t\nm")
	r.start().hidden("dev.txt")
}
