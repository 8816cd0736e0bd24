//go:build !linux

package dialog

func find(func(string) bool) *Desktop { return nil }
