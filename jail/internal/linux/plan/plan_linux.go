// Package plan describes which mechanisms a Linux jail is made of. What the resident process
// enforces, and what the caller claims, both follow from a [Plan] by pure functions, so every
// kernel can be tested on any machine.
package plan

import (
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/termjail/termjail/jail/internal/linux/broker"
)

// The Landlock ABIs that brought something the jail relies on.
const (
	ABIRefer    = 2  // files can move between folders
	ABITruncate = 3  // truncation is checked
	ABITCP      = 4  // TCP ports are checked
	ABIIoctl    = 5  // ioctls on devices are checked
	ABIScopes   = 6  // signals and abstract sockets stay inside
	ABIUnix     = 9  // connections to socket files are checked
	abiNewest   = 11 // the newest that the jail has been tested with
)

// A Plan is the mechanisms that one jail is made of.
type Plan struct {
	Namespaces bool
	// ABI is the Landlock ABI in use, or zero.
	ABI int
	// BrokerCan is what a broker could do on this machine. [Plan.Duties] picks from it.
	BrokerCan broker.Duties
	Cgroup    bool
	// NetworkOn lets commands reach whatever the host can.
	NetworkOn bool
	// WantsGateway prefers a gateway to a closed network, where the two cannot both be had.
	WantsGateway bool
}

// KernelABI returns the newest Landlock ABI that this kernel has in working order.
func KernelABI() (int, error) {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0, err
	}
	// Until this erratum was fixed, the signal scope kept threads of one process from signalling
	// each other. go-landlock falls back in the same way, in landlock/internal/abi.go.
	const signalErratum = 1 << 1
	fixedErrata, err := ll.LandlockGetErrata()
	scopesWork := err == nil && fixedErrata&signalErratum != 0
	if abi >= ABIScopes && !scopesWork {
		return ABIScopes - 1, nil
	}
	return min(abi, abiNewest), nil
}

// ConfinesFiles reports whether anything keeps commands to the granted paths.
func (p Plan) ConfinesFiles() bool { return p.Namespaces || p.ABI > 0 }

// HasOwnNetwork reports whether the jail has a network namespace.
func (p Plan) HasOwnNetwork() bool { return p.Namespaces && !p.NetworkOn }

// OfflineOnHostNetwork reports whether IP traffic must be stopped call by call.
func (p Plan) OfflineOnHostNetwork() bool { return !p.Namespaces && !p.NetworkOn }

// AllowsTCPByPort reports whether commands may connect to the gateway's ports at any address.
// That is the only way to have a gateway where no broker can check the address.
func (p Plan) AllowsTCPByPort() bool {
	return p.WantsGateway && p.OfflineOnHostNetwork() && !p.Duties().IP
}

// AllowsTCP reports whether commands can make TCP sockets.
func (p Plan) AllowsTCP() bool {
	return !p.OfflineOnHostNetwork() || p.Duties().IP || p.AllowsTCPByPort()
}

// Duties returns what the broker has to do, of what it can.
func (p Plan) Duties() broker.Duties {
	d := broker.Duties{
		Signals:   p.BrokerCan.Signals && !p.Namespaces && p.ABI < ABIScopes,
		Metadata:  p.BrokerCan.Metadata && !p.Namespaces && p.ABI > 0,
		IP:        p.BrokerCan.IP && p.OfflineOnHostNetwork(),
		Unix:      p.BrokerCan.Unix && p.ABI < ABIUnix,
		Terminals: p.BrokerCan.Terminals && !p.Namespaces && p.ABI > 0,
		Writes:    p.BrokerCan.Writes && p.ABI > 0,
		// Limits are decided from registers alone, as signals are.
		Limits: p.BrokerCan.Signals,
	}
	d.Substitutes = d.Writes && !p.Namespaces
	d.Datagrams = d.Writes && d.IP
	return d
}

// AllowsUnixStreams reports whether commands can make unix stream sockets. With
// neither Landlock nor the broker to check them, they can only where the host's
// socket files are out of sight and its abstract names out of reach.
func (p Plan) AllowsUnixStreams() bool {
	if p.ABI >= ABIUnix || p.Duties().Unix {
		return true
	}
	abstractNamesConfined := p.HasOwnNetwork() || p.ABI >= ABIScopes
	return p.Namespaces && abstractNamesConfined
}

// AllowsUnixDatagrams reports whether commands can make unix datagram sockets. Only Landlock can
// check those, since each message can name an address, which the broker does not see.
func (p Plan) AllowsUnixDatagrams() bool { return p.ABI >= ABIUnix }
