package broker

import (
	"bytes"
	"strconv"

	"golang.org/x/sys/unix"
)

// intArg returns an argument as the kernel reads an int, which is without its upper half.
func (c *call) intArg(index int) int { return int(int32(c.Args[index])) }

// readMemory copies from the memory of the calling process.
func (c *call) readMemory(address uint64, size int) ([]byte, error) {
	buf := make([]byte, size)
	if size == 0 {
		return buf, nil
	}
	local := []unix.Iovec{{Base: &buf[0], Len: uint64(size)}}
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: size}}
	n, err := unix.ProcessVMReadv(c.thread(), local, remote, 0)
	if err == nil && n < size {
		err = unix.EFAULT
	}
	return buf, err
}

// writeMemory copies to the memory of the calling process. It goes through a descriptor, because the thread's
// id could pass to another process between the check and the write.
func (c *call) writeMemory(address uint64, data []byte) error {
	memory, err := unix.Open(c.procPath("mem"), unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(memory)
	if !c.isWaiting() {
		return unix.ESRCH
	}
	if n, _ := unix.Pwrite(memory, data, int64(address)); n < len(data) {
		return unix.EFAULT
	}
	return nil
}

// readString copies a C string from the memory of the calling process. No single read crosses the end
// of a page, because the next page may be unmapped (process_vm_readv(2)).
func (c *call) readString(address uint64) (string, error) {
	const smallestPage, usualLength = 4096, 256
	var s []byte
	for len(s) < unix.PathMax {
		// Most strings are short, so the first read is too.
		chunk, err := c.readMemory(address, min(smallestPage-int(address%smallestPage), usualLength+len(s)))
		if err != nil {
			return "", err
		}
		if end := bytes.IndexByte(chunk, 0); end >= 0 && len(s)+end < unix.PathMax {
			return string(append(s, chunk[:end]...)), nil
		}
		s = append(s, chunk...)
		address += uint64(len(chunk))
	}
	return "", unix.ENAMETOOLONG
}

// procPath returns the path of an entry in the calling thread's folder in /proc.
func (c *call) procPath(name string) string { return "/proc/" + strconv.Itoa(c.thread()) + "/" + name }
