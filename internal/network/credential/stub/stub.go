// Package stub lets git in the jail use a program outside it, as its ssh and as its gpg.
//
// Git starts termjail's own program in their place. That stub (program.go) passes its arguments and its
// streams to the server, which decides what to run ([Serve]). Nothing that a stub sends is trusted.
package stub

import (
	"context"
	"encoding/binary"
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	// KeyHeader carries the key that tells the jail's commands from other programs on the same localhost.
	KeyHeader = "Termjail-Key"
	// ServerVariable tells a stub the server's address and the key, as KEY@ADDRESS.
	ServerVariable = "GIT_TERMJAIL_SERVER"

	// SSHFlag makes termjail's program the stub for ssh. The arguments of ssh follow.
	SSHFlag = "--termjail-ssh"
)

// These are the paths at which the server takes each stub's call.
const (
	SSHPath  = "/ssh"
	SignPath = "/sign"
	// PublicKeyPath gives the public part of the key that signs, if that is a key of gpg.
	PublicKeyPath = "/public-key"
)

const (
	argParameter      = "arg"
	protocolParameter = "protocol"
)

// After its request, a stub sends its standard input as it is. The server answers in frames. Each has one of these
// bytes, then the length of its content as four bytes, and then that content.
const (
	stdoutFrame byte = iota + 1
	stderrFrame
	// exitFrame is the last, and holds the exit status in one byte.
	exitFrame
)

// accepted is the server's answer to a request. A stub waits for it before it sends more.
const accepted = "HTTP/1.1 101 Switching Protocols\r\n\r\n"

// A Call is one run of a stub.
type Call struct {
	Args []string
	// Protocol is git's variable GIT_PROTOCOL.
	Protocol       string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Serve answers the request of a stub. run returns the status with which the stub exits. Its context ends with
// ctx, and not with the request's, since the answer goes on after the stub's input has ended.
func Serve(ctx context.Context, w http.ResponseWriter, request *http.Request, run func(context.Context, Call) byte) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, accepted); err != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	frames := &frameSender{to: conn, onFailure: cancel}
	go frames.keepAlive(ctx)
	query := request.URL.Query()
	status := run(ctx, Call{
		Args: query[argParameter], Protocol: query.Get(protocolParameter), Stdin: conn,
		Stdout: frameWriter{frames, stdoutFrame}, Stderr: frameWriter{frames, stderrFrame},
	})
	cancel()
	_ = frames.send(exitFrame, []byte{status}) // a stub that is gone needs no status

	// Closing with input unread would reset the connection, and the stub could lose the end of the answer.
	const maxStubExit = 5 * time.Second
	_ = conn.SetReadDeadline(time.Now().Add(maxStubExit))
	_, _ = io.Copy(io.Discard, conn)
}

// A frameSender may be used from several goroutines at once.
type frameSender struct {
	mu        sync.Mutex
	to        io.Writer
	onFailure func()
}

// keepAlive sends empty frames until ctx ends. Only a failed write shows that a stub was killed, since the end of
// its input does not.
func (s *frameSender) keepAlive(ctx context.Context) {
	const interval = 500 * time.Millisecond
	for ticks := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			_ = s.send(stdoutFrame, nil) // it calls onFailure
		}
	}
}

func (s *frameSender) send(kind byte, content []byte) error {
	frame := append(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(content))), content...)
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.to.Write(frame)
	if err != nil {
		s.onFailure()
	}
	return err
}

type frameWriter struct {
	frames *frameSender
	kind   byte
}

func (w frameWriter) Write(p []byte) (int, error) { return len(p), w.frames.send(w.kind, p) }
