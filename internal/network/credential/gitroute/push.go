package gitroute

// This file reads the start of a push, and words its refusal. See "Pushing Data To a Server" in
// gitprotocol-pack(5).

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/termjail/termjail/internal/network/credential/forward"
	"github.com/termjail/termjail/internal/network/credential/remote"
)

const (
	// A packet starts with its length, itself included, in lengthDigits hexadecimal digits.
	lengthDigits   = 4
	maxPacketBytes = 65520
	// flushPacket ends a list of packets.
	flushPacket = "0000"

	// maxPushRefs bounds a record of the audit log, which has every ref of a push that is allowed.
	maxPushRefs = 50
	// maxPushStartBytes bounds what is read before the pack.
	maxPushStartBytes = 1 << 20
)

// An update is one ref that a push would change.
type update struct{ oldID, newID, ref string }

func (u update) String() string { return u.oldID + " " + u.newID + " " + u.ref }

func (u update) deletes() bool { return strings.Trim(u.newID, "0") == "" }

// branch returns "" if the ref is no branch.
func (u update) branch() string {
	if name, isBranch := strings.CutPrefix(u.ref, remote.BranchPrefix); isBranch && remote.IsBranchName(name) {
		return name
	}
	return ""
}

// A push is what git sends before the pack.
type push struct {
	updates      []update
	capabilities []string
	// raw is the bytes that were read. Only one spelling of each line is taken, so that the server cannot
	// read them in another way.
	raw []byte
}

var (
	errMalformedPush = errors.New("the push is malformed or signed, or its list of refs is over 1 MiB")
	errNoPush        = errors.New("git has sent no list of refs")
)

// unreadPush words an error of [readPush].
func unreadPush(err error) error {
	return forward.Fail("Nothing was pushed, because " + err.Error() + ".")
}

// readPush reads up to the end of the list of updates, and no further.
func readPush(r io.Reader) (p push, _ error) {
	var raw bytes.Buffer
	r = io.TeeReader(io.LimitReader(r, maxPushStartBytes), &raw)
	for {
		line, isFlush, err := readPacket(r)
		if err != nil && raw.Len() == 0 {
			return push{}, errNoPush
		}
		if err != nil {
			return push{}, err
		}
		if isFlush {
			p.raw = raw.Bytes()
			return p, nil
		}
		if !p.addLine(strings.TrimSuffix(line, "\n")) {
			return push{}, errMalformedPush
		}
	}
}

func readPacket(r io.Reader) (line string, isFlush bool, _ error) {
	digits := make([]byte, lengthDigits)
	if _, err := io.ReadFull(r, digits); err != nil {
		return "", false, errMalformedPush
	}
	if string(digits) == flushPacket {
		return "", true, nil
	}
	length, err := strconv.ParseUint(string(digits), 16, 16)
	if err != nil || length <= lengthDigits || length > maxPacketBytes {
		return "", false, errMalformedPush
	}
	content := make([]byte, length-lengthDigits)
	if _, err := io.ReadFull(r, content); err != nil {
		return "", false, errMalformedPush
	}
	return string(content), false, nil
}

func (p *push) addLine(line string) (isValid bool) {
	isFirst := len(p.updates) == 0
	if id, isShallow := strings.CutPrefix(line, "shallow "); isShallow {
		return isFirst && isObjectID(id)
	}
	command, capabilities, hasCapabilities := strings.Cut(line, "\x00")
	isNoText := func(r rune) bool { return r < ' ' || r > '~' }
	if hasCapabilities {
		if !isFirst || strings.ContainsFunc(capabilities, isNoText) {
			return false
		}
		p.capabilities = strings.Fields(capabilities)
	}
	words := strings.Split(command, " ")
	if len(words) != 3 {
		return false
	}
	u := update{oldID: words[0], newID: words[1], ref: words[2]}
	p.updates = append(p.updates, u)
	return isObjectID(u.oldID) && isObjectID(u.newID) && len(u.oldID) == len(u.newID) && remote.IsBranchName(u.ref)
}

// isObjectID reports whether text is a SHA-1 or a SHA-256 as git writes it.
func isObjectID(text string) bool {
	hasLength := len(text) == 40 || len(text) == 64
	return hasLength && strings.Trim(text, "0123456789abcdef") == ""
}

// hasOptions reports whether options follow the updates. On some servers they can have the branch merged.
func (p push) hasOptions() bool {
	return slices.ContainsFunc(p.capabilities, func(name string) bool { return strings.Contains(name, "push-options") })
}

func (p push) lines() (lines []string) {
	for _, u := range p.updates[:min(len(p.updates), maxPushRefs)] {
		lines = append(lines, u.String())
	}
	return lines
}

// refusal returns the answer with which a server rejects every ref, so that git shows the reason.
func (p push) refusal(reason string) string {
	const dataBand, messageBand = "\x01", "\x02"
	report := []string{packet("unpack ok\n")}
	for _, u := range p.updates {
		report = append(report, packet("ng "+u.ref+" refused by termjail\n"))
	}
	report = append(report, flushPacket)
	if !slices.Contains(p.capabilities, "side-band-64k") {
		return strings.Join(report, "")
	}
	answer := []string{packet(messageBand + reason + "\n")}
	for _, part := range report {
		answer = append(answer, packet(dataBand+part))
	}
	return strings.Join(answer, "") + flushPacket
}

func packet(content string) string { return fmt.Sprintf("%04x%s", lengthDigits+len(content), content) }
