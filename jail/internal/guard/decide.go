package guard

// The functions in this file decide what is to happen to one path. They take facts, return an
// action, and touch neither files nor the guard's state. A fact that is costly to find out is a
// function, which is called only if the decision depends on it.
//
// The argument final means that a command is about to start or has ended, so that nothing may wait.

import (
	"time"

	"github.com/termjail/termjail/internal/base/classify"
)

// An action is what the enforcer is to do about a path.
type action int

const (
	// leave does nothing.
	leave action = iota
	// wait has the path decided again later; see waiting.go.
	wait

	// hide masks a secret file.
	hide
	// hideForNow keeps the mask of a file that seems not to need it, and has that decided again later.
	hideForNow
	// hideTarget treats the target of a symbolic link as secret, since that is where the content is.
	hideTarget
	// reveal takes away the mask of a file that is not secret, if it has one.
	reveal

	// protectByMount accepts a file as the user's, and mounts a mask on it.
	protectByMount
	// acceptUsers records a file as the user's, to be put back if a command changes it.
	acceptUsers
	// acceptFromBranch is acceptUsers for what a command checked out from a branch of the user's.
	acceptFromBranch
	// acceptHarmless records a command's version that makes nothing run.
	acceptHarmless
	// filter rewrites a file without what would run code. If the file cannot be parsed,
	// [decideHarmful] says what happens instead.
	filter
	// revert puts the recorded version back, and keeps what is there aside.
	revert
	// moveAside takes a file away, and keeps it in the state folder.
	moveAside

	// acceptRemoval forgets a file that is gone.
	acceptRemoval
	// acceptRemovalByBranch is acceptRemoval where a command checked out a branch of the user's
	// that lacks the file.
	acceptRemovalByBranch
)

// secretFacts describe a file or folder for [decideSecret].
type secretFacts struct {
	// selected means that a pattern, a secret-named link or the ledger makes the path secret.
	selected bool
	isLink   bool
	// hidden means that the path has its mask already.
	hidden bool
	// excepted means that there is an [exception] for the path.
	excepted bool
	// isBeingWritten reports whether some program is known to have the file open for writing.
	isBeingWritten func() bool
	// isGitAtWork reports whether git may be in the middle of writing the work tree.
	isGitAtWork func() bool
}

// decideSecret decides whether a path is hidden.
func decideSecret(f secretFacts, final bool) action {
	switch {
	case !f.selected:
		return reveal
	case f.isLink:
		return hideTarget
	case f.excepted && !f.hidden:
		return reveal
	case f.excepted && !final:
		// An editor empties a file before it writes the secret there again.
		return hideForNow
	case f.excepted && !f.isBeingWritten():
		return reveal
	case !final && !f.hidden && f.isGitAtWork():
		// Once git has written its index, the file may turn out to be committed.
		return wait
	}
	return hide
}

// protectedFacts describe a protected file that exists, for [decideProtected].
type protectedFacts struct {
	role classify.Role
	// byUser means that the last change can be taken for the user's.
	byUser bool
	// mountable means that a mount could protect the file.
	mountable bool
	// hardLinked means that the file has other names.
	hardLinked bool

	// recorded means that some version of the file has been accepted, and unchanged that the file
	// is still that version.
	recorded, unchanged bool
	// revertible means that a copy of the recorded version is kept.
	revertible bool
	// required means that the recorded version is the user's, and no other may replace it.
	required bool

	// isFromUsersBranch reports whether git checked the file out from a branch of the user's.
	isFromUsersBranch func() bool
	// isHarmless reports whether the file, as it is, makes nothing run.
	isHarmless func() bool
	// isStaged reports whether git has staged the file as it is.
	isStaged    func() bool
	isGitAtWork func() bool
}

// needsContent reports whether the decision depends on what the file holds. If it does not, the
// file need not be read to find out the other facts.
func (f protectedFacts) needsContent() bool { return f.recorded || !f.byUser || !f.mountable }

// decideProtected decides about a protected file that exists.
func decideProtected(f protectedFacts, final bool) action {
	switch {
	case f.unchanged:
		return leave
	case f.byUser && f.mountable:
		return protectByMount
	case f.byUser:
		return acceptUsers
	case !f.hardLinked && f.isFromUsersBranch():
		return acceptFromBranch
	case f.role == classify.RebaseScript && !final:
		// Git reads and rewrites the script at every step.
		return wait
	case f.role == classify.RebaseScript, f.role == classify.GitConfig:
		return filter
	case !f.required && f.isHarmless():
		return acceptHarmless
	}
	return decideHarmful(f, final)
}

// decideHarmful decides about a version that must not stay.
func decideHarmful(f protectedFacts, final bool) action {
	switch {
	case !final && f.isStaged():
		// If the file went now, the command's next `git add` would stage that.
		return wait
	case !final && f.isGitAtWork():
		return wait
	case f.revertible:
		return revert
	}
	return moveAside
}

// missingFacts describe a path where there is no file any more, for [decideMissing].
type missingFacts struct {
	// required means that the user had a protected file there, which commands must not remove.
	required bool
	// isByUser reports whether the removal can be taken for the user's.
	isByUser func() bool
	// isGoneInUsersBranch reports whether a branch of the user's that lacks the file is checked out.
	isGoneInUsersBranch func() bool
}

// decideMissing decides whether a file that is gone comes back.
func decideMissing(f missingFacts, final bool) action {
	switch {
	case !f.required || f.isByUser():
		return acceptRemoval
	case !final:
		// A checkout, or the removal of a whole folder, may be under way.
		return wait
	case f.isGoneInUsersBranch():
		return acceptRemovalByBranch
	}
	return revert
}

// A period is the time in which commands may have run. Either end is zero if it is not known.
type period struct{ from, until time.Time }

// authorFacts describe a change for [isByUser].
type authorFacts struct {
	// suspect means that the file is a command's, which an earlier pass could not deal with.
	suspect bool
	// commandsRunning means that commands have run since the last pass. If not, the facts
	// below do not matter.
	commandsRunning bool
	commands        period
	// changed is the file's change time, which no program can set, or zero if the file is gone.
	changed time.Time
	// prevented means that the kernel has kept every command from changing the path.
	prevented bool
	// recorded means that there is an accepted version to compare the file with.
	recorded bool
	// trusted means that the user has just named, moved or removed the path.
	trusted bool
}

// isByUser decides whether a change is the user's. The kernel does not say who made a change, so
// one that a command could have made counts as a command's.
func isByUser(f authorFacts) bool {
	switch {
	case f.suspect:
		return false
	case !f.commandsRunning, f.prevented:
		return true
	case !f.commands.until.IsZero() && f.changed.After(f.commands.until):
		return true
	case f.recorded:
		// A command may have moved an older file there.
		return false
	case !f.changed.IsZero() && f.changed.Before(f.commands.from):
		return true
	}
	return f.trusted
}
