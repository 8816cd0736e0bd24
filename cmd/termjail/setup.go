package main

const setupHelp = `Give Ubuntu the full jail. Run it with sudo, once, and again after each upgrade
of termjail. It installs a copy of the program that only root can change, and an
AppArmor profile that lets the copy make the jail's user namespace. The entries
in your MCP hosts stay as they are.

  --remove   take both out again
`

func runSetup(args []string) int {
	args, remove := takeSwitch(args, "--remove")
	if len(args) > 0 {
		return failf(exitUsage, "unexpected argument %q; setup takes only --remove", args[0])
	}
	if remove {
		return removeSetup()
	}
	return installSetup()
}
