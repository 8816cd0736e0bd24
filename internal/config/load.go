package config

import (
	"slices"
	"time"

	"github.com/shirou/gopsutil/v3/mem"

	"github.com/termjail/termjail/jail"
)

// A loader builds a Config. A setting that needs no context goes straight into the Config. The others
// wait in the loader's own fields until every source has been read.
type loader struct {
	Config
	locations

	workspace, allowRead, allowWrite            []value
	projects                                    []value
	hide, reveal, useSecret, protect, unprotect []value
	whitelistRules, whitelistFiles              []value
	openFolder, shell, openWith, logDir         value
	acceptOpen                                  []jail.Guarantee
	allowPorts                                  []uint16
	noDiscover                                  bool
	// networkGiven and domainGiven say whether any source has set --network and --allow-domain.
	networkGiven, domainGiven bool

	// workspaceMustExist makes a missing workspace an error, where it would otherwise be created.
	workspaceMustExist bool
	// checkOnly keeps the loader from creating any folder.
	checkOnly bool
	// publishesAtFirstCall puts the ports of --publish in GrantedPorts, and not in Published.
	publishesAtFirstCall bool
	// earlierNotices are about values that the caller has left out.
	earlierNotices []string
}

// Load reads the flags in args, the environment, the config file and the workspace's grants. If all is
// well, it creates the first workspace and the state folder. An error is one line that says what is
// wrong and what to do.
func Load(args []string) (*Config, error) { return newLoader().load(args) }

// newLoader returns a loader that holds the defaults.
func newLoader() *loader {
	l := &loader{Config: Config{
		Timeout:       defaultTimeoutSeconds * time.Second,
		MaxOutputSize: defaultOutputMiB * mebibyte,
		MaxProcesses:  defaultProcesses,
		UndoSize:      defaultUndoSize,
		policy:        jail.Policy{Require: []jail.Guarantee{jail.Writes, jail.TreeKill}},
		spellings:     map[string]string{},
	}}
	if memory, err := mem.VirtualMemory(); err == nil {
		l.MaxMemory = int64(memory.Total / 2)
	}
	return l
}

func (l *loader) load(args []string) (*Config, error) {
	from, err := l.readSources(args)
	if err != nil {
		return nil, err
	}
	from.notices = l.earlierNotices
	if !l.checkOnly {
		from = l.withoutGoneFolders(from)
	}
	if err := l.build(from); err != nil {
		return nil, err
	}
	if l.publishesAtFirstCall {
		l.GrantedPorts, l.Published = l.Published, nil
	}
	withoutGrants := l.Config
	l.grants = grantState{sources: from, withoutGrants: &withoutGrants}
	if l.checkOnly {
		return &l.Config, nil
	}
	return l.WithCurrentGrants(), nil
}

// build makes l.Config from the values of the sources.
func (l *loader) build(from sources) error {
	if err := l.applySources(from); err != nil {
		return err
	}
	// The order matters: grantPaths finds the folders that commands can write, which the later steps
	// check against, and protectOwnFiles finds the state folder. Nothing is created until all have passed.
	for _, step := range []func() error{
		l.findShell,
		l.grantPaths,
		l.protectOwnFiles,
		l.denyLogDir,
		l.finishNetwork,
		l.addPlaceholders,
		l.findOpenWith,
		l.loadWhitelist,
		l.addPatterns,
		l.createFolders,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	l.finishTimeouts()
	l.finishGuarantees()
	l.finishUndo()
	return nil
}

// sources are the settings as they were read, before any is checked.
type sources struct {
	locations locations
	// values has those of each source in rising order of precedence, starting with the config file.
	values [][]value
	// notices say which values were left out.
	notices []string
}

func (l *loader) readSources(args []string) (sources, error) {
	flags, err := readFlags(args)
	if err != nil {
		return sources{}, err
	}
	variables, err := readVariables()
	if err != nil {
		return sources{}, err
	}
	l.locations, err = findLocations(slices.Concat(variables, flags))
	if err != nil {
		return sources{}, err
	}
	file, err := l.readConfigFile()
	return sources{locations: l.locations, values: [][]value{file, variables, flags}}, err
}

func (l *loader) applySources(from sources) error {
	l.locations = from.locations
	l.Notices = slices.Clone(from.notices)
	// The profile comes first, since it changes the defaults that the other settings override.
	if err := l.chooseProfile(slices.Concat(from.values...)); err != nil {
		return err
	}
	const afterFile = 1
	for _, source := range slices.Insert(slices.Clone(from.values), afterFile, l.otherServersVariables()) {
		if err := l.apply(source); err != nil {
			return err
		}
	}
	return nil
}

// apply takes the values of one source. A single value replaces that of an earlier source, and a list
// adds to it. Only the list of workspaces is replaced.
func (l *loader) apply(source []value) error {
	if slices.ContainsFunc(source, func(v value) bool { return v.setting.name == "workspace" }) {
		l.workspace = nil
	}
	for _, v := range source {
		if err := v.setting.set(l, v); err != nil {
			return v.wrap(err)
		}
	}
	return nil
}

// finishTimeouts keeps the default timeout within the maximum.
func (l *loader) finishTimeouts() {
	// In the whitelist profile, --timeout is also the most that a call can ask for.
	if l.Profile == Whitelist {
		l.MaxTimeout = stricterLimit(l.Timeout, l.MaxTimeout)
	}
	l.Timeout = stricterLimit(l.Timeout, l.MaxTimeout)
}

// stricterLimit returns the shorter of two time limits, where zero means no limit.
func stricterLimit(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// finishGuarantees drops the required guarantees that the user accepts to be open.
func (l *loader) finishGuarantees() {
	l.policy.Require = slices.DeleteFunc(l.policy.Require, func(g jail.Guarantee) bool {
		return slices.Contains(l.acceptOpen, g)
	})
}

// appendNew appends item to list, unless it is there already.
func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
