// Package guard keeps secret files hidden from the commands of a jail, and protected files
// unchanged.
//
// It scans the granted folders once, and then follows the file system's events. Each secret file
// gets a mask: a mount, or whatever else the platform has, by which the kernel refuses access. A mount
// can show a stand-in instead (standin.go). exceptions.go says which files with secret names need no mask.
//
// Protected files are kept in one of two ways. On Linux, a Gate (gate_linux.go) judges each change
// before it is made. Where there is none, protected files get masks too. Whatever a command still does
// to one, such as creating it, is undone when it is seen, and at the latest when the command ends.
//
// The work has four stages, which are best read in this order:
//
//   - The classifier (classifier.go) says what a path is. It changes nothing.
//   - The scanner (scanner.go) reads folders and events, keeps the classifier up to date, and
//     finds the paths that need to be checked.
//   - Pure functions (decide.go) turn the facts about one path into an action.
//   - The enforcer (enforcer.go, enforce_*.go) gathers those facts and carries the actions out.
//
// A [Guard] runs an enforcer for as long as a jail lives. After a crash, recovery.go runs one for a
// single pass. An [Observer] runs one that changes nothing.
//
// Without a gate, nothing says who changed a file. authorship.go holds what is known about that: what
// a mask kept commands from changing is the user's, and any other change while commands run is in
// doubt. waiting.go, enforce_checkout.go and assumed.go keep git working in spite of it.
//
// Paths in this package are absolute and written as by [gitfs.Slashed], apart from those in its
// exported API, which are the system's own.
package guard
