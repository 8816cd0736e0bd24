package jail

import (
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/base/rootcopy"
	"github.com/termjail/termjail/jail/internal/linux/broker"
	"github.com/termjail/termjail/jail/internal/linux/plan"
)

func TestClaimsOfCommonMachines(t *testing.T) {
	all := broker.Duties{Signals: true, Metadata: true, IP: true, Unix: true}
	for _, machine := range []struct {
		name string
		plan plan.Plan
		// The initial of each guarantee's state, in order.
		want string
	}{
		{"Debian 12", plan.Plan{Namespaces: true, ABI: 2, BrokerCan: all, Cgroup: true}, "eeeweeeeee"},
		{"WSL2", plan.Plan{Namespaces: true, ABI: 3}, "eeewepewwp"},
		{"Ubuntu 24.04", plan.Plan{ABI: 4, BrokerCan: all, Cgroup: true}, "eeoweeweee"},
		{"a container", plan.Plan{ABI: 6, BrokerCan: broker.Duties{Signals: true, Metadata: true}}, "eeoweewwwe"},
		{"a container on WSL2", plan.Plan{ABI: 3}, "peoweepwwe"},
		{"no Landlock", plan.Plan{Namespaces: true, BrokerCan: all}, "eeeweeewwe"},
		{"network on", plan.Plan{Namespaces: true, ABI: 11, NetworkOn: true}, "eeewoeewwe"},
		{"neither", plan.Plan{BrokerCan: all}, "oooweepwwo"},
	} {
		facts := linuxFacts{plan: machine.plan, policy: &Policy{MaxMemory: 1, MaxProcesses: 1}, namespacesFix: "a fix"}
		claims := facts.claims()
		claims[Credentials] = credentialsClaim(claims, facts.policy)
		got := ""
		for _, g := range Guarantees() {
			v := claims[g]
			got += string(v.State[0])
			isWeak := v.State == Open || v.State == Partial
			lacksFix := isWeak && v.Fix == ""
			if v.By == "" || (v.State == Partial) != (len(v.Gaps) > 0) || lacksFix {
				t.Errorf("%s: %s is not explained: %+v", machine.name, g, v)
			}
		}
		if got != machine.want {
			t.Errorf("%s: states are %s, want %s", machine.name, got, machine.want)
		}
	}
}

func TestTheFixNamesWhatForbidsNamespaces(t *testing.T) {
	const ubuntu = "kernel.apparmor_restrict_unprivileged_userns=1"
	for _, c := range []struct {
		sysctls string
		machine machine
		want    string
	}{
		{ubuntu, machine{hasAppArmor: true}, "run:\n  sudo /"},
		{ubuntu, machine{hasAppArmor: true, launcher: rootcopy.Stale}, "another version"},
		{ubuntu, machine{}, "containers"},
		{ubuntu + " user.max_user_namespaces=0", machine{hasAppArmor: true}, "user.max_user_namespaces="},
		{"kernel.unprivileged_userns_clone=0", machine{}, "kernel.unprivileged_userns_clone=1"},
		{"", machine{hasAppArmor: true}, "containers"},
	} {
		c.machine.sysctl = func(name string) string {
			_, rest, _ := strings.Cut(c.sysctls, name+"=")
			return rest[:min(1, len(rest))]
		}
		if fix := c.machine.namespacesFix(); !strings.Contains(fix, c.want) {
			t.Errorf("with %q the fix is %q, want it to hold %q", c.sysctls, fix, c.want)
		}
	}
}
