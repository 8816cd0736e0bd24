// Package bundle describes termjail as an extension of Claude Desktop, a .mcpb file. The user of
// an extension fills in a form, and cannot give flags. [Manifest] declares that form, and [Flags]
// turns its values into flags.
package bundle

import (
	"os"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/install/hosts"
)

// A Setting is a field of the extension's form.
type Setting struct {
	// Flag is the name of the flag that it stands for, without dashes.
	Flag               string
	Title, Description string
	Kind               Kind
	// Variable is set for a field that may hold secrets. The host stores its value as a secret, and
	// passes it in this variable, since other users of the machine can read a program's arguments.
	Variable string
}

// A Kind is what a field holds.
type Kind int

// These are the kinds of field. A List is text with a semicolon between its items.
const (
	Text Kind = iota
	List
	Switch
	Folders
)

// CleanUp is the Flag of the one setting that is not a flag of the server. It asks for [RemoveState].
const CleanUp = "clean-up"

// Settings is the form, in order. Every flag that a refusal can suggest to the user must have a field.
var Settings = []Setting{{
	Flag: "workspace", Title: "Workspace", Kind: Folders,
	Description: "The folders that the assistant may change. Commands start in the first. It can ask you for more.",
}, {
	Flag: "read-only", Title: "Read only", Kind: Switch,
	Description: "Let nothing in the workspace change.",
}, {
	Flag: "network", Title: "Network", Kind: Text,
	Description: "off, packages (to allow npm install, pip install and the like) or on. Empty means off, where " +
		`the computer can close the network. On Windows 11, packages also needs "Allow localhost". ` +
		"An older Windows cannot close it, and refuses commands if you write off or packages.",
}, {
	Flag: "allow-loopback", Title: "Allow localhost", Kind: Switch,
	Description: "For Windows. Lets commands connect to this computer, which dev servers, many tests, Python's " +
		"asyncio and installing packages need. They can then also reach your own services, such as a database.",
}, {
	Flag: "allow-domain", Title: "Allowed domains", Kind: List,
	Description: "Hosts that commands may reach, as in: example.com; *.example.org",
}, {
	Flag: "allow-port", Title: "Allowed ports", Kind: List,
	Description: "Ports of this computer that commands may reach, as for a database: 5432; 6379",
}, {
	Flag: "publish", Title: "Published ports", Kind: List,
	Description: "Ports in the jail that your browser may reach, as for a dev server: 5173",
}, {
	Flag: "git-remote", Title: "Git repositories", Kind: List,
	Description: "Repositories that git may fetch with your login, which the assistant never sees, " +
		"as in: https://example.com/team/app.git",
}, {
	Flag: "git-push", Title: "Branches to push to", Kind: List,
	Description: "Branches of those repositories that the assistant may push to, as in: agent/*; drafts",
}, {
	Flag: "sign-commits", Title: "Sign commits", Kind: Switch,
	Description: "Sign the assistant's commits and tags with your key, which it never sees.",
}, {
	Flag: "credential", Title: "Keys for services", Kind: List,
	Description: "Keys of the workspace's .env, each with the one host that gets it. Commands see a placeholder. " +
		"Write the key's name and not its value, as in: API_KEY=api.example.com",
}, {
	Flag: "allow-read", Title: "More folders to read", Kind: Folders,
	Description: "Folders outside the workspace that commands may read.",
}, {
	Flag: "allow-write", Title: "More folders to write", Kind: Folders,
	Description: "Folders outside the workspace that commands may change. There is no undo in them.",
}, {
	Flag: "use-secret", Title: "Secret files for programs", Kind: List,
	Description: "Secret files that commands may read, while their values are blanked in what the assistant " +
		"sees, as in: .env; .env.local",
}, {
	Flag: "hide", Title: "More secret files", Kind: List,
	Description: "Files that the assistant may neither read nor change, besides .env and keys, as in: taxes; *.sqlite",
}, {
	Flag: "reveal", Title: "Revealed files", Kind: List,
	Description: "Secret files that the assistant may use after all, as in: .env.test; certs/*.pem",
}, {
	Flag: "protect", Title: "More protected files", Kind: List,
	Description: "Files that the assistant may read, and change only if you approve, as in: originals; Makefile",
}, {
	Flag: "unprotect", Title: "Unprotected files", Kind: List,
	Description: "Protected files that the assistant may change after all, as in: .vscode",
}, {
	Flag: "env", Title: "Variables", Kind: List, Variable: "TERMJAIL_BUNDLE_VARIABLES",
	Description: "Variables for commands, as in: NODE_ENV=test; JAVA_HOME",
}, {
	Flag: "shell", Title: "Shell", Kind: Text,
	Description: "The program that runs commands. Empty means bash, and on Windows PowerShell or else cmd.",
}, {
	Flag: "whitelist", Title: "Whitelist", Kind: List,
	Description: "If given, only these programs run, as in: git status; npm",
}, {
	Flag: "allow-python", Title: "Python tools", Kind: Switch,
	Description: "Offer python_code and python_file.",
}, {
	Flag: "open-with", Title: "Program that opens files", Kind: Text,
	Description: "Lets the assistant open a file of the workspace in this program, which runs outside the jail.",
}, {
	Flag: "max-wait", Title: "Longest wait", Kind: Text,
	Description: "The seconds after which a call answers, while its command goes on. Empty means " + hosts.MaxWait +
		", since Claude Desktop may cancel a call after 60.",
}, {
	Flag: "timeout", Title: "Time limit", Kind: Text,
	Description: "The seconds for a command that asks for none. Empty means 600.",
}, {
	Flag: "max-timeout", Title: "Longest time limit", Kind: Text,
	Description: "The most seconds that any command gets. Empty means no limit.",
}, {
	Flag: "max-memory", Title: "Memory limit", Kind: Text,
	Description: "As in 4G. Empty means half of the memory.",
}, {
	Flag: "max-processes", Title: "Process limit", Kind: Text,
	Description: "Empty means 2048.",
}, {
	Flag: "max-output-size", Title: "Stored output", Kind: Text,
	Description: "The megabytes that are kept of a command's output. Empty means 64.",
}, {
	Flag: "undo-size", Title: "Undo history size", Kind: Text,
	Description: "Empty means 2G, and 0 turns undo off.",
}, {
	Flag: "undo-total-size", Title: "Size of all undo histories", Kind: Text,
	Description: "For all workspaces together. Empty means 10G.",
}, {
	Flag: "accept-open", Title: "Accepted gaps", Kind: List,
	Description: "Guarantees that this machine cannot give, and that you do without, as in: network",
}, {
	Flag: "without", Title: "Mechanisms to leave out", Kind: List,
	Description: "Only for troubleshooting, since the jail gets weaker. On Windows, psec opens your other " +
		"files and the network to commands.",
}, {
	Flag: CleanUp, Title: "Clean up", Kind: Switch,
	Description: "Turn this on before you remove termjail. It deletes the workspace's undo history, " +
		"stored scripts and caches, takes off any label that is left on your files, and offers no tools.",
}}

