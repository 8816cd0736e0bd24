package broker

// PostgreSQL's server and clients meet at a socket in a folder that is fixed when they are built, and the server
// keeps a lock file beside it. The broker puts both in the commands' temporary folder. That works because every
// call by which PostgreSQL makes, changes, removes or connects to them comes to the broker.

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// postgresFolders has the default of PostgreSQL's own source, and those of the distributions.
var postgresFolders = []string{"/tmp/", "/var/run/postgresql/", "/run/postgresql/"}

const postgresPrefix, postgresLockSuffix = ".s.PGSQL.", ".lock"

// redirect returns the path to use in place of the one that a command has named. That is mostly the same.
func (c *call) redirect(name string) string {
	folder, last := path.Split(name)
	isPostgres := strings.HasPrefix(last, postgresPrefix) && slices.Contains(postgresFolders, folder)
	if c.temp == "" || !isPostgres || c.jail.Writable(name) {
		return name
	}
	return c.temp + "/" + last
}

// redirectedSocket returns the path to connect to in place of an address, or "". Without a server in the jail
// there is none, so that a refusal tells of the user's own server.
func (c *call) redirectedSocket(to address) string {
	if to.family() != unix.AF_UNIX {
		return ""
	}
	name, isAbstract := to.unixName()
	redirected := c.redirect(name)
	if isAbstract || redirected == name || unix.Access(redirected, unix.F_OK) != nil {
		return ""
	}
	return redirected
}

// removeStaleLock removes the lock file of a server that was killed. The next server would do that itself,
// but first reads the file, by a call that does not come to the broker.
func (c *call) removeStaleLock(name string) {
	lock := c.redirect(name)
	socket, isLock := strings.CutSuffix(path.Base(lock), postgresLockSuffix)
	if lock == name || !isLock {
		return
	}
	folder, err := noHandle.openFolder(c.temp)
	if err != nil {
		return
	}
	defer folder.close()
	if file, err := folder.openEntry(socket); err == nil {
		defer file.close()
		if _, isSocket := socketFileID(file); isSocket && !isStale(file) {
			return
		}
	}
	_ = unix.Unlinkat(int(folder), socket+postgresLockSuffix, 0) // Mostly there is none.
}
