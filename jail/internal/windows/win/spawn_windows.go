package win

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Package windows lacks these attributes of a new process.
const (
	attributeJobList             = 0x2000D // PROC_THREAD_ATTRIBUTE_JOB_LIST
	attributeSecurityEnvironment = 0x20023
)

// maxLineLength is the longest command line that CreateProcess takes, in UTF-16 units and with its NUL.
const maxLineLength = 32767

// A Command is a program to start.
type Command struct {
	// Program is an absolute path.
	Program string
	// Args starts with the program's name.
	Args []string
	// Line, if set, is the whole command line, and Args is ignored.
	Line string
	Dir  string
	Env  []string
	// Stdio has the standard input, output and error. Nil means the null device.
	Stdio [3]*os.File
	// Console, if set, is a pseudo-console for the command, and Stdio is ignored.
	Console windows.Handle
	Limits  Limits
	// Exactly one of Token and Environment must be set. Environment is a process security environment.
	Token       windows.Token
	Environment windows.Handle
}

// spawn starts the command's first process, which runs no instruction until it is in the job object.
func (c *Command) spawn(j jobObject) (windows.Handle, error) {
	info, err := c.createSuspended(j)
	if err != nil {
		return 0, err
	}
	defer func() { _ = windows.CloseHandle(info.Thread) }()
	err = ensureInJob(info.Process, j)
	if err == nil {
		_, err = windows.ResumeThread(info.Thread)
	}
	if err != nil {
		_ = windows.TerminateProcess(info.Process, killedExitCode)
		_ = windows.CloseHandle(info.Process)
		return 0, err
	}
	return info.Process, nil
}

// ensureInJob puts a process in the job object if it is not there yet. That is needed with a security
// environment, where CreateProcess accepts attributeJobList and then ignores it.
func ensureInJob(process windows.Handle, j jobObject) error {
	if !j.contains(process) {
		if err := windows.AssignProcessToJobObject(windows.Handle(j), process); err != nil {
			return os.NewSyscallError("AssignProcessToJobObject", err)
		}
	}
	if !j.contains(process) {
		return errors.New("the process is not in its job")
	}
	return nil
}

// attributeValues holds what a list of attributes points to. Windows reads it only when it creates the
// process, so it must stay in place until then.
type attributeValues struct {
	stdio            [3]windows.Handle
	job, environment windows.Handle
}

func (c *Command) createSuspended(j jobObject) (info windows.ProcessInformation, err error) {
	if (c.Token == 0) == (c.Environment == 0) {
		return info, errors.New("a command needs one identity")
	}
	wide, err := c.wideStrings()
	if err != nil {
		return info, err
	}

	values := &attributeValues{job: windows.Handle(j), environment: c.Environment}
	var pinner runtime.Pinner
	pinner.Pin(values)
	defer pinner.Unpin()
	flags := uint32(windows.CREATE_SUSPENDED | windows.CREATE_UNICODE_ENVIRONMENT |
		windows.EXTENDED_STARTUPINFO_PRESENT)
	// With a pseudo-console the standard handles stay null, which makes the process use that console's
	// handles and not ours.
	inheritsStdio := c.Console == 0
	if inheritsStdio {
		// The command gets a console of its own without a window, so it shares none with the user.
		flags |= windows.CREATE_NO_WINDOW
		for i, f := range c.Stdio {
			values.stdio[i], err = inheritableHandle(f)
			if err != nil {
				return info, err
			}
			defer func() { _ = windows.CloseHandle(values.stdio[i]) }()
		}
	}

	const maxAttributes = 3
	attributes, err := windows.NewProcThreadAttributeList(maxAttributes)
	if err != nil {
		return info, err
	}
	defer attributes.Delete()
	if err := c.setAttributes(attributes, values); err != nil {
		return info, os.NewSyscallError("UpdateProcThreadAttribute", err)
	}
	startup := &windows.StartupInfoEx{
		StartupInfo: windows.StartupInfo{
			Flags:    windows.STARTF_USESTDHANDLES,
			StdInput: values.stdio[0], StdOutput: values.stdio[1], StdErr: values.stdio[2],
		},
		ProcThreadAttributeList: attributes.List(),
	}
	startup.Cb = uint32(unsafe.Sizeof(*startup))

	enableCtrlC()
	if c.Token != 0 {
		err = windows.CreateProcessAsUser(c.Token, wide.program, wide.line, nil, nil,
			inheritsStdio, flags, wide.env, wide.dir, &startup.StartupInfo, &info)
	} else {
		err = windows.CreateProcess(wide.program, wide.line, nil, nil,
			inheritsStdio, flags, wide.env, wide.dir, &startup.StartupInfo, &info)
	}
	return info, os.NewSyscallError("CreateProcess", err)
}

