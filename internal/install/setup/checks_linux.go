package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/rootcopy"
)

// ErrNotRoot is the error for a user other than root.
var ErrNotRoot = errors.New("setup needs root")

// checkMachine returns the reason why [Install] cannot work, or would not be safe.
func checkMachine() error {
	const advice = `; "termjail doctor" says whether this machine lacks anything`
	enabled, _ := os.ReadFile("/sys/module/apparmor/parameters/enabled")
	switch {
	case strings.TrimSpace(string(enabled)) != "Y":
		return errors.New("AppArmor is not enabled here, so it restricts nothing" + advice)
	case !paths.Exists(rootcopy.AppArmorABI) || !paths.Exists(findParser()):
		return errors.New("AppArmor 4 is not installed here, and no older one restricts user namespaces" + advice)
	case os.Geteuid() != 0:
		return ErrNotRoot
	case loadsLibraries():
		return errors.New("this build loads shared libraries, through which any program could use its profile; " +
			"take a release, or build it with CGO_ENABLED=0")
	}
	return checkOnlyRootWrites(rootcopy.Path)
}

// findParser does not search the PATH, which may be the user's.
func findParser() string {
	if paths.Exists("/usr/sbin/apparmor_parser") {
		return "/usr/sbin/apparmor_parser"
	}
	return "/sbin/apparmor_parser"
}

// loadsLibraries reports whether the running program may be linked dynamically, and so obey LD_PRELOAD.
func loadsLibraries() bool {
	info, ok := debug.ReadBuildInfo()
	return !ok || slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "1"}) ||
		slices.Contains(info.Settings, debug.BuildSetting{Key: "-buildmode", Value: "pie"})
}

// checkOnlyRootWrites returns an error if a user other than root could choose the file at path. A link on
// the way is an error too, because AppArmor goes by real paths.
func checkOnlyRootWrites(path string) error {
	const groupOrOthersWrite = 0o022
	for ; path != "/"; path = filepath.Dir(path) {
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if info.Mode().Type() == fs.ModeSymlink {
			return fmt.Errorf("%s is a link, and AppArmor goes by real paths; install the .deb instead", path)
		}
		if stat, ok := info.Sys().(*syscall.Stat_t); !ok || stat.Uid != 0 || info.Mode()&groupOrOthersWrite != 0 {
			return fmt.Errorf("users other than root can change %s, and could so use the profile for any program; "+
				"run chown root %[1]s and chmod go-w %[1]s, or install the .deb instead", path)
		}
	}
	return nil
}
