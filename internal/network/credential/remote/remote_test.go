package remote

import "testing"

func mustParse(t *testing.T, address string) Remote {
	t.Helper()
	r, err := Parse(address)
	if err != nil {
		t.Fatalf("%s: %v", address, err)
	}
	return r
}

func TestWhichAddressesAreTheSame(t *testing.T) {
	groups := [][]string{
		{"https://example.com/team/app.git", "https://me@EXAMPLE.com:443/team/app/", "https://example.com./team/app"},
		{"https://example.com/team/app2"},
		{"https://example.com/team"},
		{"https://example.com/team/app/wiki"},
		{"https://example.com:8443/team/app"},
		{"https://example.com/My%20Team/_git/app"},
		{"git@example.com:team/app.git", "ssh://git@example.com/team/app", "ssh://git@example.com:22/team/app.git"},
		{"root@example.com:team/app.git"},
		{"ssh://git@example.com:2222/team/app"},
		{"ssh://[::1]/~me/app", "git+ssh://[::1]:22/~me/app.git"},
	}
	for i, group := range groups {
		for j, other := range groups {
			for _, address := range other {
				if mustParse(t, group[0]).Is(mustParse(t, address)) != (i == j) {
					t.Errorf("%s and %s are judged wrongly", group[0], address)
				}
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"https://me@example.com:8443/a%20b/c.git", "git@host:~/app", "ssh://[::1]:22/srv/app",
		"http://localhost/a", `C:\app`, "@a:app",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		r, err := Parse(address)
		if err != nil || len(r.String()) > maxAddressBytes {
			return
		}
		if again := mustParse(t, r.String()); again != r {
			t.Fatalf("%q is %+v, which is stored as %q and read as %+v", address, r, r, again)
		}
	})
}

func TestWhichPushesAreAllowed(t *testing.T) {
	app, other := mustParse(t, "git@example.com:app"), mustParse(t, "git@example.com:other")
	grants := Grants{Remotes: []Remote{app}}
	for _, text := range []string{"agent/*", "refs/heads/v1.*-rc", "git@example.com:other#fix"} {
		p, err := ParsePush(text)
		if err != nil {
			t.Fatal(err)
		}
		grants.Pushes = append(grants.Pushes, p)
	}
	for branch, want := range map[string]bool{
		"agent/a": true, "agent/a/b": true, "v1.2-rc": true,
		"agent": false, "agents/a": false, "x/agent/a": false, "Agent/a": false, "v1x2-rc": false, "fix": false,
	} {
		if grants.AllowsPush(app, branch) != want {
			t.Errorf("%s: want %t", branch, want)
		}
	}
	if !grants.AllowsPush(other, "fix") || grants.AllowsPush(mustParse(t, "git@example.com:third"), "agent/a") {
		t.Error("a push does not follow the repositories that are granted")
	}
}
