package hostenv

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/termjail/termjail/internal/hostenv/caches"
	"github.com/termjail/termjail/internal/hostenv/mirrors"
)

// mavenUsesProxy makes Maven 3.9 and later obey Java's proxy settings, as earlier versions do by default.
const mavenUsesProxy = "-Daether.connector.http.useSystemProperties=true"

// addJavaOptions sets the variable to which the jail adds its home folder, temporary folder and proxy.
// Options that the user has passed in it are kept.
func (b *builder) addJavaOptions(env environment) {
	const name = "JAVA_TOOL_OPTIONS"
	env[name] = strings.TrimSpace(mavenUsesProxy + " " + env[name])
	// This also holds where a command sets the variable above anew.
	env["GRADLE_USER_HOME"] = cmp.Or(env["GRADLE_USER_HOME"], filepath.Join(b.policy.Home(), ".gradle"))
}

// mavenRepository returns the path of the user's local repository. It returns "" if the user's settings
// have a password in a URL, since Maven copies such URLs into the repository.
func (a *account) mavenRepository() string {
	settings := a.trustedText(a.inHome(".m2/settings.xml"))
	chosen, hasPassword := mirrors.MavenRepository(settings)
	if hasPassword {
		return ""
	}
	chosen = strings.NewReplacer("${user.home}", a.home, "${env.HOME}", a.home).Replace(chosen)
	return cmp.Or(chosen, a.locate(caches.MavenRepository))
}
