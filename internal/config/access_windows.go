package config

import "golang.org/x/sys/windows"

func canEnter(dir string) bool { return canOpen(dir, windows.FILE_LIST_DIRECTORY) }

// CanWrite reports whether the user may write a file, or in a folder, for which
// the right to write data is the right to add a file.
func CanWrite(path string) bool { return canOpen(path, windows.FILE_WRITE_DATA) }

func canOpen(dir string, access uint32) bool {
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return false
	}
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, access, shareAll, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	return err == nil && windows.CloseHandle(handle) == nil
}
