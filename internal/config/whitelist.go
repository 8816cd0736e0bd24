package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/termjail/termjail/internal/permit/whitelist"
)

// workspaceRulesName is the file of whitelist rules that a workspace may have at its top.
const workspaceRulesName = ".terminalmcp"

// loadWhitelist merges the rules of --whitelist, of --whitelist-file and of the workspaces. Naming a file,
// or choosing the whitelist profile, turns the whitelist on even if there are no rules.
func (l *loader) loadWhitelist() error {
	list := &whitelist.List{}
	for _, v := range l.whitelistRules {
		if err := list.Add(v.text); err != nil {
			return v.wrap(err)
		}
	}
	for _, v := range l.whitelistFiles {
		err := l.addRulesFile(list, l.absolute(v))
		if errors.Is(err, fs.ErrNotExist) {
			return v.errorf("there is no such file; name one with a rule on each line")
		}
		if err != nil {
			return err
		}
	}
	if !l.noDiscover {
		for _, dir := range l.Workspace {
			err := l.addRulesFile(list, filepath.Join(dir, workspaceRulesName))
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	if list.Len() > 0 || len(l.whitelistFiles) > 0 || l.Profile == Whitelist {
		l.Whitelist = list
	}
	l.noticeMisspeltPrograms(list)
	return nil
}

// noticeMisspeltPrograms tells of a rule such as "!gti push", which forbids nothing that is allowed.
func (l *loader) noticeMisspeltPrograms(list *whitelist.List) {
	allowed, onlyDenied := list.Programs()
	for _, name := range onlyDenied {
		near := Nearest(name, allowed)
		if near == "" {
			continue
		}
		if _, err := exec.LookPath(name); err != nil {
			l.Notices = append(l.Notices, fmt.Sprintf(
				"The whitelist's rule for %s restricts nothing, as there is no such program. Was %s meant?",
				quoted(name), quoted(near)))
		}
	}
}

// addRulesFile adds a file's rules to list, and protects the file so that commands cannot add their own.
func (l *loader) addRulesFile(list *whitelist.List, file string) error {
	data, err := readRulesFile(file)
	if err != nil {
		return fmt.Errorf("the whitelist %s cannot be read: %w", quoted(file), cause(err))
	}
	l.policy.ProtectedPaths = appendNew(l.policy.ProtectedPaths, file)
	if err := list.AddFile(data); err != nil {
		return fmt.Errorf("%s:%w", quotedIfOdd(file), err) // the error starts with the line's number
	}
	return nil
}

func readRulesFile(file string) ([]byte, error) {
	info, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return nil, errors.New("it is no regular file, or is over the limit of 1 MiB")
	}
	return os.ReadFile(file)
}
