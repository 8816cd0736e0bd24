package hostenv

import (
	"cmp"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/termjail/termjail/jail"
)

const (
	publicGoProxy      = "https://proxy.golang.org,direct"
	publicGoChecksumDB = "sum.golang.org"
)

// addGoModules lets commands use the user's module cache, and returns the variables that make go do
// so. This needs no overlay, since the cache's download folder can serve as a read-only module proxy.
func (b *builder) addGoModules() environment {
	settings := b.goSettings()
	env := environment{"GOPROXY": goProxy(settings)}
	env.copyUnlessPassword(settings, "GOSUMDB")

	downloads := filepath.Join(b.goModuleCache(settings), "cache/download")
	if b.touchesHidden(downloads) || !b.grant(&b.policy.System, downloads) {
		return env
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(downloads), "/")}
	local := strings.ReplaceAll(address.String(), ",", "%2C") // a comma would end the entry of GOPROXY
	if b.policy.Network == jail.NetworkOff {
		env["GOPROXY"] = local
		// The checksum database is out of reach, and these modules were checked when they were downloaded.
		env["GONOSUMDB"] = "*"
	} else {
		env["GOPROXY"] = withLocalProxy(env["GOPROXY"], local)
	}
	return env
}

// goEnvFile returns the path of the file that "go env -w" writes.
func (a *account) goEnvFile() string {
	config := a.folder("XDG_CONFIG_HOME", ".config")
	switch runtime.GOOS {
	case "windows":
		config = cmp.Or(a.env["APPDATA"], config)
	case "darwin":
		config = a.inHome("Library/Application Support")
	}
	return cmp.Or(a.env["GOENV"], filepath.Join(config, "go/env"))
}

// goSettings returns the user's settings for go, from its file and from the environment.
func (a *account) goSettings() environment {
	settings := parseEnvironment(a.trustedLines(a.goEnvFile()))
	settings.copyFrom(a.env, cacheVariables...)
	return settings
}

func (a *account) goModuleCache(settings environment) string {
	firstGOPATH, _, _ := strings.Cut(settings["GOPATH"], string(filepath.ListSeparator))
	return cmp.Or(settings["GOMODCACHE"], filepath.Join(cmp.Or(firstGOPATH, a.inHome("go")), "pkg/mod"))
}

// goProxy returns the user's GOPROXY without its passwords, or go's default if it is unset or "off".
func goProxy(settings environment) string {
	if proxy := settings["GOPROXY"]; proxy != "" && proxy != "off" {
		return withoutPasswords(proxy)
	}
	return publicGoProxy
}

// withLocalProxy returns a GOPROXY list in which local is tried whenever the first proxy fails. It does
// not come first, since it would then give outdated answers about a module's latest version.
func withLocalProxy(proxies, local string) string {
	first, rest, _ := strings.Cut(proxies, ",")
	return strings.TrimSuffix(first+"|"+local+","+rest, ",")
}
