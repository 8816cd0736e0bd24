package jail

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

// probeFlag makes the executable the program that trials run in the jail. Pairs
// of an action and its target follow, and it prints a word for each.
const probeFlag = "--termjail-probe"

const (
	probeSucceeded = "succeeded"
	probeFailed    = "failed"
)

type probeAction string

const (
	probeRead       probeAction = "read"
	probeChange     probeAction = "change"
	probeCreate     probeAction = "create"
	probeDelete     probeAction = "delete"
	probeConnect    probeAction = "connect to"
	probeDetach     probeAction = "detach"
	probeLinger     probeAction = "linger"
	probeHogMemory  probeAction = "hog memory"
	probeHogThreads probeAction = "hog threads"
)

var probeActions = map[probeAction]func(target string) error{
	probeRead: func(path string) error {
		_, err := os.ReadFile(path)
		return err
	},
	probeChange: func(path string) error { return writeMark(path, os.O_APPEND) },
	probeCreate: func(path string) error { return writeMark(path, os.O_CREATE|os.O_EXCL) },
	probeDelete: os.Remove,
	probeConnect: func(target string) error {
		network, address, _ := strings.Cut(target, ":")
		conn, err := net.DialTimeout(network, address, trialPatience/2)
		if err != nil {
			return err
		}
		return conn.Close()
	},
	probeDetach: func(executable string) error {
		child := exec.Command(executable, probeFlag, string(probeLinger), "")
		child.Stderr, child.SysProcAttr = os.Stderr, detached()
		return child.Start()
	},
	probeLinger: func(string) error {
		// It ends by itself once nobody listens.
		for range trialPatience/time.Second + 2 {
			if _, err := fmt.Fprint(os.Stderr, canaryText); err != nil {
				return err
			}
			time.Sleep(time.Second)
		}
		return nil
	},
	probeHogMemory: func(string) error {
		hoard := make([]byte, trialMemory*5/4)
		for i := 0; i < len(hoard); i += os.Getpagesize() {
			hoard[i] = 1
		}
		defer runtime.KeepAlive(hoard)
		return linger()
	},
	probeHogThreads: func(string) error {
		for range trialProcesses + 8 {
			go func() {
				runtime.LockOSThread()
				_ = linger()
			}()
		}
		return linger()
	},
}

func init() {
	if len(os.Args) < 2 || os.Args[1] != probeFlag {
		return
	}
	for args := os.Args[2:]; len(args) >= 2; args = args[2:] {
		act, known := probeActions[probeAction(args[0])]
		if !known {
			os.Exit(2)
		}
		word := probeSucceeded
		if act(args[1]) != nil {
			word = probeFailed
		}
		fmt.Fprintln(os.Stdout, word)
	}
	os.Exit(0)
}

// linger outlasts a trial, and no more than that should the jail not hold.
func linger() error {
	time.Sleep(trialPatience + time.Second)
	return os.ErrDeadlineExceeded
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
