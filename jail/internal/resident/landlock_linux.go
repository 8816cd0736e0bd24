package resident

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail/internal/layout"
	"github.com/termjail/termjail/jail/internal/linux/plan"
	"github.com/termjail/termjail/jail/internal/wire"
)

const (
	readRights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	// fileRights are all that apply to a file that is no folder.
	fileRights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate |
		ll.AccessFSIoctlDev
	// writeRights leaves out making device nodes, and connecting to sockets that were made outside.
	writeRights = readRights | fileRights | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeDir |
		ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym | ll.AccessFSRefer
)

// A pathRule allows some rights on a file, or beneath a folder.
type pathRule struct {
	path   string
	rights landlock.AccessFSSet
}

// newRuleset returns a Landlock ruleset that is not yet enforced. terminals are handles on the
// host's terminals that commands may open. With namespaces, the jail's root must be in place.
func newRuleset(spec *wire.Spec, terminals []*os.File) (*os.File, error) {
	rules, err := pathRules(spec.Plan, spec.Layout)
	if err != nil {
		return nil, err
	}
	config := landlockConfig(spec.Plan)
	fd, _, err := config.NewRulesetFD()
	if err != nil {
		return nil, err
	}
	ruleset := os.NewFile(uintptr(fd), "Landlock ruleset")

	if spec.Plan.AllowsTCPByPort() && spec.Plan.ABI >= plan.ABITCP {
		for _, to := range spec.Reachable {
			port := ll.NetPortAttr{AllowedAccess: ll.AccessNetConnectTCP, Port: uint64(to.Address.Port())}
			err = errors.Join(err, ll.LandlockAddNetPortRule(fd, &port, 0))
		}
	}
	for _, terminal := range terminals {
		err = errors.Join(err, allowFile(fd, terminal, fileRights&config.HandledAccessFS))
	}
	for _, rule := range rules {
		file, openErr := layout.OpenReal(rule.path)
		if openErr != nil {
			continue // a path that has gone, or is out of the user's reach, is just not allowed
		}
		err = errors.Join(err, allowFile(fd, file, rule.rights&config.HandledAccessFS))
		_ = file.Close()
	}
	if err != nil {
		return nil, errors.Join(err, ruleset.Close())
	}
	return ruleset, nil
}

// allowFile adds a rule for an open file or folder to a ruleset.
func allowFile(rulesetFD int, file *os.File, rights landlock.AccessFSSet) error {
	if info, err := file.Stat(); err != nil || !info.IsDir() {
		rights &= fileRights
	}
	beneath := ll.PathBeneathAttr{ParentFd: int(file.Fd()), AllowedAccess: uint64(rights)}
	if err := ll.LandlockAddPathBeneathRule(rulesetFD, &beneath, 0); err != nil {
		return fmt.Errorf("allowing %q: %w", file.Name(), err)
	}
	return nil
}

// landlockConfig returns exactly what the plan's ABI is to check. A best-effort
// configuration would not say if it enforced nothing.
func landlockConfig(p plan.Plan) landlock.Config {
	config := []landlock.Config{
		landlock.V1, landlock.V2, landlock.V3, landlock.V4, landlock.V5, landlock.V6,
		landlock.V7, landlock.V8, landlock.V9, landlock.V10, landlock.V11,
	}[p.ABI-1]
	// Landlock knows ports but not addresses, so it cannot tell the jail's own listeners from
	// other hosts. It refuses every connection, and the broker makes the allowed ones.
	config.HandledAccessNet = 0
	if p.OfflineOnHostNetwork() && p.ABI >= plan.ABITCP {
		config.HandledAccessNet = ll.AccessNetConnectTCP
	}
	return config
}

// pathRules returns the files that Landlock allows.
func pathRules(p plan.Plan, l *layout.Layout) ([]pathRule, error) {
	rules := basePathRules(p)
	// Landlock can leave a path out only by allowing each entry beside it, which also shuts out
	// entries that are made later. So it is not done in a writable folder, nor where a mount or
	// the file's mode already keeps commands out.
	var denied []string
	for _, g := range l.NestedDenials() {
		if !p.Namespaces && !l.Parent(g).Writable() && userCanReach(g.Path) {
			denied = append(denied, g.Path)
		}
	}
	for _, g := range l.Grants {
		switch {
		case g.Writable() && layout.IsDevice(g.Path):
			rules = append(rules, pathRule{g.Path, writeRights})
		case g.Writable():
			rules = append(rules, pathRule{g.Path, writableFolderRights(p)})
		case g.Access != layout.Denied:
			readable, err := readableExcept(g.Path, denied)
			if err != nil {
				return nil, err
			}
			rules = append(rules, readable...)
		}
	}
	return rules, nil
}

// writableFolderRights returns the rights of commands themselves in a folder that they may change.
// With the write gate, they only read there, and the broker makes their changes.
func writableFolderRights(p plan.Plan) landlock.AccessFSSet {
	if p.Duties().Writes {
		return readRights
	}
	return writeRights
}

// basePathRules returns the rules for the files that commands have under any policy.
func basePathRules(p plan.Plan) []pathRule {
	rules := []pathRule{{"/proc", readRights}, {"/dev/ptmx", fileRights}, {"/dev/pts/ptmx", fileRights}}
	if p.Namespaces {
		// The mounts decide what there is in these folders, and what of it can change.
		rules = []pathRule{
			{"/", ll.AccessFSReadDir},
			{"/proc", readRights | fileRights},
			{"/dev", readRights},
			{"/dev/pts", readRights | fileRights},
			{"/dev/shm", writableFolderRights(p)},
			{"/tmp", writableFolderRights(p)},
			{sharedDir, readRights},
		}
	}
	for _, name := range layout.Devices {
		rules = append(rules, pathRule{"/dev/" + name, fileRights})
	}
	return rules
}

// userCanReach reports whether the user can read or enter a path, or could create or replace it.
func userCanReach(path string) bool {
	if unix.Access(path, unix.R_OK) == nil || unix.Access(path, unix.X_OK) == nil {
		return true
	}
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		if err := unix.Access(dir, unix.W_OK); !errors.Is(err, unix.ENOENT) {
			return err == nil
		}
	}
}

// readableExcept returns rules that make all at and beneath path readable, apart from the denied paths.
func readableExcept(path string, denied []string) ([]pathRule, error) {
	if slices.Contains(denied, path) {
		return nil, nil
	}
	if !slices.ContainsFunc(denied, func(d string) bool { return paths.Within(d, path) }) {
		return []pathRule{{path, readRights}}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	rules := []pathRule{{path, ll.AccessFSReadDir}}
	for _, e := range entries {
		if e.Type() == fs.ModeSymlink {
			continue // Landlock checks the file that a link leads to
		}
		beneath, err := readableExcept(filepath.Join(path, e.Name()), denied)
		if err != nil {
			return nil, err
		}
		rules = append(rules, beneath...)
	}
	return rules, nil
}
