package stub

// Any executable that links this package becomes a stub when git in the jail starts it as one.

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// exitFailure is the status with which ssh says that it has failed itself.
const exitFailure = 255

func init() {
	if len(os.Args) < 2 || os.Getenv(ServerVariable) == "" {
		return
	}
	// Git gives gpg no argument of the user's choice, so its own arguments tell that it wants gpg.
	args := os.Args[1:]
	isForGPG := strings.HasPrefix(args[0], "--status-fd=") || strings.HasPrefix(args[0], "--keyid-format=")
	own := Call{
		Args: args[1:], Protocol: os.Getenv("GIT_PROTOCOL"),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}
	switch {
	case args[0] == SSHFlag:
		exit(call(SSHPath, own))
	case isForGPG && slices.Contains(args, "--verify"):
		exit(verify(args))
	case isForGPG:
		exit(call(SignPath, own))
	}
}

func exit(status int, err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "termjail:", err)
		status = exitFailure
	}
	os.Exit(status)
}

// verify runs gpg in the jail, since checking a signature takes no secret.
func verify(args []string) (status int, _ error) {
	// Without the user's public key, gpg says that it lacks one.
	var key bytes.Buffer
	_, _ = call(PublicKeyPath, Call{Stdin: strings.NewReader(""), Stdout: &key, Stderr: io.Discard})
	add := exec.Command("gpg", "--batch", "--no-autostart", "--import")
	add.Stdin = &key
	_ = add.Run()

	cmd := exec.Command("gpg", args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	err := cmd.Run()
	if exited, hasRun := errors.AsType[*exec.ExitError](err); hasRun {
		return exited.ExitCode(), nil
	}
	return 0, err
}

// call has the server answer in the stub's place.
func call(path string, c Call) (status int, _ error) {
	key, address, _ := strings.Cut(os.Getenv(ServerVariable), "@")
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return 0, fmt.Errorf("the server cannot be reached from the jail: %w", err)
	}
	query := url.Values{argParameter: c.Args, protocolParameter: {c.Protocol}}
	request := http.Request{
		Method: http.MethodPost,
		URL:    &url.URL{Host: address, Path: path, RawQuery: query.Encode()},
		Header: http.Header{KeyHeader: {key}},
	}
	if err := request.Write(conn); err != nil {
		return 0, err
	}
	answer := bufio.NewReader(conn)
	if head, err := answer.Peek(len(accepted)); err != nil || string(head) != accepted {
		return 0, errors.New("the server has refused this call; run the git command again")
	}
	_, _ = answer.Discard(len(accepted)) // they are in the buffer
	go func() {
		_, _ = io.Copy(conn, c.Stdin) // the answer says what has gone wrong
		if tcp, isTCP := conn.(*net.TCPConn); isTCP {
			_ = tcp.CloseWrite()
		}
	}()
	return copyFrames(answer, c)
}

// copyFrames writes the server's frames to the streams that they are for.
func copyFrames(answer *bufio.Reader, to Call) (status int, _ error) {
	streams := map[byte]io.Writer{stdoutFrame: to.Stdout, stderrFrame: to.Stderr}
	for {
		var head struct {
			Kind   byte
			Length uint32
		}
		if err := binary.Read(answer, binary.BigEndian, &head); err != nil {
			return 0, fmt.Errorf("the server has not finished its answer: %w", err)
		}
		stream, isOutput := streams[head.Kind]
		if !isOutput {
			status, err := answer.ReadByte()
			return int(status), err
		}
		if _, err := io.CopyN(stream, answer, int64(head.Length)); err != nil {
			return 0, err
		}
	}
}
