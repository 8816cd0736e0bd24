package hostenv

import (
	"path/filepath"
	"slices"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

// credentialPlaces are the files and folders, as paths from the home folder, in which programs keep
// keys, tokens, passwords or cookies. Unlike secretGlobs, they include what lies beside those.
var credentialPlaces = []string{
	".ssh", ".gnupg", ".password-store", ".pki", ".local/share/keyrings", ".local/share/kwalletd",
	".aws", ".azure", ".oci", ".kube", ".docker", ".terraform.d/credentials.tfrc.json",
	".config/gcloud", ".config/gh", ".config/glab-cli", ".config/hub", ".config/op", ".config/rclone",
	".config/sops", ".config/git/credentials", ".config/containers/auth.json", ".config/github-copilot",
	".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".cache/huggingface/token",
	".m2/settings.xml", ".m2/settings-security.xml", ".gradle/gradle.properties",
	".claude.json", ".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json", ".config/Claude",
	".bash_history", ".zsh_history", ".local/share/fish/fish_history",
	".mozilla", ".thunderbird", ".config/google-chrome", ".config/chromium", ".config/BraveSoftware",
	".config/microsoft-edge", "snap/firefox", "snap/chromium",
	"Library/Keychains", "Library/Cookies", "Library/Application Support/Claude",
	"Library/Application Support/Firefox", "Library/Application Support/Google/Chrome",
	"AppData/Roaming/Claude", "AppData/Roaming/GitHub CLI", "AppData/Roaming/gcloud", "AppData/Roaming/gnupg",
	"AppData/Roaming/Mozilla", "AppData/Local/Google/Chrome", "AppData/Local/Microsoft/Edge",
}

// CredentialPlaces returns the usual places of credentials in a home folder. They need not exist.
func CredentialPlaces(home string) (places []string) {
	for _, name := range credentialPlaces {
		places = append(places, filepath.Join(home, name))
	}
	return places
}

// isAmongCredentials reports whether a real path is, or lies in, a place that holds nothing but keys.
func isAmongCredentials(path, home string) bool {
	return slices.ContainsFunc(keyFolders, func(name string) bool {
		return paths.Within(path, paths.Real(filepath.Join(home, name)))
	})
}

// keyFolders are those of credentialPlaces in which no program is ever installed.
var keyFolders = []string{".ssh", ".gnupg", ".password-store", ".aws", ".kube"}

// IsTooBroad reports whether a real path holds far more than any one task needs, as a disk, a home folder
// and /tmp do.
func IsTooBroad(path, home string) bool { return (&account{home: home}).isTooBroad(path) }

// WithDefaultPatterns returns a policy with the default secret and protected names added to the user's.
func WithDefaultPatterns(p jail.Policy) jail.Policy {
	addDefaultSecrets(&p)
	p.Protected = withDefaultProtected(p.Protected)
	return p
}
