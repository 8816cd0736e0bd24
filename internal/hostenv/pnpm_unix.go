//go:build unix

package hostenv

import (
	"cmp"
	_ "embed" // for pnpmScript
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/hostenv/caches"
)

// pnpm records the path of its store in node_modules, and refuses to work there with any other store.
// So pnpm in the jail is told the path of the user's store. Where that has an overlay, nothing more is
// needed. Elsewhere pnpmScript gives it a private store, and records the user's.
//
//go:embed pnpm.sh
var pnpmScript string

// pnpmPrograms are the programs that can start pnpm. pnpmScript stands in front of each that the user has.
var pnpmPrograms = []string{"pnpm", "pnpx", "pn", "pnx", "npx", "corepack"}

// pnpmConfigPlace returns the place of the folder with pnpm's settings.
func pnpmConfigPlace() string {
	if runtime.GOOS == "darwin" {
		return "Library/Preferences/pnpm"
	}
	return ".config/pnpm"
}

// addPNPM sets pnpm up for a user who has it. It puts the folder of pnpmScript in front of the PATH in env.
func (b *builder) addPNPM(npm npmSettings, env environment) error {
	p := b.policy
	store := b.pnpmStore(npm)
	withPath := *p
	withPath.Env = env.list()
	if TrustedProgram(&withPath, "pnpm") == "" && !paths.Exists(store) {
		return nil
	}

	// Up to version 10 pnpm reads rc. Later ones read the other two files, and not npm's global one.
	quotedStore, _ := json.Marshal(store) // a string can always be encoded
	b.copyToHome(pnpmConfigPlace()+"/rc", fmt.Sprintf("store-dir=%s\nupdate-notifier=false\n", quotedStore))
	b.copyToHome(pnpmConfigPlace()+"/config.yaml", fmt.Sprintf("storeDir: %s\nupdateNotifier: false\n", quotedStore))
	b.copyToHome(pnpmConfigPlace()+"/auth.ini", strings.Join(npm.lines, "\n"))

	const folder = "pnpm"
	script := fmt.Sprintf("#!/bin/sh\nuser_store=%s\nown_store=%s\n%s",
		quote.POSIX(store), quote.POSIX(filepath.Join(p.Home(), ".pnpm-store")), pnpmScript)
	for _, program := range pnpmPrograms {
		name := filepath.Join(folder, program)
		if TrustedProgram(&withPath, program) == "" {
			continue
		}
		if err := writeDefault(p, name, script); err != nil {
			return err
		}
		if err := os.Chmod(defaultPath(p, name), 0o700); err != nil {
			return err
		}
	}
	env["PATH"] = defaultPath(p, folder) + ":" + env["PATH"]
	return nil
}

// pnpmStore returns the path of the store that the user's pnpm takes for the workspace. It need not exist.
func (b *builder) pnpmStore(npm npmSettings) string {
	var config struct {
		StoreDir string `yaml:"storeDir"`
	}
	folder := b.locate(pnpmConfigPlace())
	_ = yaml.Unmarshal([]byte(b.trustedText(filepath.Join(folder, "config.yaml"))), &config) // pnpm reports it
	chosen := b.expandTilde(cmp.Or(
		b.env.lowerOrUpper("pnpm_config_store_dir"), b.env.lowerOrUpper("npm_config_store_dir"),
		config.StoreDir, npm.pnpmStore, parseNPMSettings(b.trustedLines(filepath.Join(folder, "rc"))).pnpmStore,
	))
	if filepath.IsAbs(chosen) {
		return filepath.Clean(chosen)
	}
	return storeForDisk(b.locate(caches.PNPMStore), paths.Real(b.policy.Workspace[0]))
}

// storeForDisk returns the store that pnpm chooses by itself. It needs hard links, so for a workspace on
// another file system than homeStore it makes one in the topmost folder there that the user can write.
func storeForDisk(homeStore, workspace string) string {
	store := homeStore
	disk := deviceOf(workspace)
	if disk == deviceOf(homeStore) {
		return store
	}
	for dir := filepath.Dir(workspace); deviceOf(dir) == disk; dir = filepath.Dir(dir) {
		if unix.Access(dir, unix.W_OK) == nil {
			store = filepath.Join(dir, ".pnpm-store")
		}
		if isRoot(dir) {
			break
		}
	}
	return store
}

// deviceOf identifies the file system on which a path is, or would be made.
func deviceOf(path string) string {
	var stat unix.Stat_t
	for unix.Stat(path, &stat) != nil && !isRoot(path) {
		path = filepath.Dir(path)
	}
	return fmt.Sprint(stat.Dev) // its type differs between systems
}
