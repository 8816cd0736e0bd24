package guard

// isForeign reports whether a folder that cannot be read is no command's doing. Not even its owner
// may be readable, so that goes by whether commands were running when it was first met.
func (s *scanner) isForeign(name string) bool {
	if _, met := s.lockedByCommand[name]; !met {
		s.lockedByCommand[name] = s.pass.commandsRunning
	}
	return !s.lockedByCommand[name]
}

// openUp does nothing, since the guard changes no access list. A folder that a command has locked
// stops all commands until the user opens it.
func (f *rootFiles) openUp(string) (restore func()) { return func() {} }

// isClosedByAnotherUser cannot be told here; see [scanner.isForeign].
func (f *rootFiles) isClosedByAnotherUser(string) bool { return false }
