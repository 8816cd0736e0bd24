package probe

import (
	"path/filepath"
	"runtime"
)

// The caps of the scratch jail. They are small, so that exceeding them is cheap.
const (
	MaxMemory    = 64 << 20
	MaxProcesses = 48
)

// SocketAddresses returns an unused address for each kind of local socket: a file, and an
// abstract name. dir is a new folder.
func SocketAddresses(dir string) []string {
	return []string{"unix:" + filepath.Join(dir, "socket"), "unix:@" + dir}
}

// exceedProcesses starts threads, which count as processes on Linux.
func exceedProcesses(string) error {
	const excess = 8
	for range MaxProcesses + excess {
		go func() {
			runtime.LockOSThread()
			_ = waitToBeKilled()
		}()
	}
	return waitToBeKilled()
}
