//go:build !linux

package main

func installSetup() int {
	return failf(exitFailure, "setup is only for Linux; this system needs none")
}

func removeSetup() int { return installSetup() }
