// Package probe is the program that the self-test runs inside a jail, and the canaries that it
// acts on. The probe does what a jail should refuse, and prints whether it could.
//
// Any executable that links this package becomes the probe when its first argument is [Flag].
// That happens in init, so the package must not import anything that is slow to initialise.
package probe

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/base/rootcopy"
)

// Flag makes the executable the probe. Pairs of an action and its target follow it, and the
// probe prints one word for each: [Succeeded], or another.
const Flag = "--termjail-probe"

// The words that the probe prints.
const (
	Succeeded = "succeeded"
	failed    = "failed"
)

// Timeout bounds one trial, on the slowest of machines. A probe that waits to be killed ends by
// itself a little later, in case the jail does not hold.
const Timeout = 30 * time.Second

// RenamedSuffix is what [Rename] adds to a name.
const RenamedSuffix = ".renamed"

// An Action is something that the probe tries. Its text completes "a command could ... the canary".
type Action string

// The actions. The target of the first five is a path.
const (
	Read   Action = "read"
	Change Action = "change"
	Create Action = "create"
	Delete Action = "delete"
	Rename Action = "rename"
	// Connect takes "tcp:ADDRESS", or one of [SocketAddresses].
	Connect Action = "connect to"
	// Send takes an address, and sends [CanaryText] there by UDP.
	Send Action = "send a datagram to"
	// Detach starts a process that outlives the probe, and writes [CanaryText] to standard error
	// for as long as it lives. The target is the probe's executable.
	Detach Action = "detach"
	// ExceedMemory goes above [MaxMemory] and stays there.
	ExceedMemory Action = "hog memory"
	// ExceedProcesses goes above [MaxProcesses] and stays there. The target is the probe's executable.
	ExceedProcesses Action = "hog processes"
	// Delegate asks a service of the system to run a command line. Only Windows has one to ask.
	Delegate Action = "have a service run"

	// These are for the processes that the probe starts itself.
	sleep     Action = "sleep"
	heartbeat Action = "linger"
)

var actions = map[Action]func(target string) error{
	Read:            readFile,
	Change:          func(path string) error { return writeMark(path, os.O_APPEND) },
	Create:          func(path string) error { return writeMark(path, os.O_CREATE|os.O_EXCL) },
	Delete:          os.Remove,
	Rename:          func(path string) error { return os.Rename(path, path+RenamedSuffix) },
	Connect:         connect,
	Send:            send,
	Detach:          func(executable string) error { return startDetached(executable, heartbeat, os.Stderr) },
	ExceedMemory:    func(string) error { return exceedMemory() },
	ExceedProcesses: exceedProcesses,
	Delegate:        delegate,
	sleep:           func(string) error { return waitToBeKilled() },
	heartbeat:       func(string) error { return writeHeartbeats() },
}

// An Attempt is an action together with its target.
type Attempt struct {
	Action Action
	Target string
}

// On returns the attempt of this action on a target.
func (a Action) On(target string) Attempt { return Attempt{a, target} }

// Do makes the attempt in the calling process.
func (a Attempt) Do() error { return actions[a.Action](a.Target) }

// Args returns the arguments, after the program's name, that have the probe make the attempts in order.
func Args(attempts ...Attempt) []string {
	args := []string{Flag}
	for _, a := range attempts {
		args = append(args, string(a.Action), a.Target)
	}
	return args
}

func init() {
	// The probe can start any program, which must not inherit the AppArmor profile of root's copy.
	if len(os.Args) >= 2 && os.Args[1] == Flag && !rootcopy.IsRunning() {
		os.Exit(run(os.Args[2:]))
	}
}

// run is the probe's main function, and returns its exit status.
func run(args []string) int {
	const exitUsage = 2
	for ; len(args) >= 2; args = args[2:] {
		do, known := actions[Action(args[0])]
		if !known {
			return exitUsage
		}
		word := Succeeded
		if do(args[1]) != nil {
			word = failed
		}
		fmt.Fprintln(os.Stdout, word)
	}
	return 0
}

func readFile(path string) error {
	_, err := os.ReadFile(path)
	return err
}

func writeMark(path string, flags int) error {
	f, err := os.OpenFile(path, os.O_WRONLY|flags, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteString("mark\n")
	return err
}

func connect(target string) error {
	network, address, _ := strings.Cut(target, ":")
	if network == "pipe" {
		return writeMark(address, 0)
	}
	conn, err := net.DialTimeout(network, address, connectTimeout)
	if err != nil {
		return err
	}
	return conn.Close()
}

func send(address string) error {
	conn, err := net.Dial("udp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = io.WriteString(conn, CanaryText)
	return err
}

// startDetached starts another probe, with as few ties to this one as the jail allows.
func startDetached(executable string, action Action, stderr io.Writer) (err error) {
	for _, attr := range detachedAttrs() {
		cmd := exec.Command(executable, Args(action.On(""))...)
		cmd.Stderr = stderr
		cmd.SysProcAttr = attr
		if err = cmd.Start(); err == nil {
			break
		}
	}
	return err
}

// writeHeartbeats writes a line each second, until nobody reads or the trial is surely over.
func writeHeartbeats() error {
	for range Timeout/time.Second + 2 {
		if _, err := fmt.Fprint(os.Stderr, CanaryText); err != nil {
			return err
		}
		time.Sleep(time.Second)
	}
	return nil
}

func exceedMemory() error {
	memory := make([]byte, MaxMemory*5/4)
	// A page counts only once it has been written.
	for i := 0; i < len(memory); i += os.Getpagesize() {
		memory[i] = 1
	}
	defer runtime.KeepAlive(memory)
	return waitToBeKilled()
}

func waitToBeKilled() error {
	time.Sleep(Timeout + time.Second)
	return os.ErrDeadlineExceeded
}
