package server

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/base/text"
	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/jail"
	"github.com/termjail/termjail/server/internal/command"
	"github.com/termjail/termjail/server/internal/tool"
)

// Some hosts cut instructions and descriptions at 2 KB, so whatever the user
// chose gets only a share of that.
const (
	maxInstructionsBytes = 2000
	maxListBytes         = 140
	maxNoticesBytes      = 360
)

// systemName is the operating system, as the model is told it.
var systemName = cmp.Or(
	map[string]string{"linux": "Linux", "windows": "Windows", "darwin": "macOS"}[runtime.GOOS],
	runtime.GOOS,
)

// offersRequests reports whether request_access is listed. The instructions and the notes depend on that,
// so it must be known before any tool is made.
func offersRequests(cfg *config.Config) bool {
	isDefaultProfile := cfg.Profile == "" || cfg.Profile == config.Default
	isWanted := isSelected(cfg.Tools, requestAccessName, tool.TerminalGroup) ||
		slices.Contains(cfg.Tools, tool.FilesGroup)
	isStateTrusted := cfg.Approvals != ""
	return isDefaultProfile && isWanted && isStateTrusted
}

// describeWayOut follows words such as "A refusal says why".
func (s *Server) describeWayOut() string {
	if offersRequests(s.cfg) {
		return "and how to ask the user, as by request_access, which also adds a project. Do not look for a way round."
	}
	return "and how the user can allow it. Pass that on, and do not look for a way round."
}

// instructions returns what the server tells the model of itself as a whole.
func (s *Server) instructions() string {
	var instructions string
	if s.runsCommands {
		instructions = "termjail is the user's real terminal, and acts on their real files. " +
			s.describeShell() + "\n\n" + s.aboutPolicy
	} else {
		instructions = "termjail's tools act on the user's real files, in the workspace (" +
			listPaths(s.cfg.Workspace) + ") and nowhere that the user has not allowed. " +
			"A refusal says why, " + s.describeWayOut()
	}
	if len(s.cfg.Notices) > 0 {
		instructions += "\n\nTell the user: " + text.Clip(strings.Join(s.cfg.Notices, " "), maxNoticesBytes)
	}
	return s.describeTools(maxInstructionsBytes-len(instructions)) + instructions
}

// groupPurposes says what the main groups of tools are for, in the words that a model would search for.
var groupPurposes = []struct{ group, purpose string }{
	{tool.TerminalGroup, "run shell commands"},
	{tool.FilesGroup, "read, search and edit files"},
	{tool.UndoGroup, "undo changes"},
}

// describeTools returns a paragraph for a model whose host hides the tools until it searches for them. It says
// what they are for, and names as many as fit in room bytes. It is empty if there is no room even for that.
func (s *Server) describeTools(room int) string {
	var purposes []string
	for _, g := range groupPurposes {
		// request_access is in the terminal group, but comes with the file tools too.
		isInGroup := func(t tool.Tool) bool { return t.Group == g.group && t.Name != requestAccessName }
		if slices.ContainsFunc(s.profile.listed, isInGroup) {
			purposes = append(purposes, g.purpose)
		}
	}
	const end = ".\n\n"
	paragraph := "Find and use termjail's tools"
	if len(purposes) > 0 {
		paragraph += " to " + strings.Join(purposes, ", or ")
	}
	separator := ": "
	for _, t := range s.profile.listed {
		if len(paragraph+separator+t.Name+end) > room {
			break
		}
		paragraph += separator + t.Name
		separator = ", "
	}
	if len(paragraph+end) > room {
		return ""
	}
	return paragraph + end
}

func (s *Server) describeShell() string {
	return fmt.Sprintf("The system is %s and the shell is %s.", systemName, explain.ShellName(s.describedShell.Name))
}

