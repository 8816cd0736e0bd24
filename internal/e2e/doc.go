// Package e2e tests the built termjail binary from outside, as a host or a
// user drives it. Package harness says how the tests are set up.
package e2e
