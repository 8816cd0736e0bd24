package config

// This file says what a setting is, and finds one by its name. settings.go lists them.

import (
	"fmt"
	"strings"
)

// A setting is at once a flag, a variable and a key of config.toml.
type setting struct {
	// name is the flag without its dashes.
	name string
	// arg stands for the value in the help. It ends in listSuffix for a list, and is empty for a switch.
	// DIR, PATH and FILE also mark the value as a path for [LoadPortable].
	arg string
	// defaultText and help are for people, and backquotes in them mark code. The default itself is set
	// in newLoader.
	defaultText, help string
	// mayBeEmpty lets the flag have an empty value, or none, since a host fills it in.
	mayBeEmpty bool
	// set takes one value, or one item of a list.
	set func(*loader, value) error
}

const listSuffix = "..."

func (s *setting) isList() bool   { return strings.HasSuffix(s.arg, listSuffix) }
func (s *setting) isSwitch() bool { return s.arg == "" }

// A group is a heading of the help, with its settings.
type group struct {
	title    string
	settings []*setting
}

// allSettings returns the settings in the order of the help.
func allSettings() []*setting {
	var all []*setting
	for _, g := range groups {
		all = append(all, g.settings...)
	}
	return all
}

func settingNames() []string {
	var names []string
	for _, s := range allSettings() {
		names = append(names, s.name)
	}
	return names
}

// settingNamed returns nil if there is no such setting.
func settingNamed(name string) *setting {
	for _, s := range allSettings() {
		if s.name == name {
			return s
		}
	}
	return nil
}

// unknownSetting returns the error for a name that no setting has. what describes it as the user wrote
// it, such as "flag --timout", and spell writes a setting's name in the same style.
func unknownSetting(what, name string, spell func(name string) string) error {
	if near := Nearest(name, settingNames()); near != "" {
		return fmt.Errorf("unknown %s; did you mean %s?", what, spell(near))
	}
	return fmt.Errorf("unknown %s; \"termjail --help\" lists the settings", what)
}
