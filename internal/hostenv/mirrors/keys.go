package mirrors

import (
	"slices"
	"strings"
)

// A keyList selects values in a file by the names that lead to them, joined with dots. A name that ends
// in * stands for every name that starts in that way. A list adds no name for its items.
type keyList []string

// has reports whether the list selects the value that path leads to.
func (keys keyList) has(path []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool {
		return slices.EqualFunc(strings.Split(key, "."), path, matchesName)
	})
}

func matchesName(pattern, name string) bool {
	if prefix, isWildcard := strings.CutSuffix(pattern, "*"); isWildcard {
		return strings.HasPrefix(name, prefix)
	}
	return pattern == name
}

// keep returns the selected parts of a value that was decoded from TOML or YAML, or nil if there are
// none. path leads to the value.
func (keys keyList) keep(value any, path []string) any {
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for name, member := range value {
			if member = keys.keep(member, append(slices.Clip(path), name)); member != nil {
				kept[WithoutSecrets(name)] = member
			}
		}
		if len(kept) > 0 {
			return kept
		}
	case []any:
		var kept []any
		for _, item := range value {
			if item = keys.keep(item, path); item != nil {
				kept = append(kept, item)
			}
		}
		if len(kept) > 0 {
			return kept
		}
	case string:
		if keys.has(path) {
			return WithoutSecrets(value)
		}
	case bool:
		if keys.has(path) {
			return value
		}
	}
	return nil
}
