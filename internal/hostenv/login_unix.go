//go:build unix

package hostenv

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// loginCacheName is the file, in the state folder, that holds a loginCache.
	loginCacheName    = "login.json"
	loginCacheVersion = 1
	// loginCacheMaxAge bounds how long a change goes unseen if it touches no profile, as a new default
	// version of Node does not.
	loginCacheMaxAge = 10 * time.Minute
)

// usualToolFolders are globs, from the home folder, for what a login shell often puts on the PATH.
// They are used when the shell cannot be asked.
var usualToolFolders = []string{
	".local/bin", "bin", ".cargo/bin", "go/bin", ".pyenv/shims", ".pyenv/bin", ".rbenv/shims",
	".asdf/shims", ".local/share/mise/shims", ".volta/bin", ".bun/bin", ".deno/bin", ".nix-profile/bin",
	".nvm/versions/node/*/bin", "miniconda3/condabin", "anaconda3/condabin", "miniforge3/condabin",
}

// addLoginVariables completes the environment from the user's login shell, because desktop MCP hosts
// start their servers with almost none. It fails only if ctx is done.
func (a *account) addLoginVariables(ctx context.Context, stateDir string) error {
	login := a.loginVariables(ctx, stateDir)
	if err := ctx.Err(); err != nil {
		return err
	}
	loginPath := filepath.SplitList(login["PATH"])
	if len(loginPath) == 0 {
		loginPath = a.guessLoginPath()
	}
	path := mergePaths(filepath.SplitList(a.env["PATH"]), loginPath)
	for name, value := range login {
		if a.env[name] == "" {
			a.env[name] = value
		}
	}
	a.env["PATH"] = strings.Join(path, ":")
	return nil
}

// guessLoginPath returns the standard PATH, and the last match of each of usualToolFolders.
func (a *account) guessLoginPath() []string {
	path := slices.Clone(standardPath)
	for _, glob := range usualToolFolders {
		if matches := globIn(a.home, glob); len(matches) > 0 {
			path = append(path, matches[len(matches)-1])
		}
	}
	return path
}

// mergePaths returns the folders of two PATHs, each once. It keeps the order of each, and what either
// puts ahead of the system's folders stays ahead of them. Where the two disagree, inherited wins.
func mergePaths(inherited, login []string) []string {
	inheritedAhead, inheritedRest := splitAtSystem(inherited)
	loginAhead, loginRest := splitAtSystem(login)
	loginAhead = slices.DeleteFunc(slices.Clone(loginAhead), func(dir string) bool {
		return slices.Contains(inherited, dir)
	})
	var merged []string
	for _, dir := range slices.Concat(inheritedAhead, loginAhead, inheritedRest, loginRest) {
		if dir != "" && !slices.Contains(merged, dir) {
			merged = append(merged, dir)
		}
	}
	return merged
}

// splitAtSystem splits a PATH before the first folder that is on the standard PATH.
func splitAtSystem(path []string) (ahead, rest []string) {
	i := slices.IndexFunc(path, func(dir string) bool { return slices.Contains(standardPath, dir) })
	if i < 0 {
		return path, nil
	}
	return path[:i], path[i:]
}

// A loginCache is the stored answer of the login shell.
type loginCache struct {
	Version int `json:"version"`
	// Stamp changes whenever the shell or one of its profiles does.
	Stamp string      `json:"stamp"`
	Asked time.Time   `json:"asked"`
	Env   environment `json:"env"`
}

func (c loginCache) isCurrent(stamp string) bool {
	return c.Version == loginCacheVersion && c.Stamp == stamp && time.Since(c.Asked).Abs() < loginCacheMaxAge
}

func readLoginCache(stateDir string) (loginCache, error) {
	var cache loginCache
	data, err := readSmall(filepath.Join(stateDir, loginCacheName))
	if err == nil {
		err = json.Unmarshal([]byte(data), &cache)
	}
	return cache, err
}

// askingLogin lets the callers that find no current cache share one run of the shell.
var askingLogin sync.Mutex

// loginVariables returns the variables of interest that the login shell sets, from the cache if that is
// current. It returns none if the shell is not safe to run, or has never answered.
func (a *account) loginVariables(ctx context.Context, stateDir string) environment {
	shell := a.loginShell()
	profiles := a.profiles()
	if shell == "" || !a.isSafeToRun(shell, profiles) {
		return nil
	}
	if a.isExposed(stateDir) {
		// A command could forge the cache, and so choose what the next jail grants.
		return a.askLoginShell(ctx, shell)
	}
	askingLogin.Lock()
	defer askingLogin.Unlock()
	stamp := stampOf(append(profiles, shell))
	old, err := readLoginCache(stateDir)
	if err == nil && old.isCurrent(stamp) {
		return old.Env
	}

	fresh := loginCache{Version: loginCacheVersion, Stamp: stamp, Asked: time.Now()}
	fresh.Env = a.askLoginShell(ctx, shell)
	if len(fresh.Env) == 0 {
		// The shell was probably just slow this time, and its last answer is better than none.
		fresh.Env = old.Env
	}
	if data, err := json.Marshal(fresh); err == nil && ctx.Err() == nil {
		_ = updateFile(stateDir, loginCacheName, string(data)) // without a cache, the next start asks again
	}
	return fresh.Env
}

// stampOf returns a hash of the names, sizes and modification times of those files that exist.
func stampOf(files []string) string {
	sum := sha256.New()
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			fmt.Fprintln(sum, file, info.Size(), info.ModTime().UnixNano())
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}
