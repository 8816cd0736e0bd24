package jail

// A namespacesBackend is one that is strongest with namespaces, and can do without them.
type namespacesBackend interface {
	howToGetNamespaces() string
}

// NamespacesFix says how to get namespaces, for a Linux jail that has none. For any other it is empty.
// It is worded as [Verdict.Fix] is.
func (j *Jail) NamespacesFix() string {
	if b, ok := j.currentBackend().(namespacesBackend); ok {
		return b.howToGetNamespaces()
	}
	return ""
}
