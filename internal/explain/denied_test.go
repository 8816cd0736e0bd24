//go:build unix

package explain

import (
	"os"
	"strings"
	"testing"

	"github.com/termjail/termjail/jail"
)

func TestSettingsNameWhereLinksLead(t *testing.T) {
	s := newFixture(t)
	for name, target := range map[string]string{"ws/away": "../out", "ws/plain": ".env", "ws/.env.local": ".env", "link": "ws"} {
		must(t, os.Symlink(target, s.root+"/"+name))
	}
	s.check(t, "cat away/canary", "cat: away/canary: No such file or directory", "--allow-read ROOT/out/canary.")
	s.check(t, "touch away/m", "touch: away/m: Permission denied", "--allow-write ROOT/out.")
	s.check(t, "cat plain", "cat: plain: Permission denied", "--use-secret .env.")
	s.check(t, "cat .env.local", "cat: .env.local: Permission denied", "--use-secret .env.local.")
	s.check(t, "prog", "touch: ROOT/link/.git/config: Read-only file system", "--unprotect .git/config.")
}

func TestNoSettingBeatsTheUsersOwnRights(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("needs a user whom file modes bind")
	}
	s := newFixture(t)
	must(t, os.Mkdir(s.root+"/closed", 0))
	must(t, os.Mkdir(s.root+"/theirs", 0o555))
	s.check(t, "cat ../closed/a", "cat: ../closed/a: Permission denied", "")
	s.check(t, "touch ../theirs/a", "touch: ../theirs/a: Permission denied", "No setting")
}

func TestFoldersGetOnlyASettingThatWorks(t *testing.T) {
	s := newFixture(t)
	for _, c := range []struct {
		note      string
		wantsFlag bool
	}{
		{s.CannotStartIn(s.root + "/system"), false},
		{s.CannotStartIn(s.root + "/state/home"), false},
		{s.CannotStartIn(s.root + "/tmp/typo"), false},
		{s.CannotStartIn(s.root + "/tmp"), true},
		{s.Denied(s.root+"/typo", false), false},
		{s.Denied(s.root+"/out", false), true},
	} {
		if c.note == "" || strings.Contains(c.note, "--allow-read") != c.wantsFlag {
			t.Errorf("%q: want a flag: %t", c.note, c.wantsFlag)
		}
	}
}

func TestNoGrantIsAdvisedForASecretFile(t *testing.T) {
	s := newFixture(t)
	s.Policy.Secret = jail.Patterns{Match: []string{".env*", "id_{rsa,dsa}", "keys/"}, Except: []string{".env.example"}}
	for name, isSecret := range map[string]bool{".env": true, "id_dsa": true, ".env.example": false, "keys": false} {
		must(t, os.WriteFile(s.root+"/out/"+name, nil, 0o600))
		if note := s.denial(s.root+"/out/"+name, reading); strings.Contains(note, "--allow-read") == isSecret {
			t.Errorf("%s: %q", name, note)
		}
	}
}
