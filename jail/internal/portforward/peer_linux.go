package portforward

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

const canRedirect = true

// isFromOwnUser reports whether the other end of a connection on loopback belongs to this process's user. The
// machine's other users can reach the same listeners.
func isFromOwnUser(conn net.Conn) bool {
	theirs := netip.MustParseAddrPort(conn.RemoteAddr().String())
	ours := netip.MustParseAddrPort(conn.LocalAddr().String())
	// The kernel may leave a row out of a table that changes while it is read.
	const attempts = 3
	for range attempts {
		if owner, isFound := ownerOf(theirs, ours); isFound {
			return owner == strconv.Itoa(os.Geteuid())
		}
	}
	return false
}

// ownerOf returns the id of the user who has a socket open. See /proc/net/tcp in proc(5).
func ownerOf(local, remote netip.AddrPort) (user string, isFound bool) {
	const localField, remoteField, userField, inodeField = 1, 2, 7, 9
	locals, remotes := spellingsOf(local), spellingsOf(remote)
	for _, name := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(name) // a machine may have no IPv6
		for row := range strings.Lines(string(table)) {
			fields := strings.Fields(row)
			// A socket that has been closed has no inode, and may be shown as root's.
			isOpen := len(fields) > inodeField && fields[inodeField] != "0"
			if isOpen && slices.Contains(locals, fields[localField]) && slices.Contains(remotes, fields[remoteField]) {
				return fields[userField], true
			}
		}
	}
	return "", false
}

// spellingsOf returns an address as the tables may write it. A socket of IPv6 can have an address of IPv4.
func spellingsOf(at netip.AddrPort) (spellings []string) {
	const wordBytes = 4
	long := at.Addr().As16()
	for _, address := range [][]byte{at.Addr().AsSlice(), long[:]} {
		var text []byte
		for word := range slices.Chunk(address, wordBytes) {
			text = fmt.Appendf(text, "%08X", binary.NativeEndian.Uint32(word))
		}
		spellings = append(spellings, fmt.Sprintf("%s:%04X", text, at.Port()))
	}
	return spellings
}
