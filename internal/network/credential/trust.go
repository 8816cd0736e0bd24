package credential

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/termjail/termjail/internal/base/lease"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/network/proxy"
)

const (
	// leaseFolder, in the state folder, has a lease for each process that has written certificates. Its
	// certificates are in a folder of the lease's name, among the files that commands can read.
	leaseFolder = "certificates-v1"
	leasePrefix = "certificates-"
)

// A trustStore has the server's identities, and the files by which commands trust them. No key is in a file.
type trustStore struct {
	stateDir string

	mu         sync.Mutex
	identities map[string]*identity
	bundles    map[bundleSource]string
	// lease is nil until the first file is written.
	lease *lease.Lease
}

func (s *trustStore) identityOf(t proxy.Target) (_ *identity, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := t.Host
	if t.IsLocalhost() {
		name = "localhost"
	}
	if s.identities == nil {
		s.identities = map[string]*identity{}
	}
	if s.identities[name] == nil {
		s.identities[name], err = newIdentity(t)
	}
	return s.identities[name], err
}

// A bundleSource is what a bundle is made from.
type bundleSource struct {
	file          string
	size, changed int64
	targets       string
}

// bundle returns the path of a file that has the certificates in the file others, which may be "", and the
// authorities for targets. It is asked before each command, and reading the usual roots takes milliseconds.
func (s *trustStore) bundle(others string, targets []proxy.Target) (string, error) {
	source := bundleSource{file: others, targets: fmt.Sprint(targets)}
	if info, err := os.Stat(others); err == nil {
		source.size, source.changed = info.Size(), info.ModTime().UnixNano()
	}
	s.mu.Lock()
	file := s.bundles[source]
	s.mu.Unlock()
	if paths.Exists(file) {
		return file, nil
	}
	parts := [][]byte{hostenv.CertificatesOf(others)}
	for _, t := range targets {
		id, err := s.identityOf(t)
		if err != nil {
			return "", err
		}
		parts = append(parts, id.authority)
	}
	return s.write(source, bytes.Join(parts, []byte("\n")))
}

func (s *trustStore) write(source bundleSource, content []byte) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	dir, err := s.folder()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(content)
	file := filepath.Join(dir, fmt.Sprintf("%x.crt", sum[:8]))
	// A command may be reading a file that is whole.
	if info, err := os.Stat(file); err != nil || info.Size() != int64(len(content)) {
		if err := os.WriteFile(file, content, 0o600); err != nil {
			return "", err
		}
	}
	if s.bundles == nil {
		s.bundles = map[bundleSource]string{}
	}
	s.bundles[source] = file
	return file, nil
}

// folder makes this process's folder. The first time, it removes those that killed processes have left.
func (s *trustStore) folder() (_ string, err error) {
	if s.lease == nil {
		leases := filepath.Join(s.stateDir, leaseFolder)
		for _, left := range lease.List(leases, leasePrefix) {
			if !left.IsHeld {
				_ = errors.Join(os.RemoveAll(s.folderOf(left.Path)), os.Remove(left.Path)) // no command reads them
			}
		}
		if s.lease, err = lease.Create(leases, leasePrefix); err != nil {
			return "", err
		}
	}
	dir := s.folderOf(s.lease.Name())
	return dir, os.MkdirAll(dir, 0o700)
}

func (s *trustStore) folderOf(leasePath string) string {
	return filepath.Join(hostenv.ReadableFolder(s.stateDir), filepath.Base(leasePath))
}

func (s *trustStore) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lease != nil {
		_ = errors.Join(os.RemoveAll(s.folderOf(s.lease.Name())), s.lease.Remove()) // the next start tries again
		s.lease = nil
	}
}
