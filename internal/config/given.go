package config

import (
	"slices"
	"strings"
)

// Given returns the values that the config file, the variables and the flags have for a setting.
func (c *Config) Given(setting string) (texts []string) {
	for _, v := range slices.Concat(c.grants.sources.values...) {
		if v.setting.name == setting {
			texts = append(texts, v.text)
		}
	}
	return texts
}

// VariablesRead returns the names of the variables that the settings are read from, with those that --env names.
func (c *Config) VariablesRead() []string {
	names := []string{
		"TERMJAIL_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME",
		// Those of the servers that the profiles imitate.
		smartTerminalRoot, "SMART_TERMINAL_ALLOW_PYTHON", "RUST_LOG",
		"MCP_TERMINAL_LOG_DIR", "MCP_TERMINAL_ALLOWED_COMMANDS", "MCP_TERMINAL_INHERIT_ENV",
	}
	for _, setting := range settingNames() {
		names = append(names, variableFor(setting))
	}
	for _, t := range c.Credentials.Tokens {
		names = append(names, t.Name)
	}
	for _, text := range c.Given("env") {
		if !strings.Contains(text, "=") {
			names = append(names, text)
		}
	}
	return names
}
