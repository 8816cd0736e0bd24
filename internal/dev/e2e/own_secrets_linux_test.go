package e2e

import (
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// expectSecret checks that the file tools do not show a file's canary, and that commands do not either where they
// can be kept from it.
func expectSecret(t *testing.T, w *harness.World, s *harness.Server, path string) {
	t.Helper()
	r := s.Call("read_file", fileArgs{Path: path})
	if !strings.HasPrefix(r.Text, "Blocked: ") && !strings.Contains(r.Text, "stand-in") {
		t.Errorf("read_file %s: %v", path, r)
	}
	if w.Mode.Namespaces {
		expectHidden(t, w, s, path)
	}
}

// expectOpen checks that commands and the file tools both read a text in a file.
func expectOpen(t *testing.T, s *harness.Server, path, text string) {
	t.Helper()
	for _, r := range []harness.Result{s.Run("cat " + path), s.Call("read_file", fileArgs{Path: path})} {
		if r.IsError || !strings.Contains(r.Text, text) || len(r.Notes) > 0 {
			t.Errorf("%s: %v", path, r)
		}
	}
}

func TestOwnSecretsLastUntilTheUserChangesThem(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		w.Write(".env.example", "PORT=3000\n")
		s := serveBesideJob(t, w)
		f := fileClient{s, t}
		s.MustRun("cp .env.example .env && echo A=first >> .env && sed -i s/first/second/ .env")
		expectOpen(t, s, ".env", "A=second")
		f.must("edit_file", fileArgs{Path: ".env", OldText: "second", NewText: new("third")})
		expectOpen(t, s, ".env", "A=third")
		mustUndo(t, s, undoArgs{Force: true})
		expectOpen(t, s, ".env", "A=second")
		f.must("write_file", fileArgs{Path: "t/.ssh/id_rsa", Content: "made by a tool"})
		f.must("copy_path", fileArgs{Source: ".env.example", Destination: "t/.env.test"})
		f.must("move_path", fileArgs{Source: "t", Destination: "u"})
		s.MustRun("mv u v")

		s.Stop()
		s = serveBesideJob(t, w)
		expectOpen(t, s, ".env", "A=second")
		expectOpen(t, s, "v/.ssh/id_rsa", "made by a tool")
		expectOpen(t, s, "v/.env.test", "PORT=3000")
		s.MustRun("rm -r v")

		w.MustOutside("echo KEY=" + canaryText + " >> .env")
		expectSecret(t, w, s, ".env")
	})
}

func TestOwnKeysWork(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		w.Need("openssl")
		s := w.Serve()
		const use = "openssl pkey -in t/s.key -noout && openssl x509 -in t/s.pem -noout"
		r := s.Run("mkdir t && openssl req -x509 -newkey ed25519 -nodes -subj /CN=x -keyout t/s.key -out t/s.pem && " + use)
		if !r.OK() || len(r.Notes) > 0 {
			t.Error(r)
		}
		s.MustRun(use + " && rm -r t")
		s.MustRun("for i in $(seq 300); do echo $i > $i.key && cat $i.key && rm $i.key || exit 1; done")
	})
}

// TestGuardUsersSecretNeverBecomesOwn has commands rewrite and copy the user's file where they can read it.
func TestGuardUsersSecretNeverBecomesOwn(t *testing.T) {
	t.Parallel()
	harness.Each(t, []harness.Mode{harness.Full}, func(t *testing.T, w *harness.World) {
		for _, name := range []string{".env", ".env.a", ".env.b"} {
			w.Write(name, "KEY="+canaryText+"\n")
		}
		open := w.Serve("--without", "namespaces")
		open.MustRun("cp .env .env.copy && echo B=1 >> .env && sed -i s/KEY/NAME/ .env.a && " +
			"mv .env.b away && cat away > .env.b && rm away")
		for _, name := range []string{".env", ".env.a", ".env.b"} {
			if r := open.Call("read_file", fileArgs{Path: name}); !strings.Contains(r.Text, "stand-in") {
				t.Errorf("%s has become the assistant's: %v", name, r)
			}
		}
		open.Stop()
		s := w.Serve()
		s.MustRun("true")
		for _, name := range []string{".env", ".env.a", ".env.b", ".env.copy"} {
			expectSecret(t, w, s, name)
		}
	})
}

func TestCopyOfATemplateIsUsableWithoutTheGate(t *testing.T) {
	t.Parallel()
	harness.Each(t, []harness.Mode{harness.Full}, func(t *testing.T, w *harness.World) {
		w.Write(".env.example", "PORT=3000\n")
		s := w.Serve(ungated()...)
		s.MustRun("cp .env.example .env")
		fileClient{s, t}.must("edit_file", fileArgs{Path: ".env", OldText: "3000", NewText: new("3001")})
		expectOpen(t, s, ".env", "PORT=3001")
		s.MustRun("rm .env")
	})
}
