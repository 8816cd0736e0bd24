package hostenv

// This file has the certificate authorities for the hosts that get a credential: those that the server trusts, and
// the variables by which commands come to trust the server.

import (
	"cmp"
	"crypto/x509"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
)

// systemBundles are where systems keep all their authorities in one file.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
}

// ReadableFolder returns the folder in a state folder that commands can read, and cannot change.
func ReadableFolder(stateDir string) string { return filepath.Join(stateDir, defaultsFolder) }

// Lookup returns the last value of a variable in a list of NAME=VALUE. The name is given in upper case.
func Lookup(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		key, value, _ := strings.Cut(entry, "=")
		if runtime.GOOS == "windows" {
			key = strings.ToUpper(key)
		}
		if key == name {
			return value
		}
	}
	return ""
}

// A TrustVariable names the file of the authorities that some programs trust.
type TrustVariable struct {
	Name string
	// File has the authorities that those programs trust so far, and must go on trusting. It may be empty.
	File string
}

// TrustVariables returns the variables to set, so that the programs of a command with the environment env trust
// further authorities. Most replace a program's own list, and so are left out where the system has none in a file.
func TrustVariables(env []string) []TrustVariable {
	system := Lookup(env, "SSL_CERT_FILE")
	if i := slices.IndexFunc(systemBundles, paths.Exists); system == "" && i >= 0 {
		system = systemBundles[i]
	}
	variables := []TrustVariable{{"NODE_EXTRA_CA_CERTS", Lookup(env, "NODE_EXTRA_CA_CERTS")}}
	add := func(name, fallback string) {
		if file := cmp.Or(Lookup(env, name), fallback); file != "" {
			variables = append(variables, TrustVariable{name, file})
		}
	}
	add("SSL_CERT_FILE", system)
	for _, name := range []string{"CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO"} {
		add(name, system)
	}
	// These would override the authorities in a program's settings, and so are changed only if they are set.
	for _, name := range []string{"GIT_SSL_CAINFO", "NIX_SSL_CERT_FILE", "NPM_CONFIG_CAFILE"} {
		add(name, "")
	}
	return variables
}

// CertificatesOf returns the certificates in a file, without any key that it holds. It returns none if the file
// cannot be read.
func CertificatesOf(file string) []byte {
	content, _ := readSmall(file)
	return []byte(certificatesIn(content))
}

// Authorities returns those that the user's programs trust for a host, as far as commands cannot have chosen them.
func (u *User) Authorities(host string) *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	files := []string{u.account.npmSettings().caFile}
	for _, name := range certificateVariables {
		files = append(files, u.account.env[name])
		// This is what --env has given, unless it is a copy that was made for commands.
		if given := Lookup(u.policy.Env, name); !paths.Within(given, u.policy.StateDir) {
			files = append(files, given)
		}
	}
	for _, entry := range u.git() {
		section, address, hasAddress := strings.Cut(entry.Section, ".")
		site, err := url.Parse(address)
		isForHost := err == nil && strings.EqualFold(site.Hostname(), host)
		applies := !hasAddress || isForHost
		if section == "http" && entry.Name == "sslcainfo" && applies {
			files = append(files, u.account.expandHome(entry.Value))
		}
	}
	for _, file := range slices.Compact(slices.Sorted(slices.Values(files))) {
		if u.account.isTrusted(file) && !slices.Contains(systemBundles, file) {
			content, _ := readSmall(file)
			pool.AppendCertsFromPEM([]byte(content))
		}
	}
	return pool
}
