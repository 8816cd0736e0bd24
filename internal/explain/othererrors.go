package explain

// Each explain method here takes a line of output, and returns a note if the line shows one kind
// of error and the jail caused it. Errors about files are in fileerrors.go.

import (
	"cmp"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/termjail/termjail/jail"
)

// sudoError matches a message from sudo or a program like it, or one that says it is missing.
var sudoError = lazyRegexp(`^(sudo|doas|su|pkexec): |\b(sudo|doas): (command )?not found`)

func (d *diagnosis) explainSudo(l line) string {
	triedSudo := l.has("su", "doas", "pkexec") && sudoError().MatchString(l.lower)
	needsRoot := l.has("are you root?", "requires superuser privilege", "must be run as root", "must be superuser")
	if triedSudo || needsRoot {
		return "Commands in the jail never get root's powers, so sudo and the like fail. " + noSetting
	}
	return ""
}

// browserSandboxPhrases are how Chromium, and Electron with it, says that its own sandbox cannot start.
var browserSandboxPhrases = []string{
	"no usable sandbox", "running as root without --no-sandbox", "suid sandbox helper binary was found",
	"the setuid sandbox is not running as root", "failed to move to new namespace", "chromium sandboxing failed",
}

func (d *diagnosis) explainBrowser(l line) string {
	if !l.has(browserSandboxPhrases...) {
		return ""
	}
	return "Chromium's own sandbox cannot start inside the jail. Give Chromium or Electron the flag --no-sandbox " +
		"(in Puppeteer among args, in Playwright as chromiumSandbox: false). The jail still confines it."
}

func (d *diagnosis) explainTerminal(l line) string {
	needsTerminal := l.has("there is no tty", "problem with the editor", "terminal is dumb", "error opening terminal",
		"terminal prompts disabled", "a terminal is required", "requires a terminal", "eof when reading a line")
	cannotOpenTerminal := l.has("/dev/tty") &&
		l.has("no such device", "not configured", "cannot open", "can't open", "could not open")
	// Programs also print these as warnings, and go on.
	failedOnPipe := d.failed() && l.has("not a tty", "not a terminal", "inappropriate ioctl for device")
	if needsTerminal || cannotOpenTerminal || failedOnPipe {
		return "The command wanted a terminal or an editor, and had no tty. Give the answers on stdin, " +
			"use options that ask nothing (such as git commit -m, or --yes), " +
			"or run it with tty and answer with write_job."
	}
	return ""
}

func (d *diagnosis) explainFork(l line) string {
	if d.Policy.MaxProcesses <= 0 {
		return ""
	}
	gotEAGAIN := l.has("fork", "pthread_create", "spawn") && l.has("resource temporarily unavailable", "eagain")
	if gotEAGAIN || l.has("cannot fork", "can't start new thread") {
		return d.limitNote(jail.Processes)
	}
	return ""
}

// explainSocket explains a failure to connect to a unix socket.
func (d *diagnosis) explainSocket(l line) string {
	if d.hasNoticeOfKind(jail.SocketBlocked) {
		return ""
	}
	if l.has("failed to connect to bus", "failed to connect to user scope bus",
		"failed to connect to system scope bus") {
		return "The jail keeps commands from D-Bus and systemd, which would act outside it. " + noSetting
	}
	if !l.has("connect ", "connect:", "connecting to", "dial unix", "no server running") {
		return ""
	}
	for _, name := range pathWords(strings.ReplaceAll(l.text+" "+d.Command, "unix://", " ")) {
		// A socket in a writable folder may be a command's own, and stale.
		path := d.resolve(name)
		if isSocket(path) && d.Access(path) != jail.AccessWrite && !d.isInStateDir(path) {
			return socketNote(path)
		}
	}
	return ""
}

// noNetworkPhrases are how programs say that they cannot resolve a name, find a route or go online.
var noNetworkPhrases = []string{
	"could not resolve host", "could not resolve proxy", "unable to resolve host", "failure in name resolution",
	"temporary failure resolving", "name or service not known", "no such host", "bad address '",
	"failed to lookup address", "dial tcp: lookup", "unknownhostexception", "network is unreachable",
	"network unreachable", "enetunreach", "eai_again", "getaddrinfo enotfound", "nodename nor servname",
	"forbidden by its access permissions", "remote name could not be resolved",
	"offline mode", "--offline was specified", "enotcached",
}