// Find returns the setting for a flag, which is given without its dashes.
func Find(flag string) (Setting, bool) {
	if i := slices.IndexFunc(Settings, func(s Setting) bool { return s.Flag == flag }); i >= 0 {
		return Settings[i], true
	}
	return Setting{}, false
}

// key returns the setting's name in the manifest.
func (s Setting) key() string { return strings.ReplaceAll(s.Flag, "-", "_") }

// placeholderPrefix starts an argument that the host replaces with the value of a field. If the
// field is empty, the host leaves the placeholder as it is.
const placeholderPrefix = "${user_config."

// placeholder returns what stands for the field's value in the manifest.
func (s Setting) placeholder() string { return placeholderPrefix + s.key() + "}" }

// Flags turns the arguments and variables that the manifest gives into ordinary flags. The arguments
// have the settings' flags, each followed by whatever the host made of its placeholder. Flags unsets
// the variables, so that no program that termjail starts inherits them.
func Flags(args []string) (flags []string) {
	add := func(s Setting, text string) {
		for _, value := range s.values(text) {
			flags = append(flags, "--"+s.Flag+"="+value)
		}
	}
	var current Setting
	for _, arg := range args {
		name, isFlag := strings.CutPrefix(arg, "--")
		if s, isSetting := Find(name); isFlag && isSetting {
			current = s
			continue
		}
		add(current, arg)
	}
	for _, s := range Settings {
		if s.Variable != "" {
			add(s, os.Getenv(s.Variable))
			_ = os.Unsetenv(s.Variable) // it fails only for a name that is not valid
		}
	}
	return flags
}

// values returns the values in one argument of a setting. An empty field, or a switch that is off, has none.
func (s Setting) values(arg string) (values []string) {
	items := []string{arg}
	if s.Kind == List {
		items = strings.Split(arg, ";")
	}
	for _, item := range items {
		if s.Kind != Folders { // a folder is picked and not typed, so its spaces are part of its name
			item = strings.TrimSpace(item)
		}
		isEmpty := item == "" || strings.HasPrefix(item, placeholderPrefix)
		isOff := s.Kind == Switch && item == "false"
		if !isEmpty && !isOff {
			values = append(values, item)
		}
	}
	return values
}
