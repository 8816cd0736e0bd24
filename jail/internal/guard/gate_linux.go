package guard

import (
	"io/fs"
	"path"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/jail/internal/change"
)

// A Gate judges each change of a command before it is made, so that no protected file ever has to be
// put back. Most changes concern no protected file, and pass at once.
//
// A change to a protected file seems to succeed, but goes to a draft (gate_files_linux.go). Once the
// command has closed a draft, the part of it that is harmless is published, which means copied to the
// real file (gate_publish_linux.go). The rest is held for the user (gate_held_linux.go).
//
// A change to a folder is refused if it would make files protected, or end their being so
// (gate_folders_linux.go).
type Gate struct {
	guard *Guard
	*enforcer
	// before and after are called around each change that the gate makes for a command.
	before, after func(*change.Change)

	// mu is held from Enter to Leave, and guards the fields below. It is taken before the guard's.
	mu       sync.Mutex
	commands map[uint32]*gatedCommand
	// own holds the protected files that were published for commands, with the digests of their content,
	// and the git folders that commands have made. Commands may replace and remove these.
	own map[files.ID]string
	// openDrafts counts the drafts that commands may still be writing.
	openDrafts int
	// conflicts holds the protected files in which a merge has left a conflict that is held.
	conflicts map[string]bool
	// timer is set while drafts have changed that are not saved yet.
	timer  *time.Timer
	closed bool
	// isClaiming says that the change under way makes a file with a secret name the command's own.
	isClaiming bool
}

// A gatedCommand is what a gate keeps for one command while that runs.
type gatedCommand struct {
	id uint32
	// began is about when the command made its first change.
	began  time.Time
	drafts map[string]*draft
	// drafted holds the paths in work trees that have had a draft, and says whether git has written its
	// index since.
	drafted map[string]bool
	// marked holds the paths that git was made to pass over, for drafts of this command.
	marked map[string]bool
	// copying is the last rename of a folder for which the command got [errMustCopy].
	copying struct{ from, to string }
	// madeFolders holds the paths of folders that the command has made, up to maxMadeFolders.
	madeFolders map[string]bool
	// removedWorkTrees holds the tops of the user's work trees whose .git the command has removed.
	removedWorkTrees map[string]bool
	// heldID is the id under which the drafts were last saved, and isSaved says that none has changed since.
	heldID  string
	isSaved bool
	// isGone says that the command's last process has ended.
	isGone bool
}

const maxMadeFolders = 100_000

// NewGate returns the gate of a guard that was started with [Config.Gated].
func (g *Guard) NewGate(before, after func(*change.Change)) *Gate {
	return &Gate{
		guard: g, enforcer: g.enforcer, before: before, after: after,
		commands: map[uint32]*gatedCommand{}, own: map[files.ID]string{}, conflicts: map[string]bool{},
	}
}

// Enter is called before a system call is handled. It first publishes the drafts that have been closed.
// Git opens /dev/null for writing as it starts, so it finds what earlier programs have written.
func (g *Gate) Enter() {
	g.mu.Lock()
	if g.openDrafts > 0 && g.hasClosedDraft() {
		g.withGuard(g.publishClosedDrafts)
	}
}

// Leave is called once the system call has been made.
func (g *Gate) Leave() {
	if g.isClaiming {
		g.endClaim()
	}
	g.mu.Unlock()
}

// Judge decides a change. It is called between Enter and Leave.
func (g *Gate) Judge(c *change.Change) (verdict change.Verdict) {
	if g.isApprovalDraft(c.Path) || g.isApprovalDraft(c.From) {
		return answer(unix.EACCES)
	}
	cmd := g.command(c.Command)
	if c.Kind == change.MakeFolder && !c.Old.Exists && len(cmd.madeFolders) < maxMadeFolders {
		cmd.madeFolders[c.Path] = true
	}
	g.guard.mu.Lock()
	matters := g.matters(cmd, c)
	mayClaim := g.concernsSecretName(c)
	g.forgetCheckouts()
	g.guard.mu.Unlock()
	if matters {
		g.withGuard(func() { verdict = g.decide(cmd, c) })
	}
	if mayClaim && !verdict.Answered {
		g.withGuard(func() { verdict = g.claim(c, verdict) })
	}
	return verdict
}

func (g *Gate) command(id uint32) *gatedCommand {
	if g.commands[id] == nil {
		g.commands[id] = &gatedCommand{
			id: id, began: time.Now().Add(-clockSlack), isSaved: true,
			drafts: map[string]*draft{}, drafted: map[string]bool{}, marked: map[string]bool{},
			madeFolders: map[string]bool{}, removedWorkTrees: map[string]bool{},
		}
	}
	return g.commands[id]
}

func (g *Gate) forgetCheckouts() {
	if len(g.repos.checkouts) > 0 {
		g.repos.forgetCheckouts()
	}
}

// withGuard calls do with the guard's lock, once the guard has caught up with the files. It does so on
// another goroutine, because the broker's thread lacks the rights to mask a file.
func (g *Gate) withGuard(do func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		g.guard.mu.Lock()
		defer g.guard.mu.Unlock()
		g.rescan()
		do()
		g.forgetCheckouts()
	}()
	<-done
}

