package jail

import (
	"fmt"
	"os"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/rootcopy"
	"github.com/termjail/termjail/jail/internal/linux/plan"
)

// linuxFacts are all that the claims of a Linux jail depend on.
type linuxFacts struct {
	plan       plan.Plan
	policy     *Policy
	whyMissing map[Mechanism]string
	// namespacesFix says how to get namespaces, if the jail lacks them.
	namespacesFix string
	guardGaps     []string
	// deniedInWritable lists denied paths that lie inside writable folders.
	deniedInWritable []string
}

// claims returns the verdict that each guarantee earns if the self-test finds no fault with it.
func (f linuxFacts) claims() map[Guarantee]Verdict {
	claims := map[Guarantee]Verdict{
		Writes:    f.claimWrites(),
		Reads:     f.claimReads(),
		Secrets:   f.claimSecrets(),
		Protected: f.claimProtected(),
		Net:       f.claimNetwork(),
		Sockets:   f.claimSockets(),
		TreeKill:  f.claimTreeKill(),
		Memory:    f.claimCap(f.policy.MaxMemory, "--max-memory"),
		Processes: f.claimCap(int64(f.policy.MaxProcesses), "--max-processes"),
	}
	for g, v := range claims {
		if v.State != Enforced && v.Fix == "" && !f.plan.Namespaces {
			v.Fix = f.namespacesFix
			claims[g] = v
		}
	}
	return claims
}

// fileMechanisms names what keeps commands to the granted paths.
func (f linuxFacts) fileMechanisms() string {
	var names []string
	if f.plan.Namespaces {
		names = append(names, "mount namespace")
	}
	if f.plan.ABI > 0 {
		names = append(names, fmt.Sprintf("Landlock ABI %d", f.plan.ABI))
	}
	return strings.Join(names, ", ")
}

func (f linuxFacts) claimReads() Verdict {
	if !f.plan.ConfinesFiles() {
		noNamespaces, noLandlock := f.whyMissing[Namespaces], f.whyMissing[Landlock]
		return Verdict{
			State: Open,
			By:    fmt.Sprintf("neither namespaces (%s) nor Landlock (%s)", noNamespaces, noLandlock),
			Fix:   f.namespacesFix + "\n" + landlockFix(noLandlock),
		}
	}
	v := Verdict{State: Enforced, By: f.fileMechanisms()}
	if !f.plan.Namespaces {
		for _, path := range f.deniedInWritable {
			v = v.withGaps(fmt.Sprintf("%q lies inside a writable folder, so it cannot be kept out of reach", path))
		}
	}
	return v
}

// claimWrites differs from claimReads only for Landlock alone, which does not check a file's metadata.
func (f linuxFacts) claimWrites() Verdict {
	v := f.claimReads()
	if f.plan.Namespaces || v.State == Open {
		return v
	}
	if !f.plan.Duties().Metadata {
		return v.withGaps("the mode, times and extended attributes of the user's files outside can be changed")
	}
	v.By += ", seccomp broker"
	return v
}

func (f linuxFacts) claimSecrets() Verdict {
	if !f.plan.Namespaces {
		return Verdict{State: Open, By: "only a mount namespace can hide a file inside the workspace"}
	}
	return Verdict{State: Enforced, By: "mounts over secret files"}.withGaps(f.guardGaps...)
}

func (f linuxFacts) claimProtected() Verdict {
	if f.plan.Duties().Writes {
		return Verdict{State: Enforced, By: "write gate; changes are held for you"}.withGaps(f.guardGaps...)
	}
	v := Verdict{State: Watched, By: "changes are put back"}
	if f.plan.Namespaces {
		v.By = "read-only mounts; new ones are moved aside"
	}
	return v.withGaps(f.guardGaps...)
}

func (f linuxFacts) claimNetwork() Verdict {
	switch p := f.plan; {
	case p.NetworkOn:
		return networkLeftOn
	case p.Namespaces:
		return Verdict{State: Enforced, By: "network namespace"}
	case p.Duties().IP:
		return Verdict{State: Enforced, By: "seccomp broker (TCP to the jail's own listeners and allowed ports only)"}
	case p.AllowsTCPByPort() && p.ABI >= plan.ABITCP:
		return openForGateway("Landlock allows the proxy's port and the allowed ones on every host")
	case p.AllowsTCPByPort():
		return openForGateway("nothing here judges TCP connections")
	default:
		return Verdict{State: Enforced, By: "seccomp (no IP sockets at all)"}
	}
}

