// Package mcpclient drives an MCP server over stdio. "termjail install" tries a new entry with it,
// and the end-to-end tests and the benchmark use it too.
//
// It shares no code with the server and hides nothing: a caller can send any
// bytes, and sees every line that comes back.
package mcpclient

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"sync"
	"time"
)

// ErrEnded reports that the server closed its stdout.
var ErrEnded = errors.New("the server ended")

// stderrGrace bounds the wait for the end of stderr, which a child of the server may hold open.
const stderrGrace = 2 * time.Second

// A Client talks to one running server. Its methods may be called from several
// goroutines at once.
type Client struct {
	cmd     *exec.Cmd
	stderr  lockedBuffer
	arrived chan struct{} // signals a change to unclaimed
	ended   chan struct{} // closed at the end of stdout
	exited  chan struct{} // closed once the process has been waited for

	sending sync.Mutex
	stdin   io.WriteCloser

	mu        sync.Mutex
	lastID    int
	waiting   map[string]*Call // the calls without a reply, by id
	unclaimed []Message        // the lines that answer no call
}

// Start starts cmd, whose three streams must not be set. It sends nothing.
func Start(cmd *exec.Cmd) (*Client, error) {
	c := &Client{
		cmd:     cmd,
		arrived: make(chan struct{}, 1),
		ended:   make(chan struct{}),
		exited:  make(chan struct{}),
		waiting: map[string]*Call{},
	}
	cmd.Stderr = &c.stderr
	cmd.WaitDelay = stderrGrace
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if c.stdin, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		c.read(stdout)
		close(c.ended)
		_ = cmd.Wait() // the outcome is read from ProcessState
		close(c.exited)
	}()
	return c, nil
}

// read delivers each line of the server's stdout, until that ends.
func (c *Client) read(stdout io.Reader) {
	const bufferSize = 64 << 10
	lines := bufio.NewReaderSize(stdout, bufferSize)
	for {
		line, err := lines.ReadBytes('\n')
		if len(line) > 0 {
			arrived := time.Now()
			m := parse(line)
			m.Arrived = arrived
			c.deliver(m)
		}
		if err != nil {
			return
		}
	}
}

// deliver hands a message to the call that it answers, or else queues it for [Client.Next].
func (c *Client) deliver(m Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if call := c.waiting[string(m.ID)]; call != nil && m.Method == "" {
		delete(c.waiting, string(m.ID))
		call.reply = m
		close(call.done)
		return
	}
	c.unclaimed = append(c.unclaimed, m)
	select {
	case c.arrived <- struct{}{}:
	default:
	}
}

// Send writes the bytes as they are. A frame needs its own newline.
func (c *Client) Send(data []byte) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	_, err := c.stdin.Write(data)
	return err
}

// Notify sends a notification.
func (c *Client) Notify(method string, params any) error { return c.send(0, method, params) }

// Request sends a request, and does not wait for the reply. Ids count up from
// 1, so frames given to Send should use strings.
func (c *Client) Request(method string, params any) (*Call, error) {
	c.mu.Lock()
	c.lastID++
	call := &Call{ID: c.lastID, client: c, done: make(chan struct{})}
	c.waiting[strconv.Itoa(call.ID)] = call
	c.mu.Unlock()
	return call, c.send(call.ID, method, params)
}

// send writes one frame. An id of zero makes it a notification.
func (c *Client) send(id int, method string, params any) error {
	frame, err := json.Marshal(request{JSONRPC: "2.0", ID: id, Method: method, Params: params})
	if err != nil {
		return err
	}
	return c.Send(append(frame, '\n'))
}

// Next waits for the next line that answers no [Call]: a notification, the
// reply to a frame given to Send, or something that is not JSON-RPC at all.
func (c *Client) Next(ctx context.Context) (Message, error) {
	for ended := false; ; {
		c.mu.Lock()
		if len(c.unclaimed) > 0 {
			m := c.unclaimed[0]
			c.unclaimed = c.unclaimed[1:]
			c.mu.Unlock()
			return m, nil
		}
		c.mu.Unlock()
		if ended {
			return Message{}, ErrEnded
		}
		select {
		case <-c.arrived:
		case <-c.ended:
			ended = true // look once more, for a line that came just before the end
		case <-ctx.Done():
			return Message{}, ctx.Err()
		}
	}
}

// Drain takes, without waiting, all that Next would return.
func (c *Client) Drain() []Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	taken := c.unclaimed
	c.unclaimed = nil
	return taken
}

// PID returns the server's process id.
func (c *Client) PID() int { return c.cmd.Process.Pid }

// Stderr returns what the server has logged so far.
func (c *Client) Stderr() string { return c.stderr.String() }

// CloseStdin ends the session, as a host does.
func (c *Client) CloseStdin() { _ = c.stdin.Close() }

// Kill kills the server, but not its children. It gets no chance to clean up.
func (c *Client) Kill() { _ = c.cmd.Process.Kill() }

// Wait waits until the server has exited and nothing holds its stdout. It
// returns the exit status, or -1 after a signal.
func (c *Client) Wait(ctx context.Context) (int, error) {
	select {
	case <-c.exited:
		return c.cmd.ProcessState.ExitCode(), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("waiting for the server to exit: %w", ctx.Err())
	}
}

// A Call is a request that has been sent.
type Call struct {
	ID int

	client *Client
	done   chan struct{}
	reply  Message
}

// Answered reports whether the reply has come.
func (c *Call) Answered() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// Reply waits for the reply, which may hold a JSON-RPC error.
func (c *Call) Reply(ctx context.Context) (Message, error) {
	var err error
	select {
	case <-c.done:
	case <-c.client.ended:
		err = ErrEnded
	case <-ctx.Done():
		err = ctx.Err()
	}
	if c.Answered() {
		return c.reply, nil
	}
	return Message{}, fmt.Errorf("no reply to request %d: %w", c.ID, err)
}

// Decode waits for the reply and decodes its result. A JSON-RPC error is
// returned as an [*Error].
func (c *Call) Decode(ctx context.Context, result any) error {
	reply, err := c.Reply(ctx)
	if err != nil {
		return err
	}
	if reply.Error != nil {
		return reply.Error
	}
	return json.Unmarshal(reply.Result, result)
}

// Cancel tells the server that the reply is no longer wanted.
func (c *Call) Cancel() error {
	return c.client.Notify("notifications/cancelled", cancellation{RequestID: c.ID})
}

// A lockedBuffer may be read while another goroutine writes to it.
type lockedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
