package gitfs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFilesOfBranches(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: makes and repacks several repositories")
	}
	for _, format := range []string{"sha1", "sha256"} {
		dir, repo := newRepository(t, format)
		versions, text := map[string]string{}, ""
		for i := range 8 {
			name := fmt.Sprintf("topic/%d", i)
			text += strings.Repeat(fmt.Sprintf("line of version %d\n", i), 20)
			git(t, dir, "checkout", "-b", name)
			write(t, dir+"/dir/sub/file", text)
			git(t, dir, "add", "-A")
			git(t, dir, "commit", "-m", name)
			versions[headsPrefix+name] = text
		}
		for _, step := range []string{"status", "gc", "-c repack.useDeltaBaseOffset=false -c pack.indexVersion=1 repack -adf"} {
			git(t, dir, strings.Fields(step)...)
			branches := repo.Branches()
			if len(branches) != len(versions)+1 || repo.Branch() != headsPrefix+"topic/7" {
				t.Fatal(format, step, branches, repo.Branch())
			}
			for name, commit := range branches {
				file, err := repo.FileAt(commit, "dir/sub/file")
				var content []byte
				if file != (File{}) {
					content, err = repo.Content(file)
				}
				if err != nil || string(content) != versions[name] {
					t.Errorf("%s, after %s: %s has %q (%v)", format, step, name, content, err)
				}
			}
		}
	}
}

// A repository whose packs and lists are damaged gives the right answer, or an error.
func FuzzDamagedRepository(f *testing.F) {
	if testing.Short() {
		f.Skip("slow: writes a repository for each seed")
	}
	dir, repo := newRepository(f, "sha1")
	write(f, dir+"/dir/sub/é.pem", strings.Repeat("a line that makes a delta\n", 20))
	git(f, dir, "commit", "-am", "two")
	commit := repo.Branches()[repo.Branch()]
	write(f, dir+"/dir/sub/é.pem", strings.Repeat("a line that makes a delta\n", 21))
	git(f, dir, "commit", "-am", "three")
	write(f, dir+"/untracked", "stashed")
	git(f, dir, "stash", "-u")
	git(f, dir, "gc")
	write(f, dir+"/.git/objects/info/alternates", "# none\n../objects\n")
	read := func() (string, error) {
		file, err := repo.FileAt(commit, "dir/sub/é.pem")
		if err != nil {
			return "", err
		}
		content, err := repo.Content(file)
		return string(content), err
	}
	want, err := read()
	files, _ := filepath.Glob(dir + "/.git/objects/pack/*.[ip][da]*")
	if err != nil || len(want) != 520 || len(files) != 2 || !repo.HasStashed("untracked", []byte("stashed")) {
		f.Fatal(want, err, files)
	}
	files = append(files, dir+"/.git/packed-refs", dir+"/.git/objects/info/alternates", dir+"/.git/logs/refs/stash")
	random := newRandom()
	for i := range 400 {
		f.Add(uint8(i%len(files)), uint16(random.Uint32()), []byte{byte(random.Uint32())}, i%10 == 0)
	}
	f.Fuzz(func(t *testing.T, which uint8, at uint16, damage []byte, endsThere bool) {
		name := files[int(which)%len(files)]
		whole, _ := os.ReadFile(name)
		_ = os.Chmod(name, 0o600)
		defer write(t, name, string(whole))
		start := int(at) % len(whole)
		damaged := string(whole[:start]) + string(damage)
		if !endsThere && len(damaged) < len(whole) {
			damaged += string(whole[len(damaged):])
		}
		write(t, name, damaged)
		got, err := read()
		if err == nil && got != want {
			t.Fatalf("read %q", got)
		}
		if err == nil && strings.HasSuffix(name, ".pack") && len(damaged) < 12 {
			t.Fatal("read a pack that holds nothing")
		}
		if repo.HasStashed("untracked", []byte("never stashed")) {
			t.Fatal("a stash has what was never stashed")
		}
		for name, commit := range repo.Branches() {
			_, _ = repo.FileAt(commit, "a") // It must not panic.
			if !strings.HasPrefix(name, headsPrefix) {
				t.Fatalf("%q is taken for a branch", name)
			}
		}
	})
}
