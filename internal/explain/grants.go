package explain

// Each howTo function here chooses the narrowest grant for some paths, and returns the advice for it.

import (
	"path/filepath"
	"slices"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

// maxAdvised bounds the values that one note gives to a setting.
const maxAdvised = 5

func (e *Explainer) howToRead(files ...string) string {
	// To look at the top of a project is the start of work in it.
	if top := projectOf(files...); slices.Contains(files, top) {
		if advice := e.howToAddProject(top); advice != "" {
			return advice
		}
	}
	return e.advise("reading it", allowRead, e.fewest(allowRead, files)...)
}

// howToWrite is for files that are to be changed in place, or to be made.
func (e *Explainer) howToWrite(files ...string) string {
	if advice := e.howToChangeProject(files); advice != "" {
		return advice
	}
	var grants []string
	for _, path := range files {
		grants = append(grants, nearestExisting(path))
	}
	grants = e.fewest(allowWrite, grants)
	switch e.objection(allowWrite, grants[0]) {
	case tooBroad, holdsCredentials, noSetting, leadsOut:
		// A file that the user has made can be granted without its folder.
		if !paths.Exists(files[0]) && e.objection(allowWrite, files[0]) == "" {
			return e.advise("it, after creating it,", allowWrite, files[:min(len(files), maxAdvised)]...)
		}
		if folder := filepath.Dir(files[0]); !paths.Exists(folder) && e.objection(allowWrite, folder) == "" {
			return e.advise("its folder, after creating that,", allowWrite, folder)
		}
	}
	return e.advise("it", allowWrite, grants...)
}

// howToRemove is for files that are to be moved or removed, which changes their folders.
func (e *Explainer) howToRemove(files ...string) string {
	var folders []string
	for _, path := range files {
		folders = append(folders, nearestExisting(filepath.Dir(path)))
	}
	folders = e.fewest(allowWrite, folders)
	if advice := e.howToChangeProject(folders); advice != "" {
		return advice
	}
	if e.objection(allowWrite, folders[0]) == tooBroad {
		return "That takes its whole folder, which holds too much to be allowed (" + allowWrite.name() + "). " +
			onlyOutside
	}
	return e.advise("it", allowWrite, folders...)
}

func (e *Explainer) howToUnprotect(files ...string) string {
	return e.advise("it", unprotect, e.toUnprotect(files)...)
}

// howToAlwaysAllow follows the words on a change that is held. It returns "" if there is no sound advice.
func (e *Explainer) howToAlwaysAllow(path string) string {
	subjects := e.toUnprotect([]string{path})
	if e.objection(unprotect, subjects[0]) != "" {
		return ""
	}
	return e.advise("all such changes", unprotect, subjects...)
}

// toUnprotect names the folder of a file that is yet to be made, if that is protected too: an
// exception for the file alone would leave the folder read-only.
func (e *Explainer) toUnprotect(files []string) (subjects []string) {
	for _, path := range files {
		if folder := nearestExisting(path); e.Access(folder) == jail.AccessProtected {
			path = folder
		}
		subjects = append(subjects, path)
	}
	return e.fewest(unprotect, subjects)
}

// fewest leaves out the subjects that lie within others. If too many remain, it returns the folder that
// holds them all, or if that cannot be advised, the first of them.
func (e *Explainer) fewest(s setting, subjects []string) (kept []string) {
	for _, path := range slices.Sorted(slices.Values(subjects)) {
		if !paths.WithinAny(path, kept) {
			kept = append(kept, path)
		}
	}
	if len(kept) <= maxAdvised {
		return kept
	}
	folder := commonFolder(kept)
	// An exception for an ordinary folder would free all that is ever protected in it.
	freesTooMuch := s == unprotect && e.Access(folder) != jail.AccessProtected
	if freesTooMuch || e.objection(s, folder) != "" {
		return kept[:maxAdvised]
	}
	return []string{folder}
}
