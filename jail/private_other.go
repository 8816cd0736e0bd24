//go:build !linux

package jail

func (b *inProcessBackend) tempFolder() (PrivateFolder, error) { return hostFolder(b.tempDir), nil }