// rescan has the guard catch up with the files, and read the given paths in any case.
func (g *Gate) rescan(names ...string) {
	for _, name := range names {
		// A folder is read only as a part of one that is known.
		for g.parentAt(name) != nil && g.folders[path.Dir(name)] == nil {
			name = path.Dir(name)
		}
		g.queue[name] = true
	}
	_ = g.guard.catchUp(backgroundPass) // Failures are kept for the next Begin.
}

// matters is the quick test of whether a change needs to be decided.
func (g *Gate) matters(cmd *gatedCommand, c *change.Change) bool {
	switch {
	case cmd.drafts[c.Path] != nil, cmd.drafts[c.From] != nil:
		return true
	case g.concernsStandIn(c), g.editsSharedPackage(c):
		return true
	case g.isAlias(c.Path, c.Old), removedMarker(c) != "", mayPruneWorkTree(c):
		return true
	case classify.IsDotGit(path.Base(c.Path)), g.concludesConflict(c), g.isExempt(c):
		return true
	case c.Kind == change.RemoveFolder:
		return len(cmd.drafts) > 0
	case movesFolder(c), g.completesGitFolder(c), g.publishesIndex(cmd, c):
		return true
	case c.Kind == change.MakeFolder:
		return g.roleAt(c.Path, asFolder) != classify.NoRole
	}
	return g.restricts(c.Path, c.Old.Mode.IsDir(), bringsLink(c)) || g.restrictsSource(c)
}

// decide deals with a change that matters.
func (g *Gate) decide(cmd *gatedCommand, c *change.Change) change.Verdict {
	if g.completesGitFolder(c) {
		if err := g.makeGitFolder(cmd, path.Dir(c.Path), path.Base(c.Path)); err != nil {
			return answer(err)
		}
	}
	if classify.IsDotGit(path.Base(c.Path)) && !c.Old.Exists && makesEntry(c) {
		g.gaps.noteWrite(g.ledger.add(ledgerEntry{kind: workTreeEntry, path: path.Dir(c.Path)}))
	}
	verdict := g.decideByKind(cmd, c)
	if marker := removedMarker(c); marker != "" && !verdict.Answered && verdict.Confirm == nil {
		verdict.Confirm = func() error {
			g.withGuard(func() { g.rescan(path.Dir(marker)) })
			return nil
		}
	}
	return verdict
}

func (g *Gate) decideByKind(cmd *gatedCommand, c *change.Change) change.Verdict {
	removesMarkerFolder := c.Kind == change.RemoveFolder || movesFolder(c)
	switch {
	case g.concernsStandIn(c):
		return g.changeStandIn(cmd, c)
	case removesMarkerFolder && g.exemptsFiles(removedMarker(c)):
		return answer(unix.EBUSY)
	case mayPruneWorkTree(c) && g.servesOutsideWorkTree(c.Path):
		return answer(unix.EBUSY)
	case g.concludesConflict(c) && g.awaitsResolution(cmd, path.Dir(c.Path)):
		return answer(unix.EPERM)
	case c.Kind == change.MakeFolder:
		return g.makeFolder(cmd, c)
	case c.Kind == change.RemoveFolder:
		return g.removeFolder(cmd, c)
	case movesFolder(c):
		return g.moveFolder(cmd, c)
	case c.Old.Mode.IsDir():
		return g.changeFolder(cmd, c)
	case g.publishesIndex(cmd, c):
		return g.publishIndex(cmd, c)
	}
	return g.changeFile(cmd, c)
}

// answer returns the verdict that the command gets err, or success, without its call being made.
func answer(err error) change.Verdict {
	return change.Verdict{Answered: true, Err: err}
}

// passes is the verdict that the command's call is made.
var passes = change.Verdict{}

func movesFolder(c *change.Change) bool {
	switch c.Kind {
	case change.Rename:
		return c.Source.Mode.IsDir()
	case change.Exchange:
		return c.Source.Mode.IsDir() || c.Old.Mode.IsDir()
	default:
		return false
	}
}

// bringsLink reports whether a change would put a symbolic link at its path.
func bringsLink(c *change.Change) bool { return c.Kind == change.MakeSymlink || isLink(c.Source.Mode) }

func isLink(mode fs.FileMode) bool { return mode&fs.ModeSymlink != 0 }

// record makes a change for a command, and has it recorded as that command's.
func (g *Gate) record(cmd *gatedCommand, kind change.Kind, name string, do func() error) error {
	c := &change.Change{Command: cmd.id, Kind: kind, Path: name}
	if info, err := g.files.lstat(name); err == nil {
		c.Old = change.File{
			Exists: true, Mode: info.Mode, Device: info.ID.Device, Inode: info.ID.Inode,
			Links: uint64(info.Links), Size: info.Size, Changed: info.Changed.UnixNano(),
		}
	}
	g.before(c)
	err := do()
	if err == nil {
		g.after(c)
	}
	return err
}

// errMustCopy is for a change that cannot be made in one step. It is the error of a rename or a link
// between two file systems, after which programs copy the files one by one.
const errMustCopy = unix.EXDEV
