package guard

import (
	"errors"
	"strings"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/gitconfig"
	"github.com/termjail/termjail/internal/base/gitfs"
)

// filter keeps what a command added to a git config or a rebase script from running code outside.
// It leaves the file alone, and reports that it was not parsed, if it cannot make sense of it.
func (e *enforcer) filter(f *protectedFile) (parsed bool, err error) {
	rec := e.baseline.records[f.path]
	accepted, _ := e.baseline.contentOf(rec) // Without a copy, every line counts as new.
	if !f.version.isText() {
		return false, nil
	}
	wanted := f.version
	if rec.required {
		wanted.mode = rec.mode
	}

	var refused []string
	if f.role == classify.RebaseScript {
		wanted.data = string(gitfs.ConfineExec([]byte(f.version.data), []byte(accepted)))
	} else {
		var allowed gitconfig.Change
		allowed, refused, err = e.inspector.splitConfigChange(f.path, regular(accepted), wanted, f.dir.removable)
		if err == nil && len(refused) > 0 {
			wanted.data, err = applyConfigChange(regular(accepted), allowed)
		}
		if err != nil {
			return false, nil
		}
	}

	if wanted != f.version {
		err := e.rewrite(f, wanted, refused)
		if errors.Is(err, errChanged) {
			return true, nil // The newer version raises an event of its own.
		}
		if err != nil {
			return true, err
		}
	}
	rec.role = f.role
	e.accept(f.path, wanted, rec)
	return true, nil
}

// rewrite replaces f with its filtered version, and keeps the command's version aside.
func (e *enforcer) rewrite(f *protectedFile, wanted version, refusedKeys []string) error {
	if f.role == classify.RebaseScript {
		return e.files.replaceIfUnchanged(f.path, wanted, f.info.ID) // No step is lost.
	}
	keptAt, err := e.aside.save(f.path, f.version)
	if err != nil {
		return err
	}
	if err := e.files.replaceIfUnchanged(f.path, wanted, f.info.ID); err != nil {
		return err
	}
	if len(refusedKeys) > 0 {
		e.cfg.Notify(configRefused(f.path, refusedKeys))
	} else {
		e.cfg.Notify(Event{Kind: Reverted, Path: f.path, Detail: keptAt})
	}
	return nil
}

// configRefused returns the event for keys that were kept out of a config.
func configRefused(name string, keys []string) Event {
	const maxKeys = 20
	if len(keys) > maxKeys {
		keys = append(keys[:maxKeys], "...")
	}
	return Event{Kind: ConfigRefused, Path: name, Detail: strings.Join(keys, ", ")}
}

var errNotConfig = errors.New("not a git config")

// diffConfigs returns what turns one config into another.
func diffConfigs(before, after version) (gitconfig.Change, error) {
	old, oldErr := gitconfig.Parse([]byte(before.data))
	now, nowErr := gitconfig.Parse([]byte(after.data))
	if oldErr != nil || nowErr != nil || !before.isText() || !after.isText() {
		return gitconfig.Change{}, errNotConfig
	}
	return gitconfig.Diff(old, now), nil
}

func applyConfigChange(config version, c gitconfig.Change) (string, error) {
	parsed, err := gitconfig.Parse([]byte(config.data))
	if err != nil {
		return "", err
	}
	text, err := parsed.Apply(c)
	return string(text), err
}

// withConfigChange makes the change from before to after in another config. If it cannot, it returns after.
func withConfigChange(config, before, after version) version {
	diff, err := diffConfigs(before, after)
	if err != nil || !config.isText() || after == noFile {
		return after
	}
	if text, err := applyConfigChange(config, diff); err == nil {
		after.data = text
	}
	return after
}
