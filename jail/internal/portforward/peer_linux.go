package portforward

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

const canRedirect = true

// isFromOwnUser reports whether the other end of a connection on loopback belongs to this process's user. The
// machine's other users can reach the same listeners. See /proc/net/tcp in proc(5).
func isFromOwnUser(conn net.Conn) (isOwn bool) {
	const localField, remoteField, stateField, userField = 1, 2, 3, 7
	const established = "01"
	suffixOf := func(a net.Addr) string { return fmt.Sprintf(":%04X", netip.MustParseAddrPort(a.String()).Port()) }
	theirs, ours := suffixOf(conn.RemoteAddr()), suffixOf(conn.LocalAddr())
	for _, name := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(name) // a machine may have no IPv6
		for row := range strings.Lines(string(table)) {
			fields := strings.Fields(row)
			isPeer := len(fields) > userField && fields[stateField] == established &&
				strings.HasSuffix(fields[localField], theirs) && strings.HasSuffix(fields[remoteField], ours)
			if isPeer && fields[userField] != strconv.Itoa(os.Geteuid()) {
				return false
			}
			isOwn = isOwn || isPeer
		}
	}
	return isOwn
}
