package tree

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/unix"
)

// Usage is what some living processes use.
type Usage struct {
	Processes int
	Tasks     int
	Memory    int64
	CPU       time.Duration
}

func (u *Usage) add(v Usage) {
	u.Processes += v.Processes
	u.Tasks += v.Tasks
	u.Memory += v.Memory
	u.CPU += v.CPU
}

// Usage returns what a tree uses now.
func (s *Supervisor) Usage(id ID) Usage {
	found, _ := s.family.members()
	found = slices.DeleteFunc(found, func(m member) bool { return m.id != id })
	usage := measure(found, residentMemory)[id]
	for _, m := range found {
		if times, err := inspect(m.pid).Times(); err == nil {
			usage.CPU += time.Duration((times.User + times.System) * float64(time.Second))
		}
	}
	return usage
}

func inspect(pid int) *process.Process {
	return &process.Process{Pid: int32(pid)} //nolint:gosec // process ids have 22 bits
}

// measure adds up, for each tree, all but CPU. A process that has just ended
// counts as nothing.
func measure(found []member, memory func(task int) int64) map[ID]Usage {
	usage := map[ID]Usage{}
	for _, m := range found {
		tasks := tasksOf(m.pid)
		if len(tasks) == 0 {
			continue
		}
		// Threads share their memory, but once the first has ended only the
		// others show it.
		sum := usage[m.id]
		sum.add(Usage{Processes: 1, Tasks: len(tasks), Memory: memory(tasks[min(1, len(tasks)-1)])})
		usage[m.id] = sum
	}
	return usage
}

func tasksOf(pid int) []int {
	dir, err := os.Open(fmt.Sprintf("/proc/%d/task", pid))
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	tasks := make([]int, len(names))
	for i, name := range names {
		tasks[i], _ = strconv.Atoi(name)
	}
	return tasks
}

func total(usage map[ID]Usage) Usage {
	var sum Usage
	for _, u := range usage {
		sum.add(u)
	}
	return sum
}

// residentMemory is cheap to read, and never too low.
func residentMemory(task int) int64 {
	info, err := inspect(task).MemoryInfo()
	if err != nil {
		return 0
	}
	return int64(info.RSS) //nolint:gosec // far below 2^63
}

// proportionalMemory shares each page out among the processes that map it, and
// leaves out the files that the kernel can drop and read again.
func proportionalMemory(task int) int64 {
	rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", task))
	if err != nil {
		return residentMemory(task) // a process can forbid the reading
	}
	var kib int64
	for line := range strings.Lines(string(rollup)) {
		if f := strings.Fields(line); len(f) == 3 && (f[0] == "Pss_Anon:" || f[0] == "Pss_Shmem:" || f[0] == "SwapPss:") {
			n, _ := strconv.ParseInt(f[1], 10, 64)
			kib += n
		}
	}
	return kib << 10
}

func tmpfsBytes(tmpfs *os.File) int64 {
	var fs unix.Statfs_t
	if tmpfs == nil || unix.Fstatfs(int(tmpfs.Fd()), &fs) != nil {
		return 0
	}
	return int64(fs.Blocks-fs.Bfree) * fs.Bsize //nolint:gosec // far below 2^63
}
