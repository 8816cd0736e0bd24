package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// loadLive is like load, for a Config that can follow grants.
func (s scratch) loadLive(args ...string) *Config {
	s.t.Helper()
	c, err := Load(args)
	check(s.t, err)
	return c
}

func (s scratch) allow(c *Config, grants ...Grant) {
	s.t.Helper()
	checked, err := c.WithCurrentGrants().CheckGrants(grants...)
	check(s.t, err)
	for _, g := range checked {
		check(s.t, c.Allow(g))
	}
}

func TestAGrantDoesWhatItsFlagDoes(t *testing.T) {
	for _, g := range []Grant{
		{"allow-read", "~/a b"}, {"allow-write", "../home/a b"}, {"reveal", ".env"}, {"reveal", "~/../ws/[x].key"},
		{"use-secret", "*.env"}, {"unprotect", ".vscode/"}, {"unprotect", "-a=b\n"},
	} {
		t.Run(g.String(), func(t *testing.T) {
			s := newScratch(t)
			s.mkdir("home/a b")
			running, fromFlag := s.loadLive(), s.load("--"+g.Setting+"="+g.Value)
			plain := s.load()
			s.allow(running, g)
			equal(t, "at the next start", s.load().chosenPolicy(), fromFlag.chosenPolicy())
			granted := running.WithCurrentGrants()
			equal(t, "while running", granted.chosenPolicy(), fromFlag.chosenPolicy())
			equal(t, "used secrets", granted.UseSecret, fromFlag.UseSecret)
			equal(t, "asked again", granted.WithCurrentGrants() == granted, true)

			check(t, granted.Revoke(g))
			equal(t, "revoked", granted.WithCurrentGrants().chosenPolicy(), plain.chosenPolicy())
			equal(t, "revoked again", errors.Is(granted.Revoke(g), fs.ErrNotExist), true)
		})
	}
}

func TestAGrantIsRefusedAsItsFlagIs(t *testing.T) {
	s := newScratch(t)
	s.link("ws/out", "home")
	c := s.loadLive("--log-dir", s.mkdir("logs/audit"))
	for _, g := range []Grant{
		{"allow-read", "out"}, {"allow-write", s.path("own")}, {"allow-write", "../logs"},
		{"reveal", "!a"}, {"unprotect", "a/../b"}, {"publish", "0"}, {"allow-port", "x"}, {"allow-domain", "a/b c"},
	} {
		_, want := Load([]string{"--log-dir", s.path("logs/audit"), "--" + g.Setting, g.Value})
		if _, err := c.CheckGrants(g); err == nil || want == nil || err.Error() != want.Error() {
			t.Errorf("%s gives the error %v, and its flag %v", g, err, want)
		}
	}
	if _, err := c.CheckGrants(Grant{"allow-read", "missing"}); err == nil {
		t.Error("a missing path was granted")
	}
}

func TestGrantsThatAreRefusedAlthoughTheirFlagsLoad(t *testing.T) {
	s := newScratch(t)
	c := s.loadLive()
	s.allow(c, Grant{"allow-port", "5432"})
	for g, want := range map[Grant]string{
		{"allow-write", s.root}: "where termjail keeps its grants",
		{"reveal", "~/key"}:     "grant its folder too",
		{"publish", "5432"}:     "both be published and allowed",
		{"publish", ","}:        "names nothing",
		{"network", "on"}:       "cannot be granted",
	} {
		if _, err := c.CheckGrants(g); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives the error %v, want %q", g, err, want)
		}
	}
}

func TestAGrantThatGoesBadIsLeftOut(t *testing.T) {
	s := newScratch(t)
	c := s.loadLive()
	good, bad := s.mkdir("good"), s.mkdir("bad")
	s.allow(c, Grant{"allow-read", good}, Grant{"allow-read", bad})
	expectOnlyGood := func(why string) {
		t.Helper()
		for _, now := range []*Config{c.WithCurrentGrants(), s.load()} {
			equal(t, why, now.AllowRead, []string{good})
			if len(now.GrantNotices) != 1 || !strings.Contains(now.GrantNotices[0], why) {
				t.Errorf("got the notices %q, want one with %q", now.GrantNotices, why)
			}
		}
	}
	check(t, os.Remove(bad))
	expectOnlyGood("gone")
	s.link("bad", "home")
	expectOnlyGood("link")
	check(t, c.Revoke(Grant{"allow-read", bad}))
	equal(t, "stored", c.StoredGrants(), []Grant{{"allow-read", good}})
}

// As a flag, an absolute path also means what a link there leads to.
func TestARevealedFileThatBecomesALinkRevealsNothingElse(t *testing.T) {
	s := newScratch(t)
	c := s.loadLive()
	s.allow(c, Grant{"reveal", s.path("ws/test.key")})
	s.write("ws/.env", "A=b")
	s.link("ws/test.key", "ws/.env")
	equal(t, "flag", s.load("--reveal", s.path("ws/test.key")).policy.Secret.Except[1], "./.env")
	equal(t, "grant", s.load().policy.Secret.Except, []string{"./test.key"})
}

func TestAGrantDoesNotGiveTheFlagsANewMeaning(t *testing.T) {
	s := newScratch(t)
	s.write("ws/.env", "A=b")
	key, docs, gone := s.write("ws/test.key", ""), s.mkdir("docs"), s.mkdir("gone")
	flags := []string{"--reveal", key, "--allow-read", docs, gone, "--hide", "a.db, b.db"}
	c := s.loadLive(flags...)
	check(t, errors.Join(os.Remove(key), os.Remove(docs), os.Remove(gone)))
	s.link("ws/test.key", "ws/.env")
	s.link("docs", "home")
	s.write("ws/a.db, b.db", "")
	s.allow(c, Grant{"allow-read", s.mkdir("more")})
	granted := c.WithCurrentGrants()
	equal(t, "readable", granted.AllowRead, []string{s.path("more")})
	equal(t, "patterns", granted.policy.Secret, c.policy.Secret)
	equal(t, "readable after a new start", s.load(flags...).AllowRead, []string{s.path("home"), s.path("more")})
}

// This holds format 1, which every later release must read.
func TestStoredGrantsOfEachVersion(t *testing.T) {
	s := newScratch(t)
	c := s.loadLive()
	folder, err := filepath.Rel(s.root, filepath.Join(c.StateDir, "grants-v1"))
	check(t, err)
	s.write(filepath.Join(folder, "464a47fa34eeff2fdbae563a6d6a6aa90830946337eb07f96df13d91f52e7e88"), "reveal=.env")
	s.write(filepath.Join(folder, "damaged"), "reveal=*")
	equal(t, "grants", c.StoredGrants(), []Grant{{"reveal", ".env"}})
}

func TestGrantsDoNotCountWhereCommandsCouldWriteThem(t *testing.T) {
	s := newScratch(t)
	s.allow(s.loadLive(), Grant{"reveal", ".env"})
	equal(t, "control", s.load().policy.Secret.Except, []string{".env"})
	equal(t, "revealed", s.load("--allow-write", s.root).policy.Secret.Except, nil)
}
