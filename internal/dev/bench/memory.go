//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/unix"
)

// manyCommands is enough for a server's heap to reach its usual size.
const manyCommands = 100

// memory measures what an idle server holds, together with all its processes.
//
// The server and its resident process are one program, so the sum of their RSS counts its pages
// twice. PSS divides each shared page among the processes that use it, so its sum is their real cost.
func (b *bench) memory(ctx context.Context) (*table, error) {
	large, err := b.largeWorkspace()
	if err != nil {
		return nil, err
	}
	if err := dropFromPageCache(b.binary); err != nil {
		return nil, err
	}
	type idleServer struct {
		server
		// commands is how many it runs first.
		commands int
	}
	servers := []idleServer{
		{b.termjail("termjail", b.emptyWorkspace()), 1},
		{b.termjail(fmt.Sprintf("termjail after %d commands", manyCommands), b.emptyWorkspace()), manyCommands},
		{b.termjail(b.largeName(), large), 1},
		{b.withoutNamespaces(b.emptyWorkspace()), 1},
	}
	for _, peer := range b.peers {
		servers = append(servers, idleServer{peer, 1})
	}
	t := &table{
		title:   "Memory when idle",
		columns: []string{"RSS", "PSS", "inotify watches", "Watches per folder"},
	}
	for _, s := range servers {
		own, children, err := b.idleUsage(ctx, s.server, s.commands)
		switch {
		case err != nil && s.isTermjail:
			return nil, fmt.Errorf("%s: %w", s.name, err)
		case err != nil:
			t.addFailure(s.name, err)
		case s.isTermjail:
			folders := countFolders(s.workspace)
			t.addUsage(s.name+", in all", own.plus(children), folders)
			t.addUsage("… the server", own, folders)
			t.addUsage("… the resident process", children, folders)
		default:
			t.addUsage(s.name, own.plus(children), 0)
		}
	}
	return t, nil
}

// dropFromPageCache makes Linux read a program from the disk again. It caches a file that has just been written
// in large pieces, and maps each piece whole. A program that has just been linked would count up to 3 MB more.
func dropFromPageCache(program string) error {
	file, err := os.Open(program)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := file.Sync(); err != nil {
		return err
	}
	return unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)
}

// idleUsage starts a server and runs some commands. It returns the usage of the server's own process,
// and the sum over its descendants.
func (b *bench) idleUsage(ctx context.Context, s server, commands int) (own, children usage, err error) {
	session, err := b.open(ctx, s)
	if err != nil {
		return own, children, err
	}
	defer session.close()
	for range commands {
		if _, err := session.run(ctx, "echo hi", "hi"); err != nil {
			return own, children, err
		}
	}
	time.Sleep(b.idleTime)
	own, ownErr := usageOf(session.client.PID())
	children, childrenErr := usageOfDescendants(session.client.PID())
	return own, children, errors.Join(ownErr, childrenErr)
}

// addUsage adds a row to the table of memory. If folders is zero, it leaves the last cell empty.
func (t *table) addUsage(name string, u usage, folders int) {
	if u.onlyRSS {
		t.addRow(name, formatSize(u.rss), "needs root")
		return
	}
	perFolder := ""
	if folders > 0 {
		perFolder = fmt.Sprintf("%.1f", float64(u.watches)/float64(folders))
	}
	t.addRow(name, formatSize(u.rss), formatSize(u.pss), strconv.Itoa(u.watches), perFolder)
}

// countFolders counts root and the folders under it.
func countFolders(root string) (count int) {
	_ = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			count++
		}
		return nil
	})
	return count
}

// A usage is what some processes hold.
type usage struct {
	// rss and pss are in bytes.
	rss, pss int64
	watches  int
	// onlyRSS says that the other figures could not be read. They need the right to trace the process.
	onlyRSS bool
}

func (u usage) plus(other usage) usage {
	return usage{
		rss:     u.rss + other.rss,
		pss:     u.pss + other.pss,
		watches: u.watches + other.watches,
		onlyRSS: u.onlyRSS || other.onlyRSS,
	}
}

func usageOf(pid int) (u usage, err error) {
	if u.rss, err = readProcSize(pid, "status", "VmRSS"); err != nil {
		return u, err
	}
	u.pss, err = readProcSize(pid, "smaps_rollup", "Pss")
	if err == nil {
		u.watches, err = countWatches(pid)
	}
	if errors.Is(err, fs.ErrPermission) {
		u.onlyRSS = true
		return u, nil
	}
	return u, err
}

func usageOfDescendants(pid int) (total usage, err error) {
	all, err := process.Processes()
	if err != nil {
		return total, err
	}
	for _, p := range all {
		if parent, _ := p.Ppid(); int(parent) != pid { // a process that has ended has no parent
			continue
		}
		child, childErr := usageOf(int(p.Pid))
		below, belowErr := usageOfDescendants(int(p.Pid))
		if err := errors.Join(childErr, belowErr); err != nil {
			return total, err
		}
		total = total.plus(child).plus(below)
	}
	return total, nil
}

// countWatches counts a process's inotify watches. Each is a line in the fdinfo of its descriptor.
func countWatches(pid int) (count int, err error) {
	dir := fmt.Sprintf("/proc/%d/fdinfo", pid)
	descriptors, err := os.ReadDir(dir)
	for _, descriptor := range descriptors {
		info, _ := os.ReadFile(filepath.Join(dir, descriptor.Name())) // it may have been closed since
		count += strings.Count(string(info), "\ninotify wd:")
	}
	return count, err
}

// peakMemory returns the highest RSS that the server's own process has had, in bytes.
func (s *session) peakMemory() (int64, error) { return readProcSize(s.client.PID(), "status", "VmHWM") }

// readProcSize reads a line such as "VmRSS: 1234 kB" from a process's file in /proc, and returns bytes.
func readProcSize(pid int, file, field string) (int64, error) {
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(content), "\n"+field+":")
	var kib int64
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		return 0, fmt.Errorf("reading %s of process %d: %w", field, pid, err)
	}
	return kib << 10, nil
}
