// Package mirrors takes from the settings of package managers the part that says where packages come
// from. The files themselves also hold passwords, so commands get only the keys that [Files] lists.
// The package reads no file: the caller decides which ones are the user's own.
package mirrors

// A File is a settings file of a package manager.
type File struct {
	// Places are where the tool looks for the file, as paths from the home folder. An absolute path is
	// a file of the system, which commands read as it is.
	Places []string
	// filter returns the content with only the listed keys.
	filter func(content string, keys keyList) (kept string, err error)
	keys   keyList
}

// Files lists the settings files. To carry over another tool's mirror, add an entry here, and a row to
// the table in docs/everyday.md. List no key that can hold a password anywhere but in a URL.
var Files = []File{
	{
		Places: []string{
			".config/pip/pip.conf", ".pip/pip.conf", "Library/Application Support/pip/pip.conf",
			"AppData/Roaming/pip/pip.ini", "pip/pip.ini", "/etc/pip.conf", "/etc/xdg/pip/pip.conf",
		},
		filter: filterINI,
		keys:   keyList{"*.index-url", "*.extra-index-url", "*.trusted-host"},
	},
	{
		Places: []string{".config/uv/uv.toml", "AppData/Roaming/uv/uv.toml", "/etc/uv/uv.toml"},
		filter: filterTOML,
		keys: keyList{
			"index.name", "index.url", "index.default", "index.explicit", "index.format",
			"index-url", "extra-index-url", "index-strategy", "allow-insecure-host", "native-tls",
			"pip.index-url", "pip.extra-index-url", "pip.index-strategy",
		},
	},
	{
		Places: []string{".condarc", ".conda/.condarc", ".config/conda/.condarc", ".mambarc", "/etc/conda/.condarc"},
		filter: filterYAML,
		keys: keyList{
			"channels", "default_channels", "channel_alias", "channel_priority",
			"custom_channels.*", "custom_multichannels.*", "mirrored_channels.*",
		},
	},
	{
		Places: []string{".cargo/config.toml", ".cargo/config"},
		filter: filterTOML,
		keys: keyList{
			"source.*.replace-with", "source.*.registry", "source.*.directory", "source.*.local-registry",
			"registries.*.index", "registries.*.protocol", "registry.default",
		},
	},
	{
		Places: []string{".m2/settings.xml", "/etc/maven/settings.xml"},
		filter: filterXML,
		keys: keyList{
			"mirrors.mirror.*", "activeProfiles.activeProfile", "pluginGroups.pluginGroup",
			"profiles.profile.id", "profiles.profile.activation.activeByDefault", "profiles.profile.activation.jdk",
			"profiles.profile.repositories.*.*", "profiles.profile.repositories.*.*.*",
			"profiles.profile.pluginRepositories.*.*", "profiles.profile.pluginRepositories.*.*.*",
		},
	},
	{
		Places: []string{".nuget/NuGet/NuGet.Config", "AppData/Roaming/NuGet/NuGet.Config"},
		filter: filterXML,
		keys:   keyList{"packageSources.*", "disabledPackageSources.*", "packageSourceMapping.*.package"},
	},
	{
		Places: []string{".gemrc", ".config/gem/gemrc", "/etc/gemrc"},
		filter: filterYAML,
		keys:   keyList{":sources"},
	},
	{
		Places: []string{".bundle/config"},
		filter: filterYAML,
		keys:   keyList{"BUNDLE_MIRROR__*"},
	},
	{
		Places: []string{".yarnrc.yml"},
		filter: filterYAML,
		keys:   keyList{"npmRegistryServer", "npmScopes.*.npmRegistryServer", "unsafeHttpWhitelist"},
	},
}

// Variables name a mirror. Commands get them through [WithoutSecrets].
var Variables = []string{
	"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST",
	"UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL",
	"CONDA_CHANNELS", "CONDA_CHANNEL_ALIAS", "MVNW_REPOURL", "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY",
}

// Filter returns what commands get of the file, in its own format. That is empty if it names no mirror.
func (f File) Filter(content string) (string, error) { return f.filter(content, f.keys) }
