package gitroute

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/network/credential/remote"
)

var (
	someID = strings.Repeat("a", 40)
	zeroID = strings.Repeat("0", 40)
	first  = packet(zeroID + " " + someID + " refs/heads/agent/x\x00 report-status side-band-64k")
)

func TestReadPushRefusesWhatGitDoesNotSend(t *testing.T) {
	line := zeroID + " " + someID + " refs/heads/main"
	for _, start := range []string{
		"", "00", first, first + "0001", first + "0004" + flushPacket, "+" + first[1:] + flushPacket,
		packet("push-cert\x00") + flushPacket,
		first + packet(line+"\x00 push-options") + flushPacket,
		first + packet("shallow "+someID) + flushPacket,
		packet(line+"\n"+line) + flushPacket,
		packet(line+" more") + flushPacket,
		packet(strings.ToUpper(line)) + flushPacket,
		packet(zeroID+" "+someID+" refs/heads/agent/../main") + flushPacket,
		first + strings.Repeat(packet(line), maxPushStartBytes/len(line)) + flushPacket,
	} {
		if p, err := readPush(strings.NewReader(start)); err == nil {
			t.Errorf("%.200q is read as %v", start, p.updates)
		}
	}
}

func FuzzReadPush(f *testing.F) {
	f.Add([]byte(flushPacket))
	f.Add([]byte(first + flushPacket + "PACK"))
	f.Add([]byte(packet("shallow "+someID+"\n") + first + packet(someID+" "+zeroID+" refs/tags/v1\n") + flushPacket))
	f.Add([]byte(packet(zeroID+" "+someID+" refs/heads/é\x00push-options") + flushPacket + packet("x") + flushPacket))
	f.Fuzz(func(t *testing.T, input []byte) {
		rest := bytes.NewReader(input)
		p, err := readPush(rest)
		if err != nil {
			return
		}
		if after, _ := io.ReadAll(rest); !bytes.Equal(slices.Concat(p.raw, after), input) {
			t.Fatalf("the server would get %q and %q", p.raw, after)
		}
		// This reads the same bytes as git receive-pack does: a line is an update unless it starts with "shallow".
		var lines []string
		for raw := bytes.NewReader(p.raw); raw.Len() > len(flushPacket); {
			line, _, _ := readPacket(raw)
			if line, _, _ = strings.Cut(strings.TrimSuffix(line, "\n"), "\x00"); !strings.HasPrefix(line, "shallow ") {
				lines = append(lines, line)
			}
		}
		if !slices.Equal(lines, p.lines()) {
			t.Fatalf("the server would act on %q, and %q was judged", lines, p.lines())
		}
		for answer := strings.NewReader(p.refusal("why")); answer.Len() > 0; {
			if _, _, err := readPacket(answer); err != nil {
				t.Fatalf("the refusal is malformed: %q", p.refusal("why"))
			}
		}
	})
}

func FuzzParseSSHCall(f *testing.F) {
	f.Add("22", "git@example.com", "git-upload-pack 'team/app.git'")
	f.Add("", "host", "git-lfs-authenticate /srv/app.git download")
	f.Add("1", "-oProxyCommand=x", "git-receive-pack 'a'; touch 'b'")
	f.Fuzz(func(t *testing.T, port, login, command string) {
		r, _, err := parseSSHCall([]string{"-p", port, login, command})
		isOption := strings.HasPrefix(r.Login(), "-") || strings.HasPrefix(r.Path, "-")
		isForShell := strings.ContainsAny(r.Login()+r.Path, "'\"`$;&|<>\\!*?%\n\r\x00")
		if isUnsafe := isOption || isForShell; err == nil && isUnsafe {
			t.Fatalf("ssh would get %q and %q", r.Login(), r.Path)
		}
	})
}

func TestBranchNamesAreThoseOfGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is missing")
	}
	pieces := []string{"a", "é", "/", ".", "..", ".lock", "@", "{", "-", " ", "~", "*", "\\", "#", "b/c"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		name := ""
		for range 1 + random.IntN(3) {
			name += pieces[random.IntN(len(pieces))]
		}
		want := exec.Command("git", "check-ref-format", remote.BranchPrefix+name).Run() == nil
		if remote.IsBranchName(name) != want {
			t.Errorf("%q: git says %t", name, want)
		}
	}
}
