package config

// This file has the set functions of the settings that belong to no larger topic.

import (
	"errors"
	"log/slog"
	"os"
	"strings"
)

// ignore is the set function of a setting that has no effect, or that is read elsewhere.
func ignore(*loader, value) error { return nil }

func checkTransport(_ *loader, v value) error {
	_, err := oneOf(v.text, []string{"stdio"})
	return err
}

// addEnv takes NAME=VALUE, or a NAME whose value comes from this process if it is set here.
func (l *loader) addEnv(v value) error {
	name, _, hasValue := strings.Cut(v.text, "=")
	if !isVariableName(name) {
		return errors.New("write NAME or NAME=VALUE, one variable to a value")
	}
	if hasValue {
		l.policy.Env = append(l.policy.Env, v.text)
	} else if inherited, isSet := os.LookupEnv(name); isSet {
		l.policy.Env = append(l.policy.Env, name+"="+inherited)
	}
	return nil
}

// isVariableName is false for what is more likely a list of names, or a pattern.
func isVariableName(name string) bool { return name != "" && !strings.ContainsAny(name, " \t\r\n,*") }

func (l *loader) addTools(v value) error {
	l.Tools = append(l.Tools, splitWords(v.text)...)
	return nil
}

func (l *loader) setTimeout(v value) error {
	l.TimeoutGiven = true
	return parseInto(&l.Timeout, v, parseSeconds)
}

func (l *loader) setLandlockABI(v value) error {
	if err := parseInto(&l.policy.LandlockABI, v, parseCount); err != nil {
		return errors.New("give a whole number from 1 up; for no Landlock at all there is --without landlock")
	}
	return nil
}

func (l *loader) setLogLevel(v value) error {
	if strings.EqualFold(v.text, "warning") {
		l.LogLevel = slog.LevelWarn
		return nil
	}
	level, err := oneOf(v.text, []string{"debug", "info", "warn", "error"})
	if err != nil {
		return err
	}
	return l.LogLevel.UnmarshalText([]byte(level))
}
