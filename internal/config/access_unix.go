//go:build unix

package config

import "golang.org/x/sys/unix"

func canEnter(dir string) bool { return unix.Access(dir, unix.R_OK|unix.X_OK) == nil }
func canWrite(dir string) bool { return unix.Access(dir, unix.W_OK) == nil }
