package jail

// A Notice is something that the jail blocked or undid, and knows of for
// certain. Most refusals come straight from the kernel and leave no notice;
// [Jail.Access] helps to explain those.
type Notice struct {
	Kind NoticeKind
	// Subject is the path, address or process id concerned. A command chose
	// it, so it may hold any bytes.
	Subject string
	// Detail depends on Kind.
	Detail string
}

// NoticeKind tells notices apart. Later versions may add kinds.
type NoticeKind int

const (
	// MovedAside: a protected file appeared at Subject, and is now at Detail.
	MovedAside NoticeKind = iota + 1
	// Reverted: the protected file Subject was changed and has been put back.
	// The changed version is at Detail, unless the file was deleted.
	Reverted
	// ConfigRefused: the git settings listed in Detail could execute code, and
	// were kept out of the config file Subject.
	ConfigRefused
	// Hidden: a secret file appeared at Subject, and is hidden from now on.
	Hidden
	// Diverged: git has staged another version of the protected file Subject,
	// which stays as it was. Detail is a clause that says what commands see.
	Diverged
	// NetworkBlocked: a connection to the IP address Subject was refused.
	NetworkBlocked
	// SocketBlocked: a connection to the unix socket Subject was refused.
	SocketBlocked
	// WriteBlocked: a change to the mode, owner, times or attributes of
	// Subject was refused.
	WriteBlocked
	// SignalBlocked: a signal to the process Subject, outside the jail, was
	// refused.
	SignalBlocked
)

// Access is what commands may do with a path, and why.
type Access int

const (
	// AccessNone: the policy does not grant the path.
	AccessNone Access = iota
	// AccessDenied: the path is in [Policy.Deny], or in the jail's own state.
	AccessDenied
	// AccessSecret: the path is a hidden secret file, or lies in one.
	AccessSecret
	// AccessSystem: the path is readable through [Policy.System], or is one of
	// the kernel's own (/proc, /dev).
	AccessSystem
	// AccessRead: the path is readable through [Policy.Read], or lies in a
	// read-only workspace.
	AccessRead
	// AccessProtected: the path is a protected file, or lies in one.
	AccessProtected
	// AccessPinned: the path is a writable folder that cannot be moved or
	// removed, since it holds a protected file.
	AccessPinned
	// AccessPrivate: the path lies in the jail's own home or temporary folder.
	AccessPrivate
	// AccessWrite: the path lies in the workspace or in [Policy.Write].
	AccessWrite
)