func (f linuxFacts) claimSockets() Verdict {
	switch p := f.plan; {
	case p.ABI >= plan.ABIUnix:
		return Verdict{State: Enforced, By: f.fileMechanisms()}
	case p.Duties().Unix:
		return Verdict{State: Enforced, By: "seccomp broker"}
	case !p.AllowsUnixStreams():
		return Verdict{State: Enforced, By: "seccomp (no unix sockets but pairs)"}
	default:
		return Verdict{
			State: Partial,
			By:    "mount namespace",
			Gaps:  []string{"a socket that a program outside has made inside a granted folder can be reached"},
			Fix:   "Keep sockets out of the granted folders, or use a kernel with Landlock ABI 9.",
		}
	}
}

func (f linuxFacts) claimTreeKill() Verdict {
	v := Verdict{State: Watched, By: "process tags, subreaper"}
	switch p := f.plan; {
	case p.Namespaces:
		return Verdict{State: Enforced, By: "process tags, PID namespace"}
	case p.ABI == 0:
		return v.withGaps("a command can trace the user's other processes, and start programs through them")
	case p.ABI < plan.ABIScopes && !p.Duties().Signals:
		return v.withGaps(
			"a command can signal the user's other processes, and so kill termjail's own and outlive them")
	default:
		return v
	}
}

// claimCap is for the cap on memory or on processes. flag is the one that sets it.
func (f linuxFacts) claimCap(limit int64, flag string) Verdict {
	switch {
	case limit <= 0:
		return uncapped(flag)
	case f.plan.Cgroup:
		return Verdict{State: Enforced, By: "cgroup v2"}
	case f.whyMissing[Cgroups] == leftOut:
		return Verdict{State: Watched, By: "polling", Fix: "Leave cgroups out of --without."}
	default:
		const fix = "For the kernel to hold the caps, run termjail in a systemd login session on cgroup v2, " +
			"or in a cgroup that is delegated to you."
		return Verdict{State: Watched, By: "polling", Fix: fix}
	}
}

// landlockFix follows the fix for namespaces, in a jail that has neither.
func landlockFix(whyMissing string) string {
	if whyMissing == leftOut {
		return "Or leave landlock out of --without."
	}
	return "Or use Linux 5.13 or later, with landlock in the kernel's lsm= list."
}

// A machine has the facts on which the fix for namespaces depends.
type machine struct {
	sysctl func(name string) string
	// launcher is the state of what `termjail setup` installs, and hasAppArmor says whether that can
	// work. In a container it cannot, although the sysctls are the host's.
	launcher    rootcopy.State
	hasAppArmor bool
}

// namespacesFix says how to get namespaces on this machine. It is empty if they are not missing.
func namespacesFix(whyMissing string) string {
	switch whyMissing {
	case "":
		return ""
	case leftOut:
		return "Leave namespaces out of --without."
	}
	return machine{readSysctl, rootcopy.Check(), paths.Exists(rootcopy.AppArmorABI)}.namespacesFix()
}

func (m machine) namespacesFix() string {
	isRestricted := m.hasAppArmor && m.sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1"
	switch {
	case m.sysctl("kernel.unprivileged_userns_clone") == "0":
		return "Allow user namespaces: sudo sysctl -w kernel.unprivileged_userns_clone=1"
	case m.sysctl("user.max_user_namespaces") == "0":
		return "Allow user namespaces: sudo sysctl -w user.max_user_namespaces=15000"
	case m.launcher == rootcopy.Stale:
		return "termjail was set up for another version. For the full jail, run again:\n  " + rootcopy.SetupCommand()
	case isRestricted:
		return "AppArmor keeps user namespaces from termjail. For the full jail, run:\n  " + rootcopy.SetupCommand()
	default:
		return "Run termjail where it may use user namespaces, on Linux 5.12 or later; most containers forbid them."
	}
}

// readSysctl returns a kernel setting, or the empty string.
func readSysctl(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/"))
	return strings.TrimSpace(string(value))
}

// openForGateway is the claim for [Net] in a jail that has given it up in order to have a gateway.
// See [Policy.WantsGateway].
func openForGateway(reason string) Verdict {
	const fix = "Leave out --allow-domain, --credential and --network packages, " +
		"or accept this with --accept-open network."
	return Verdict{State: Open, By: reason, Fix: fix}
}
