package jail

// CheckPaths returns an error if no jail on this system could be given the paths of the policy. It
// starts nothing and creates nothing.
func (p *Policy) CheckPaths() error { return checkPaths(p.layoutPaths()) }
