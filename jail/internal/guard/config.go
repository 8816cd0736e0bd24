package guard

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
)

// A Root is a granted folder, or a single granted file.
type Root struct {
	// Path is real and absolute, and names the same file for commands.
	Path     string
	Writable bool
	// Back is a handle on the same file. With [Config.Mounts] it leads through a second, writable,
	// recursive bind mount that commands cannot reach, and that shares no mount events with the
	// one at Path. So the guard sees the real files there, without its own masks. If Back is nil,
	// the guard opens Path.
	Back *os.File

	ownsBack bool // The guard opened Back, and closes it.
}

// Config says what to guard. Its files must stay open until [Guard.Close].
type Config struct {
	// Roots may nest: the innermost owns a path.
	Roots []Root
	// Skip lists absolute paths that are never entered or watched.
	Skip []string

	// Secret and Protected select files by their paths from the top of a root.
	Secret, Protected *classify.Patterns
	// SecretByContent selects files that are secret if, and only if, they hold a credential.
	SecretByContent *classify.Patterns
	// UsableSecrets selects the secret files that commands read as they are. It is nil if there are none.
	UsableSecrets *classify.Patterns
	// Placeholders lists, as KEY=VALUE, the values that some keys have in every stand-in.
	Placeholders []string
	// ProtectedPaths lists more protected files, by absolute path.
	ProtectedPaths []string
	// UserHome is what ~ stands for in the user's git settings.
	UserHome string
	// Pinned lists absolute paths whose ancestors must not be renamed.
	Pinned []string

	// State is the guard's own persistent folder, which several guards may share. StatePath is its
	// name on the host, by which it is opened where State is nil.
	State     *os.File
	StatePath string

	// Gated says that every change of a command passes a [Gate] first. A protected file then needs no
	// mask and no record, and whatever else happens to it is the user's doing.
	Gated bool
	// Mounts says that the process may mount in the commands' namespace.
	Mounts bool
	// Scratch is a tmpfs folder in that namespace, out of commands' reach.
	Scratch *os.File
	// Mask, where there are no mounts, is the platform's way to mask a file, or a folder with all
	// that it holds. It is called with Secret or Protected for each that needs a mask, and again
	// when one is replaced. It is called with Ordinary for one that no longer does, which may be
	// gone. It must not call the guard. Without it and without Mounts, secret files are not looked for.
	Mask func(path string, as Status) error
	// MasksBindPaths says that a command which starts under a Protected mask can change nothing at or
	// beneath that path, whichever file is there, and cannot rename the folders above it. A change
	// there is then the user's.
	MasksBindPaths bool
	// Shared is the path of a folder that commands can read. It is needed to mask files.
	Shared string
	// GitConfig is the system-wide git config that commands would have had. The one that
	// [Guard.Env] names includes it.
	GitConfig string
	// GitIgnore holds whole lines for git's ignore file, to come before those for the secret files.
	GitIgnore string

	// Notify is called for each event, and must not call the guard.
	Notify func(Event)

	// observes is set for an [Observer], which must leave every file as it is.
	observes bool

	// These two are for tests.
	now  func() time.Time // The clock, if not the system's.
	poll bool             // Look for changes as on a system that has no events.
}

// canMask reports whether commands can be kept from a file at all.
func (c Config) canMask() bool { return c.Mounts || c.Mask != nil }

// commandsMayReadSecrets reports whether what a command writes may come from a secret file. An observer does
// not know.
func (c Config) commandsMayReadSecrets() bool {
	return c.observes || !c.canMask() || c.UsableSecrets != nil
}

// normalized returns c with this package's spelling of paths, and with a clock and a Notify.
func (c Config) normalized() Config {
	c.Skip = slashedAll(c.Skip)
	c.ProtectedPaths = slashedAll(c.ProtectedPaths)
	c.Pinned = slashedAll(c.Pinned)
	if c.Shared != "" {
		c.Shared = gitfs.Slashed(c.Shared)
	}
	c.Roots = slices.Clone(c.Roots)
	for i, root := range c.Roots {
		c.Roots[i].Path = gitfs.Slashed(root.Path)
	}
	if c.now == nil {
		c.now = time.Now
	}
	notify := c.Notify
	c.Notify = func(e Event) {
		if notify != nil {
			e.Path = gitfs.Native(e.Path)
			notify(e)
		}
	}
	return c
}

func slashedAll(names []string) (slashed []string) {
	for _, name := range names {
		slashed = append(slashed, gitfs.Slashed(name))
	}
	return slashed
}

// openRoots gives a handle to each folder that has none. It returns the single files that have
// none separately, since they cannot be watched.
func openRoots(roots []Root) (opened, singleFiles []Root, _ error) {
	for _, root := range roots {
		var err error
		if root.Back == nil {
			root.Back, err = files.Root(gitfs.Native(root.Path))
			root.ownsBack = true
		}
		switch {
		case errors.Is(err, syscall.ENOTDIR):
			singleFiles = append(singleFiles, root)
		case err != nil:
			closeRoots(opened)
			return nil, nil, fmt.Errorf("opening %s: %w", gitfs.Native(root.Path), err)
		default:
			opened = append(opened, root)
		}
	}
	return opened, singleFiles, nil
}

func closeRoots(roots []Root) {
	for _, root := range roots {
		if root.ownsBack {
			closeQuietly(root.Back)
		}
	}
}
