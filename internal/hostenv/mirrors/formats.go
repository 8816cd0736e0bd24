package mirrors

import (
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
)

func filterTOML(content string, keys keyList) (string, error) {
	return filterTree(content, keys, toml.Unmarshal, toml.Marshal)
}

func filterYAML(content string, keys keyList) (string, error) {
	kept, err := filterTree(content, keys, yaml.Unmarshal, yaml.Marshal)
	if kept == "" {
		return "", err
	}
	return "---\n" + kept, err
}

func filterTree(
	content string, keys keyList, decode func([]byte, any) error, encode func(any) ([]byte, error),
) (string, error) {
	var tree map[string]any
	if err := decode([]byte(content), &tree); err != nil {
		return "", err
	}
	kept := keys.keep(tree, nil)
	if kept == nil {
		return "", nil
	}
	encoded, err := encode(kept)
	return string(encoded), err
}

// filterINI reads the format of Python's configparser: = or : follows a key, and a line that is indented
// further than its key continues the value. As in pip, a key may be in any letter case, and have _ for -.
func filterINI(content string, keys keyList) (string, error) {
	const noKey = -1
	var kept strings.Builder
	var section, keptSection string
	keyIndent, isKept := noKey, false
	for line := range strings.Lines(strings.ReplaceAll(content, "\r", "\n")) {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		line = strings.TrimSpace(line)
		separator := strings.IndexAny(line, "=:")
		switch {
		case line == "", line[0] == '#', line[0] == ';':
		case keyIndent != noKey && indent > keyIndent:
			if isKept {
				kept.WriteString("    " + WithoutSecrets(line) + "\n")
			}
		case line[0] == '[':
			section, _, _ = strings.Cut(line[1:], "]")
			keyIndent = noKey
		case separator > 0:
			key := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(line[:separator])), "_", "-")
			keyIndent, isKept = indent, keys.has([]string{section, key})
			if !isKept {
				continue
			}
			if section != keptSection {
				kept.WriteString("[" + section + "]\n")
				keptSection = section
			}
			kept.WriteString(key + " =" + WithoutSecrets(line[separator+1:]) + "\n")
		}
	}
	return kept.String(), nil
}
