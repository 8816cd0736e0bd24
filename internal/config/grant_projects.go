package config

// A grant of the setting "workspace" adds a project: a further workspace folder, whose undo history is
// in the state folder that a server of its own would use.

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/statedir"
)

const (
	// ProjectSetting is the setting of a [Grant] that adds a project.
	ProjectSetting = "workspace"
	// ProjectFlag gives such a grant to `termjail allow`, where --workspace says whose grants are meant.
	ProjectFlag = "--add-workspace"
)

// OwnWorkspace returns Workspace without Projects.
func (c *Config) OwnWorkspace() []string {
	return slices.Clip(c.Workspace[:len(c.Workspace)-len(c.Projects)])
}

// addProjects puts the granted projects after the workspace. It passes over one that is part of the
// workspace already.
func (l *loader) addProjects() error {
	var folders []string
	for _, v := range l.workspace {
		folders = append(folders, paths.Real(l.absolute(v)))
	}
	for _, v := range l.projects {
		project := paths.Real(l.absolute(v))
		if paths.WithinAny(project, folders) {
			continue
		}
		if err := l.checkProject(project, folders); err != nil {
			return v.wrap(err)
		}
		folders = append(folders, project)
		l.workspace = append(l.workspace, v)
		l.Projects = append(l.Projects, project)
	}
	return nil
}

func (l *loader) checkProject(project string, workspace []string) error {
	if isGone(project) {
		return errors.New("there is no such folder; create it, or name one that exists")
	}
	for _, folder := range workspace {
		if paths.Within(folder, project) {
			return fmt.Errorf("that contains the workspace %s, whose changes would then be in two histories; "+
				"add the projects in it one by one", quoted(folder))
		}
	}
	// One whitelist holds for all of a server's commands, and is read only at its start.
	if _, err := os.Lstat(filepath.Join(project, workspaceRulesName)); err == nil && !l.noDiscover {
		return fmt.Errorf("that project has a whitelist of its own, %s, which would not hold here; "+
			"start a server in that folder, or name it after --workspace where the server is started",
			workspaceRulesName)
	}
	return nil
}

// unusedGrantsNotices names the projects that have grants of their own, which only their own servers get.
func (c *Config) unusedGrantsNotices() (notices []string) {
	for _, project := range c.Projects {
		if len(GrantFolder(statedir.For(c.StateRoot, project)).List()) > 0 {
			notices = append(notices, fmt.Sprintf("What was granted in %s itself holds only for a server that is "+
				"started there. Here the grants of %s hold.", quotedIfOdd(project), quotedIfOdd(c.Workspace[0])))
		}
	}
	return notices
}

// OtherWorkspaces returns the first folder of each other workspace whose servers can work in this one,
// because they have it as a project, or a folder around it.
func (c *Config) OtherWorkspaces() (others []string) {
	for _, stateDir := range statedir.List(c.StateRoot) {
		records := statedir.Records(stateDir)
		if stateDir == c.StateDir || len(records) == 0 {
			continue
		}
		var folders []string
		for _, record := range records {
			folders = append(folders, record.Workspaces...)
		}
		other := &Config{StateDir: stateDir, Approvals: c.Approvals}
		for _, grants := range append(other.OfRunningServers(), other.Lasting()) {
			for _, g := range grants.withoutHosts() {
				if g.Setting == ProjectSetting {
					folders = append(folders, g.Value)
				}
			}
		}
		if paths.WithinAny(c.Workspace[0], folders) {
			others = append(others, records[0].Workspaces[0])
		}
	}
	return others
}
