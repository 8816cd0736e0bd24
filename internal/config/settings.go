package config

import (
	"strconv"

	"github.com/termjail/termjail/jail"
)

const (
	defaultTimeoutSeconds = 600
	defaultOutputMiB      = 64
	defaultProcesses      = 2048
)

// groups defines every setting.
var groups = []group{
	{title: "Files", settings: []*setting{
		{
			name: "workspace", arg: "DIR...", defaultText: "the current folder",
			help: "Folders that commands can change. They start in the first, which is created if missing.",
			set:  func(l *loader, v value) error { return v.addTo(&l.workspace) },
		},
		{
			name: "open-folder", arg: "DIR", mayBeEmpty: true,
			help: "The absolute path of the folder that an editor has open. " +
				"It takes the place of the current folder as the default workspace.",
			set: func(l *loader, v value) error { return v.storeIn(&l.openFolder) },
		},
		{
			name: "allow-read", arg: "PATH...",
			help: "More files and folders to read.",
			set:  func(l *loader, v value) error { return v.addTo(&l.allowRead) },
		},
		{
			name: "allow-write", arg: "PATH...",
			help: "More files and folders to read and write.",
			set:  func(l *loader, v value) error { return v.addTo(&l.allowWrite) },
		},
		{
			name: "read-only",
			help: "Let nothing in the workspace change.",
			set:  func(l *loader, v value) error { return parseInto(&l.ReadOnly, v, parseSwitch) },
		},
		{
			name: "hide", arg: "GLOB...",
			help: "More secret files, which can be neither read nor written. " +
				"`.env*`, keys and credential files already are.",
			set: func(l *loader, v value) error { return v.addTo(&l.hide) },
		},
		{
			name: "reveal", arg: "GLOB...",
			help: "Files that are not secret after all.",
			set:  func(l *loader, v value) error { return v.addTo(&l.reveal) },
		},
		{
			name: "use-secret", arg: "GLOB...",
			help: "Secret files that commands read as they are. File tools still do not, " +
				"and their values are blanked in results and logs.",
			set: func(l *loader, v value) error { return v.addTo(&l.useSecret) },
		},
		{
			name: "protect", arg: "GLOB...",
			help: "More protected files, which can be read but not written. " +
				"Git's hooks and config, and editor and agent settings, already are.",
			set: func(l *loader, v value) error { return v.addTo(&l.protect) },
		},
		{
			name: "unprotect", arg: "GLOB...",
			help: "Files that are not protected after all.",
			set:  func(l *loader, v value) error { return v.addTo(&l.unprotect) },
		},
	}},
	{title: "Commands", settings: []*setting{
		{
			name: "network", arg: "off|packages|on", defaultText: "`off`",
			help: "`packages` reaches package registries. " +
				"`on` opens IP traffic, but never the host's unix sockets. " +
				"Giving `off`, `packages` or a domain makes `network` a required guarantee.",
			set: (*loader).setNetwork,
		},
		{
			name: "allow-domain", arg: "NAME[:PORT]...",
			help: "Hosts to reach through the proxy, on ports 80 and 443 unless given. " +
				"`*.example.com` covers subdomains.",
			set: (*loader).addDomains,
		},
		{
			name: "allow-port", arg: "N...",
			help: "Ports of your `localhost` that commands can reach, as for a database.",
			set:  func(l *loader, v value) error { return addPorts(&l.allowPorts, v) },
		},
		{
			name: "allow-loopback",
			help: "On Windows, let commands connect to `localhost`: to their own servers, to the proxy, " +
				"and so also to every service of yours that listens there. Other systems do not need it.",
			set: func(l *loader, v value) error { return parseInto(&l.policy.AllowLoopback, v, parseSwitch) },
		},
		{
			name: "publish", arg: "N...",
			help: "Ports in the jail that your `localhost` reaches, as for a dev server.",
			set:  func(l *loader, v value) error { return addPorts(&l.Published, v) },
		},
		{
			name: "env", arg: "NAME[=VALUE]...",
			help: "Variables to pass in or to set. Others are left out, but for a short list.",
			set:  (*loader).addEnv,
		},
		{
			name: "shell", arg: "PATH", defaultText: "bash, else sh; on Windows PowerShell, else cmd",
			help: "The shell that runs commands.",
			set:  func(l *loader, v value) error { return v.storeIn(&l.shell) },
		},
	}},
	{title: "Credentials", settings: []*setting{
		{
			name: "git-remote", arg: "URL...",
			help: "Repositories that git may fetch with your login, which stays outside the jail.",
			set:  (*loader).addGitRemote,
		},
		{
			name: "git-push", arg: "GLOB...",
			help: "Branches of those that git may push to, as in `'agent/*'`. `'URL#GLOB'` is for one repository.",
			set:  (*loader).addGitPush,
		},
		{
			name: "sign-commits",
			help: "Sign commits and tags with your key, which stays outside the jail.",
			set:  func(l *loader, v value) error { return parseInto(&l.Credentials.SignsCommits, v, parseSwitch) },
		},
		{
			name: "credential", arg: "NAME=HOST[:PORT][/PATH]...",
			help: "Send the value of your variable NAME, or else of that key in the workspace's `.env`, " +
				"to this host alone, which it also allows. Commands get a placeholder.",
			set: (*loader).addCredential,
		},
	}},
	{title: "Tools", settings: []*setting{
		{
			name: "profile", arg: "NAME", defaultText: "`default`",
			help: "Offer the tools of another server: " + codeList(Profiles()[1:]) + ".",
			set:  ignore, // chooseProfile reads it, before the other settings
		},
		{
			name: "tools", arg: "NAME...", defaultText: "all",
			help: "Offer only these tools, or groups of tools.",
			set:  (*loader).addTools,
		},
		{
			name: "allow-python",
			help: "Offer `python_code` and `python_file`.",
			set:  func(l *loader, v value) error { return parseInto(&l.AllowPython, v, parseSwitch) },
		},
		{
			name: "open-with", arg: "PROGRAM",
			help: "Offer `open_path`, which gives a file of the workspace to this program, outside the jail.",
			set:  func(l *loader, v value) error { return v.storeIn(&l.openWith) },
		},
	}},
	{title: "Whitelist", settings: []*setting{
		{
			name: "whitelist", arg: "RULE...",
			help: "Run only these programs: `git`, `'git status'`; never `'!git push'`; after asking, `'?git commit'`.",
			set:  func(l *loader, v value) error { return v.addTo(&l.whitelistRules) },
		},
		{
			name: "whitelist-file", arg: "FILE...",
			help: "Files with one rule a line.",
			set:  func(l *loader, v value) error { return v.addTo(&l.whitelistFiles) },
		},
		{
			name: "no-discover",
			help: "Take no rules from a `.terminalmcp` in the workspace.",
			set:  func(l *loader, v value) error { return parseInto(&l.noDiscover, v, parseSwitch) },
		},
		{
			name: "no-dialogs",
			help: "Never ask in a dialog. A question that the host cannot show waits for `termjail approve`.",
			set:  func(l *loader, v value) error { return parseInto(&l.NoDialogs, v, parseSwitch) },
		},
	}},
	{title: "Limits", settings: []*setting{
		{
			name: "timeout", arg: "SECONDS", defaultText: strconv.Itoa(defaultTimeoutSeconds),
			help: "The time for a call that asks for none. `termjail run` has no limit unless this is given.",
			set:  (*loader).setTimeout,
		},
		{
			name: "max-timeout", arg: "SECONDS", defaultText: "-1",
			help: "The most time that any command gets.",
			set:  func(l *loader, v value) error { return parseInto(&l.MaxTimeout, v, parseSeconds) },
		},
		{
			name: "max-wait", arg: "SECONDS", defaultText: "-1",
			help: "The longest that a call waits before it answers, for a host that gives up on long calls. " +
				"The command goes on as a job.",
			set: func(l *loader, v value) error { return parseInto(&l.MaxWait, v, parseSeconds) },
		},
		{
			name: "max-output-size", arg: "MIB", defaultText: strconv.Itoa(defaultOutputMiB),
			help: "The output that is stored of each stream.",
			set:  func(l *loader, v value) error { return parseInto(&l.MaxOutputSize, v, parseMiB) },
		},
		{
			name: "max-memory", arg: "SIZE", defaultText: "half of RAM",
			help: "Memory for all commands together (on Windows, for each), like `512M` or `4G`.",
			set:  func(l *loader, v value) error { return parseInto(&l.MaxMemory, v, parseSize) },
		},
		{
			name: "undo-size", arg: "SIZE", defaultText: "`2G`",
			help: "The room for a workspace's undo history. Old versions and large files go first. `0` turns undo off.",
			set:  (*loader).setUndoSize,
		},
		{
			name: "undo-total-size", arg: "SIZE", defaultText: "`10G`, or `--undo-size` if that is more",
			help: "The room for the undo histories of all workspaces together. " +
				"The histories of those not in use go first, the longest unused first.",
			set: (*loader).setUndoTotalSize,
		},
		{
			name: "max-processes", arg: "N", defaultText: strconv.Itoa(defaultProcesses),
			help: "Processes for all commands together (on Windows, for each). On Linux, threads count.",
			set:  func(l *loader, v value) error { return parseInto(&l.MaxProcesses, v, parseCount) },
		},
	}},
	{title: "Guarantees", settings: []*setting{
		{
			name: "require", arg: "NAME...", defaultText: "`writes`, `tree_kill`",
			help: "Run nothing while one of these is open: " + codeList(jail.Guarantees()) + ".",
			set:  func(l *loader, v value) error { return addNames(&l.policy.Require, v.text, jail.Guarantees()) },
		},
		{
			name: "accept-open", arg: "NAME...",
			help: "Run commands although these required guarantees are open.",
			set:  func(l *loader, v value) error { return addNames(&l.acceptOpen, v.text, jail.Guarantees()) },
		},
		{
			name: "without", arg: "NAME...",
			help: "Leave out mechanisms, to test or to troubleshoot: " + codeList(jail.Mechanisms()) + ".",
			set:  func(l *loader, v value) error { return addNames(&l.policy.Without, v.text, jail.Mechanisms()) },
		},
		{
			name: "landlock-abi", arg: "N", defaultText: "the kernel's",
			help: "Use Landlock as an older kernel has it.",
			set:  (*loader).setLandlockABI,
		},
	}},
	{title: "General", settings: []*setting{
		{
			name: "config", arg: "FILE", defaultText: "`~/.config/termjail/config.toml`",
			help: "The config file. On Windows the default lies in `~\\.termjail`.",
			set:  ignore, // findLocations reads it, before the other settings
		},
		{
			name: "log-dir", arg: "DIR",
			help: "Keep an audit log of every call in this folder, outside the workspace.",
			set:  func(l *loader, v value) error { return v.storeIn(&l.logDir) },
		},
		{
			name: "log-level", arg: "LEVEL", defaultText: "`info`",
			help: "What the server logs on stderr: `debug`, `info`, `warn` or `error`.",
			set:  (*loader).setLogLevel,
		},
		{
			name: "transport", arg: "stdio", defaultText: "`stdio`",
			help: "How the server talks to its host. There is no other.",
			set:  checkTransport,
		},
		{
			name: "mode", arg: "stdio",
			help: "Another name for `--transport`.",
			set:  checkTransport,
		},
		{
			name: "host", arg: "NAME",
			help: "Does nothing; another server has it.",
			set:  ignore,
		},
		{
			name: "port", arg: "N",
			help: "Does nothing; another server has it.",
			set:  ignore,
		},
	}},
}