// describePolicy says what the user allowed. It is written before the jail has
// started, so it promises nothing of what is enforced.
func (s *Server) describePolicy() string {
	mode := s.cfg.ExpectMode()
	var b strings.Builder
	verb := "read and write"
	if s.cfg.ReadOnly {
		verb = "read, but not change,"
	}
	fmt.Fprintf(&b, "Commands run in a jail. The user's policy lets them %s the workspace (%s)",
		verb, listPaths(s.cfg.Workspace))
	if len(s.cfg.AllowWrite) > 0 {
		fmt.Fprintf(&b, ", write %s", listPaths(s.cfg.AllowWrite))
	}
	if len(s.cfg.AllowRead) > 0 {
		fmt.Fprintf(&b, ", read %s", listPaths(s.cfg.AllowRead))
	}
	privateFolders := "HOME and TMPDIR are private folders; HOME has links to those paths. "
	if runtime.GOOS == "windows" {
		privateFolders = "USERPROFILE and TEMP are private folders. "
	}
	b.WriteString(", and use the installed programs. " + privateFolders)
	b.WriteString(s.describeNetwork(mode))
	if uses := s.cfg.Credentials.Describe(); len(uses) > 0 {
		fmt.Fprintf(&b, "With the user's credentials, which stay outside, commands can %s. ",
			text.Clip(strings.Join(uses, "; "), maxListBytes))
	}
	b.WriteString("It does not allow the user's other files, sudo, or changes to git hooks and editor settings. ")
	b.WriteString(s.describeSecrets())
	if len(mode.Open) > 0 {
		fmt.Fprintf(&b, "On this machine, count these as open, which means not enforced: %s. "+
			"Keep to the policy all the same. ", strings.Trim(fmt.Sprint(mode.Open), "[]"))
	}
	if s.cfg.Whitelist != nil {
		programs := cmp.Or(text.Clip(s.cfg.Whitelist.String(), maxListBytes), "none")
		b.WriteString("Only these programs run, with no substitutions, loops or assignments: " + programs + ". ")
	}
	if s.hasJobTools {
		b.WriteString("sandbox_info tells how much of this the machine enforces. ")
	}
	b.WriteString("When the jail blocks something, the result's notes say why " + s.describeWayOut())
	return b.String()
}

// describeNetwork returns the sentence of describePolicy about the network.
func (s *Server) describeNetwork(mode jail.Mode) string {
	switch isOn := s.cfg.Network != jail.NetworkOff; {
	case isOn && mode.NoLoopback:
		return "It allows the network, but on this machine nothing reaches localhost. "
	case isOn:
		return "It allows the network. "
	case mode.NoLoopback:
		return "It allows no network, not even a command's own localhost, which Python's asyncio needs. "
	case s.allowsSomeHosts():
		return "Of the network it allows, through the proxy in HTTPS_PROXY, only: " + s.describeHosts() + ". "
	default:
		return "It allows no network, apart from servers that commands start on localhost. "
	}
}

// allowsSomeHosts reports whether commands may reach any host through the proxy.
func (s *Server) allowsSomeHosts() bool {
	return s.cfg.Gateway.Packages || len(s.cfg.Gateway.Rules) > 0
}

// describeTimeouts returns what the description of timeout_secs says in brackets.
func (s *Server) describeTimeouts() string {
	switch usual := s.timeoutFor(command.NewRequest()); {
	case s.cfg.MaxTimeout > 0:
		return fmt.Sprintf("default %g; at most %g", usual.Seconds(), s.cfg.MaxTimeout.Seconds())
	case usual > 0:
		return fmt.Sprintf("default %g; 0 for no limit", usual.Seconds())
	default:
		return "by default, no limit"
	}
}

func listPaths(paths []string) string {
	quoted := make([]string, len(paths))
	for i, path := range paths {
		quoted[i] = quote.Display(path)
	}
	return text.Clip(strings.Join(quoted, ", "), maxListBytes)
}

func (s *Server) describeHosts() string {
	var names []string
	for _, rule := range s.cfg.Gateway.Rules {
		names = append(names, rule.String())
	}
	hosts := text.Clip(strings.Join(names, ", "), maxListBytes)
	if s.cfg.Gateway.Packages {
		hosts = strings.TrimSuffix("package registries, "+hosts, ", ")
	}
	return hosts
}
