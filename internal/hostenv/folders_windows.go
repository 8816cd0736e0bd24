package hostenv

import (
	"path/filepath"

	"golang.org/x/sys/windows"

	"github.com/termjail/termjail/internal/base/paths"
)

func systemLayout() layout {
	programs := KnownFolders(
		windows.FOLDERID_ProgramFiles, windows.FOLDERID_ProgramFilesX86, windows.FOLDERID_ProgramData,
	)
	return layout{
		systemTrees:   KnownFolders(windows.FOLDERID_Windows),
		systemParents: programs,
		shared:        KnownFolders(windows.FOLDERID_UserProfiles, windows.FOLDERID_Public),
		programAreas:  programs,
	}
}

// KnownFolders returns the real paths of those of the folders that Windows knows. It asks the system,
// since the program that started this one may have passed no variables.
func KnownFolders(ids ...*windows.KNOWNFOLDERID) []string {
	var folders []string
	for _, id := range ids {
		if folder, err := windows.KnownFolderPath(id, windows.KF_FLAG_DONT_VERIFY); err == nil {
			folders = append(folders, paths.Real(folder))
		}
	}
	return folders
}

// documentFolders returns the user's Documents, which OneDrive may have moved, and the one in the home folder.
func documentFolders() []string {
	folders := KnownFolders(windows.FOLDERID_Documents)
	if home, err := Home(); err == nil {
		folders = append(folders, filepath.Join(home, "Documents"))
	}
	return folders
}