// setAttributes gives the new process its console or its handles, its job object and its environment.
func (c *Command) setAttributes(list *windows.ProcThreadAttributeListContainer, values *attributeValues) error {
	var stdioErr error
	if c.Console != 0 {
		// The value of this attribute is the handle itself, and not its address.
		stdioErr = updateProcThreadAttribute(list.List(), 0, windows.PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE,
			uintptr(c.Console), unsafe.Sizeof(c.Console), nil, nil)
	} else {
		stdioErr = setAttribute(list, windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST, &values.stdio)
	}
	// A process that is created inside the job object cannot be left behind, suspended, if termjail crashes.
	jobErr := setAttribute(list, attributeJobList, &values.job)
	if err := errors.Join(stdioErr, jobErr); err != nil || c.Environment == 0 {
		return err
	}
	return setAttribute(list, attributeSecurityEnvironment, &values.environment)
}

func setAttribute[T any](list *windows.ProcThreadAttributeListContainer, attribute uintptr, value *T) error {
	return list.Update(attribute, unsafe.Pointer(value), unsafe.Sizeof(*value))
}

// wideStrings are the arguments of CreateProcess that are text, in UTF-16.
type wideStrings struct{ program, line, dir, env *uint16 }

func (c *Command) wideStrings() (wideStrings, error) {
	program, line, err := c.programAndLine()
	if err != nil {
		return wideStrings{}, err
	}
	wideProgram, programErr := windows.UTF16PtrFromString(program)
	wideLine, lineErr := windows.UTF16FromString(line)
	wideDir, dirErr := windows.UTF16PtrFromString(c.Dir)
	env, envErr := environmentBlock(c.Env)
	if err := errors.Join(programErr, lineErr, dirErr, envErr); err != nil {
		return wideStrings{}, err
	}
	if len(wideLine) > maxLineLength {
		return wideStrings{}, fmt.Errorf("the command line has %d characters, and Windows takes %d",
			len(wideLine)-1, maxLineLength-1)
	}
	wideEnv := utf16.Encode([]rune(env))
	return wideStrings{program: wideProgram, line: &wideLine[0], dir: wideDir, env: &wideEnv[0]}, nil
}

// programAndLine returns the executable to start and its command line. For a batch file, that is cmd.
func (c *Command) programAndLine() (program, line string, err error) {
	switch {
	case c.Line != "":
		return c.Program, c.Line, nil
	case !isBatch(c.Program):
		return c.Program, commandLine(append([]string{filepath.FromSlash(c.Args[0])}, c.Args[1:]...)), nil
	}
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return "", "", err
	}
	line, err = batchLine(append([]string{c.Program}, c.Args[1:]...))
	return filepath.Join(system, "cmd.exe"), line, err
}

// inheritableHandle returns a new handle on a file, or for nil on the null device. Each stream needs its
// own, because the list of inherited handles may hold no handle twice, and no null one.
func inheritableHandle(f *os.File) (h windows.Handle, err error) {
	if f == nil {
		f, err = os.OpenFile(os.DevNull, os.O_RDWR, 0)
		if err != nil {
			return 0, err
		}
		defer f.Close()
	}
	const inheritable = true
	self := windows.CurrentProcess()
	err = windows.DuplicateHandle(self, windows.Handle(f.Fd()), self, &h, 0, inheritable, windows.DUPLICATE_SAME_ACCESS)
	runtime.KeepAlive(f)
	return h, os.NewSyscallError("DuplicateHandle", err)
}
