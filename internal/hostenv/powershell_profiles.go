package hostenv

import (
	"path/filepath"
	"slices"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/jail"
)

// PowerShellFolders returns the real paths from which PowerShell loads the user's profiles and modules on
// Windows (about_Profiles, in its manual). They lie in Documents, and need not exist. Other systems have none.
func PowerShellFolders() (folders []string) {
	for _, documents := range documentFolders() {
		for _, name := range []string{"PowerShell", "WindowsPowerShell"} {
			folders = append(folders, paths.Real(filepath.Join(documents, name)))
		}
	}
	return folders
}

// protectFolders protects those of some folders that lie in a writable one.
func protectFolders(p *jail.Policy, folders []string) {
	for _, top := range paths.RealAll(slices.Concat(p.Workspace, p.Write)) {
		for _, folder := range folders {
			if rel, err := filepath.Rel(top, folder); err == nil && rel != "." && paths.Within(folder, top) {
				p.Protected.Match = append(p.Protected.Match, "./"+quote.Glob(filepath.ToSlash(rel)))
			}
		}
	}
}
