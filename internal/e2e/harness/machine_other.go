//go:build !linux

package harness

func examine() Machine { return Machine{} }
