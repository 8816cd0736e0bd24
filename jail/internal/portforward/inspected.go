package portforward

// A gateway may want to see the connections to some of the host's ports, as when it adds a credential to them.
// Where commands share the host's loopback, the broker of Linux sends those connections to a listener here.

import (
	"context"
	"net"
	"net/netip"

	"github.com/termjail/termjail/internal/base/relay"
)

// An Inspector is a [Gateway] with such ports. Package jail documents its method.
type Inspector interface{ InspectedPorts() []uint16 }

// An Opening is an address outside the jail to which commands may connect.
type Opening struct {
	Address netip.AddrPort
	// Port is the port at that address to which the broker connects them.
	Port uint16
}

// listenForInspector opens a listener for each address of each inspected port.
func (f *Forwarder) listenForInspector() error {
	inspector, isInspector := f.config.Gateway.(Inspector)
	if !isInspector || !canRedirect || f.config.JailLoopback != nil {
		return nil
	}
	f.redirects = map[netip.AddrPort]uint16{}
	for _, port := range inspector.InspectedPorts() {
		for i, address := range relay.Loopbacks {
			const anyPort = 0
			listener, err := listenOnHost(netip.AddrPortFrom(address, anyPort))
			if isIPv6 := i > 0; err != nil && isIPv6 {
				continue
			} else if err != nil {
				return err
			}
			f.redirects[netip.AddrPortFrom(address, port)] = netip.MustParseAddrPort(listener.Addr().String()).Port()
			f.permanent.serve(listener, func(ctx context.Context, conn net.Conn) {
				if isFromOwnUser(conn) {
					f.config.Gateway.ServePort(ctx, conn, port)
				}
			})
		}
	}
	return nil
}
