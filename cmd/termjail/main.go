// Termjail gives an AI assistant a real terminal over the Model Context
// Protocol, and runs every process in a jail that the operating system
// enforces.
//
// Run "termjail --help" for its commands and flags.
package main

// This package reads arguments, calls other packages, prints, and returns an exit status. Each
// command is a row in the table below, and has a file of its name.

import (
	"os"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/config"
)

// These exit statuses are common to all commands. The command run has more of its own.
const (
	exitFailure = 1
	exitUsage   = 2
)

// A command is one of termjail's subcommands.
type command struct {
	name string
	// args shows its arguments in the usage line. If it has "[flags]", the help lists the server's flags.
	args    string
	summary string
	// about is the command's own help. If it is empty, the summary stands in.
	about string
	// main takes the arguments after the name, and returns the exit status.
	main func(args []string) int
}

// commands returns the table of commands, in the order of the help. It cannot be a variable,
// since some of the commands read it.
func commands() []command {
	return []command{{
		name: "serve", args: "[flags]",
		summary: "Serve MCP on stdio (the default)", about: serveHelp, main: serve,
	}, {
		name: "run", args: "[flags] -- PROGRAM [ARG...]",
		summary: "Run one program in the jail", about: runHelp, main: run,
	}, {
		name: "doctor", args: "[flags] [--work] [--json]",
		summary: "Try each guarantee here", about: doctorHelp, main: runDoctor,
	}, {
		name: "install", args: "[HOST...] [flags]",
		summary: "Add termjail to MCP hosts", about: installHelp + hostsHelp(), main: install,
	}, {
		name: "uninstall", args: "[HOST...]",
		summary: "Take it out again", about: uninstallHelp + hostsHelp(), main: uninstall,
	}, {
		name: "setup", args: "[--remove]",
		summary: "With sudo: give Ubuntu the full jail", about: setupHelp, main: runSetup,
	}, {
		name: "history", args: "[ID] [--since ID] [--path PATH...] [flags]",
		summary: "Show what the assistant changed", about: historyHelp, main: history,
	}, {
		name: "undo", args: "[ID] [--since ID] [--path PATH...] [--force] [flags]",
		summary: "Take a step back", about: undoHelp, main: undoStep,
	}, {
		name: "allow", args: "[DOMAIN...] [FLAG...] [--remove]",
		summary: "Grant more, with no restart", about: allowHelp, main: allow,
	}, {
		name: "approve", args: "[ID] [--decline]",
		summary: "Answer a question or a held change", about: approveHelp, main: approve,
	}, {
		name: "audit", args: "verify DIR",
		summary: "Check that an audit log is unchanged", main: verifyAudit,
	}, {
		name: "clean", args: "[--all]",
		summary: "Free the state of deleted workspaces", about: cleanHelp(), main: clean,
	}, {
		name: "completion", args: "bash|zsh|fish|powershell",
		summary: "Print a script that completes commands", main: completion,
	}, {
		name: "manual", summary: "Print the man page", main: manual,
	}, {
		name: "version", summary: "Print the version", main: printVersion,
	}}
}

func commandNames() (names []string) {
	for _, c := range commands() {
		names = append(names, c.name)
	}
	return names
}

func main() { os.Exit(dispatch(os.Args[1:])) }

// dispatch runs the command that the first argument names, or serve if it names none.
func dispatch(args []string) int {
	switch {
	case len(args) == 0:
		return serve(args)
	case args[0] == "--version":
		return dispatchTo("version", args[1:])
	case !isFlag(args[0]):
		return dispatchTo(args[0], args[1:])
	case asksForHelp(args):
		return printOut(generalHelp())
	}
	return serve(args)
}

// dispatchTo runs a command, or prints its help.
func dispatchTo(name string, args []string) int {
	// These two are not in the table, so that the help does not list them.
	switch name {
	case "help":
		topic := args[:min(len(args), 1)]
		return dispatch(append(topic, "--help"))
	case "bundle":
		return serveBundle(args)
	}
	all := commands()
	i := slices.IndexFunc(all, func(c command) bool { return c.name == name })
	switch {
	case i < 0:
		return unknownCommand(name)
	case asksForHelp(args):
		return printOut(all[i].help())
	}
	return all[i].main(args)
}

func asksForHelp(args []string) bool {
	own, _ := splitAtDashes(args)
	return slices.Contains(own, "--help") || slices.Contains(own, "-h")
}

func unknownCommand(name string) int {
	names := commandNames()
	if near := config.Nearest(name, names); near != "" {
		return failf(exitUsage, "unknown command %q; did you mean %s?", name, near)
	}
	return failf(exitUsage, "unknown command %q; the commands are %s, and a folder goes after --workspace",
		name, strings.Join(names, ", "))
}
