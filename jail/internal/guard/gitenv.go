package guard

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/dotenv"
	"github.com/termjail/termjail/internal/base/gitconfig"
	"github.com/termjail/termjail/internal/base/gitfs"
	"github.com/termjail/termjail/internal/base/quote"
)

// These are the files that a [gitEnv] keeps in the shared folder.
const (
	systemConfigName = "gitconfig"
	excludesName     = "gitignore"
)

// A gitEnv keeps the files behind [Guard.Env]: a system-wide git config, and the ignore file that
// it names. Without them `git add -A` would fail on the first hidden file.
type gitEnv struct {
	scan *scanner
	// exceptions is the enforcer's map of that name.
	exceptions map[string]exception
	// shared is the folder [Config.Shared].
	shared *rootFiles
	// passedOver holds a gate's stubs for new hooks, and the tracked files whose removal it is holding back.
	// Git must neither add these, nor refuse to check out another version over them.
	passedOver map[string]bool
}

// openGitEnv writes the files for the first time.
func openGitEnv(scan *scanner, exceptions map[string]exception) (*gitEnv, error) {
	dir, err := os.Open(gitfs.Native(scan.cfg.Shared))
	if err != nil {
		return nil, err
	}
	g := &gitEnv{scan: scan, shared: newRootFiles([]Root{{Path: scan.cfg.Shared, Writable: true, Back: dir}}, nil)}
	g.exceptions, g.passedOver = exceptions, map[string]bool{}
	return g, g.write()
}

func (g *gitEnv) close() { closeQuietly(g.shared.roots[0].Back) }

// update writes the files again if the hidden files have changed. It does nothing on a nil gitEnv.
func (g *gitEnv) update() {
	if g != nil && g.scan.changed.hiddenPaths {
		_ = g.write() // At worst `git add -A` fails on a hidden file.
	}
}

// write brings the files up to date.
func (g *gitEnv) write() error {
	g.scan.changed.hiddenPaths = false
	cfg := g.scan.cfg
	excludesPath := path.Join(cfg.Shared, excludesName)
	config := gitconfig.Format(
		gitconfig.Entry{Section: "include", Name: "path", Value: cmp.Or(cfg.GitConfig, "/etc/gitconfig")},
		gitconfig.Entry{Section: "core", Name: "excludesFile", Value: gitfs.Native(excludesPath)},
	)
	configErr := g.shared.ensure(path.Join(cfg.Shared, systemConfigName), config)
	excludesErr := g.shared.ensure(excludesPath, cfg.GitIgnore+g.excludeLines())
	return errors.Join(configErr, excludesErr)
}

// ignoreEscaper adds what a line of an ignore file needs beyond a glob: git drops spaces at the
// end, and a line cannot hold a line break. See gitignore(5).
var ignoreEscaper = strings.NewReplacer(" ", `\ `, "\n", "?", "\r", "?")

// excludeLines returns the lines that make git pass over the hidden files.
//
// Git takes each line to start at the top of whichever work tree it runs in. So a file is named
// from the top of its root and of each work tree around it. It is also named from each folder where
// a command could yet start a work tree, as long as that line would match nothing but secrets.
func (g *gitEnv) excludeLines() string {
	s := g.scan
	lines := map[string]bool{}
	maps.DeleteFunc(g.passedOver, func(name string, isSet bool) bool { return !isSet || !s.files.exists(name) })
	names := slices.Concat(sortedKeys(s.hidden), sortedKeys(s.unmasked), sortedKeys(g.passedOver))
	for name, why := range g.exceptions {
		// The assistant's own .env is where the user will put the real values, and a copy may have them already.
		base := path.Base(name)
		isLocal := base == ".env" || strings.HasSuffix(base, ".local")
		mayGetValues := isLocal || why == isCommandsCopy
		if mayGetValues && why != isCommitted && dotenv.IsName(base) && !dotenv.IsTemplate(base) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		root := s.files.rootOf(name)
		if !root.Writable {
			continue
		}
		isDir := s.folders[name] != nil
		for top := path.Dir(name); within(top, root.Path); top = path.Dir(top) {
			rel := relative(name, top)
			if top == root.Path || s.repos.workTrees[top] || s.cfg.Secret.Match(rel, isDir) {
				lines["/"+ignoreEscaper.Replace(quote.Glob(rel))+"\n"] = true
			}
			if top == "/" {
				break
			}
		}
	}
	return strings.Join(sortedKeys(lines), "")
}
