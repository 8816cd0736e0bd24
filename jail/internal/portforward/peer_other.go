//go:build !linux

package portforward

import "net"

// canRedirect is false, since only Linux has a broker.
const canRedirect = false

func isFromOwnUser(net.Conn) bool { return false }
