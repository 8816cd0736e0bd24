//go:build !linux

package jail

//nolint:unparam // The backend of Linux can fail.
func (b *inProcessBackend) tempFolder() (PrivateFolder, error) { return hostFolder(b.tempDir), nil }
