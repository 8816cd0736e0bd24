package jail

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/paths"
)

// ignoresCase reports whether a folder finds its entries in any letter case, as the drives of Windows do
// under WSL. For a folder that has no entry to try, it goes by the folder above.
//
// A second entry in the other case, which a command could make, shows in the listing and does not count.
func ignoresCase(dir string) bool {
	const enough = 100
	for dir = paths.Real(dir); ; dir = filepath.Dir(dir) {
		for _, name := range listSome(dir, enough) {
			other := strings.ToUpper(name)
			if other == name {
				other = strings.ToLower(name)
			}
			if other == name {
				continue
			}
			if _, err := os.Lstat(filepath.Join(dir, other)); err != nil {
				return false
			}
			all := listSome(dir, 0)
			return slices.Contains(all, name) && !slices.Contains(all, other) && paths.Taken(filepath.Join(dir, other))
		}
		if dir == filepath.Dir(dir) {
			return false
		}
	}
}

// listSome returns at most limit names in a folder, or all of them if limit is zero.
func listSome(dir string, limit int) []string {
	f, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer f.Close()
	names, _ := f.Readdirnames(limit)
	return names
}
