package access

// This file judges a grant of a host or a port to reach.

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/termjail/termjail/internal/network/proxy"
)

// controlPorts are those of services that obey whoever connects, or that show the user's screen. They are
// refused for any host, since any name can lead to this machine.
var controlPorts = map[string]string{
	"2375": "Docker", "2376": "Docker", "3389": "remote desktops", "5900": "remote desktops", "5901": "remote desktops",
	"9222": "a browser's debugger", "9229": "Node's debugger",
}

// displayNumber matches the number in the value of DISPLAY, or in the name of a display's socket.
var displayNumber = regexp.MustCompile(`[:X](\d+)(\.\d+)?$`)

// sessionPorts returns the TCP ports of the X displays that are in use, and of the session bus. Display N
// has port 6000 + N. The rest of that range is left alone, as Storybook and pprof listen there.
func sessionPorts() []string {
	const firstDisplayPort = 6000
	sockets, _ := filepath.Glob("/tmp/.X11-unix/X*")
	ports := busValues("port")
	for _, name := range append(sockets, ":0", os.Getenv("DISPLAY")) {
		if match := displayNumber.FindStringSubmatch(name); match != nil {
			number, _ := strconv.Atoi(match[1])
			ports = append(ports, strconv.Itoa(firstDisplayPort+number))
		}
	}
	return ports
}

// splitRule returns the host of a rule as [proxy.Rule.String] writes it, and its port or "".
func splitRule(rule string) (host, port string) {
	if host, port, err := net.SplitHostPort(rule); err == nil {
		return host, port
	}
	return rule, ""
}

func judgeHost(rule string) *RefusalError {
	host, port := splitRule(rule)
	parent, isWildcard := strings.CutPrefix(host, "*.")
	suffix, isICANN := publicsuffix.PublicSuffix(parent)
	isRegistry := isICANN && suffix == parent
	isTopLevel := isRegistry || !strings.Contains(parent, ".")
	switch {
	case (&proxy.RefusalError{Target: proxy.Target{Host: host}}).IsMetadata():
		return refuse(OffLimits, "that is where a cloud hands out the machine's credentials")
	case isWildcard && isTopLevel:
		return refuse(TooBroad, "it covers the hosts of countless owners")
	case slices.Contains(sessionPorts(), port):
		return refuse(WayOut, "that port gives control of the user's screen or session")
	case controlPorts[port] != "":
		return refuse(Unjudged, "that is the port of "+controlPorts[port]+
			", through which commands could act outside the jail")
	default:
		return nil
	}
}
