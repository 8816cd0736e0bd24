// Package credentials tests that commands use the user's credentials, and never get them. Real clients in the
// jail talk to servers that each test starts on loopback.
package credentials
