package config

import "github.com/termjail/termjail/jail"

// ChosenPolicy returns what the settings put in the jail's policy, without the defaults. Unlike
// [Config.Policy], it reads nothing and does not wait.
func (c *Config) ChosenPolicy() jail.Policy { return c.chosenPolicy() }