func (d *diagnosis) explainNetwork(l line) string {
	if d.Policy.Network == jail.NetworkOn || d.hasNoticeOfKind(jail.NetworkBlocked) || len(d.Refusals) > 0 {
		return ""
	}
	// Without a network, go is given its module cache as a file:// proxy.
	goModuleNotCached := l.has("reading file://") && l.has("/cache/download/")
	refused := l.has("connection refused", "econnrefused", "couldn't connect to server", "could not connect to server")
	refusedByOtherHost := refused && l.has("failed to connect to ") && !l.has("localhost", " 127.", "::1", " 0.0.0.0")
	if l.has(noNetworkPhrases...) || goModuleNotCached || isNetworkDenial(l) || refusedByOtherHost {
		return "The command could not reach the network. " + d.howToConnect()
	}
	if !refused {
		return ""
	}
	for _, port := range slices.Concat(portsIn(l.text), portsIn(d.Command)) {
		if slices.Contains(d.listeningPorts(), port) {
			return d.outsideListenerNote(port)
		}
	}
	return ""
}

// isNetworkDenial reports whether a line says that permission was denied for TCP or UDP.
func isNetworkDenial(l line) bool {
	usesSocket := l.has("connect", "dial tcp", "dial udp", "listen udp", "socket", "/dev/tcp/", "/dev/udp/",
		"urlopen error")
	if !usesSocket || l.has("unix", ".sock") {
		return false
	}
	kind, _ := findFileError(l)
	return kind == denied
}

// programNotFound matches how shells say that no program has a name, which it captures.
var programNotFound = lazyRegexp(`([^\s:]+): (?:command )?not found$|command not found: (\S+)$`)

// explainProgram explains a program that the user has, and that the jail does not show.
func (d *diagnosis) explainProgram(l line) string {
	if !l.has("not found") {
		return ""
	}
	match := programNotFound().FindStringSubmatch(l.text)
	if match == nil || strings.ContainsAny(match[0], `/\`) || !d.mayLookUp() {
		return ""
	}
	path, err := exec.LookPath(cmp.Or(match[1:]...))
	if err != nil || d.Access(path) != jail.AccessNone {
		return ""
	}
	return d.denial(path, reading)
}

var variableName = lazyRegexp(`\b[A-Z][A-Z0-9_]{2,}\b`)

func (d *diagnosis) explainUnsetVariable(l line) string {
	if !l.has("not set", "unset", "unbound", "keyerror", "missing", "required", "not defined", "undefined",
		"must be set", "environment") {
		return ""
	}
	for _, name := range variableName().FindAllString(l.text, -1) {
		if note := d.variableNote(name); note != "" {
			return note
		}
	}
	return ""
}

// suppliedVariables are set in every command by the jail or by its shell.
var suppliedVariables = []string{
	"HOME", "TMPDIR", "PWD", "OLDPWD", "SHLVL", "HOSTNAME", "_",
	"TEMP", "TMP", "USERPROFILE", "APPDATA", "LOCALAPPDATA",
}

// variableNote explains a variable that the user has and commands do not. For any other it returns "".
func (d *diagnosis) variableNote(name string) string {
	isPassed := slices.ContainsFunc(slices.Concat(d.Policy.Env, d.Policy.Placeholders), func(entry string) bool {
		if onWindows && strings.HasPrefix(entry, strings.ToUpper(name)+"=") {
			return true
		}
		return strings.HasPrefix(entry, name+"=")
	})
	isSetByCommand := strings.Contains(d.Command, name+"=")
	if isPassed || isSetByCommand || slices.Contains(suppliedVariables, name) || os.Getenv(name) == "" {
		return ""
	}
	return "The variable " + name + " is not passed into the jail. " +
		d.advise("every command to read it", passEnv, name)
}
