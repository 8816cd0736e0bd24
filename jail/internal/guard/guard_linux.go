package guard

// A Guard watches over the roots of one jail.
type Guard struct{}

// Start scans the roots and shields what it finds.
func Start(Config) (*Guard, error) { return &Guard{}, nil }

// Begin is called before every command starts.
func (*Guard) Begin() error { return nil }

// Sync is called when a command's first process has exited.
func (*Guard) Sync() error { return nil }

// End is called once per successful Begin.
func (*Guard) End() error { return nil }

// Status tells how an absolute path is guarded.
func (*Guard) Status(string) Status { return Ordinary }

// Gaps lists what the guard cannot do.
func (*Guard) Gaps() []string { return []string{"the guard is not built yet"} }

// Env returns variables to add to every command's environment.
func (*Guard) Env() []string { return nil }

// Close stops the guard.
func (*Guard) Close() error { return nil }
