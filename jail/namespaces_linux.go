package jail

func (b *linuxBackend) howToGetNamespaces() string {
	return namespacesFix(b.whyMissing[Namespaces])
}
