// Package gate tests that the write gate of Linux behaves as the kernel does. Each test runs the same
// program in the jail twice, with the gate and with --without gate, and compares what happened.
//
//	random    random file calls, which are built from calls, arguments and paths, and made in a round
//	cases     what random calls cannot reach, such as calls that block
//	repeated  faults that show only once in many tries
//	suites    the file and process tests of CPython and of Go
//
// Two files have tests of another kind. Those in held follow held changes through git, and through moves of
// folders. Those in outside compare the suites of CPython and of Go in the jail with the same outside it.
//
// The random calls are the same in every run. To try others, and more of them:
//
//	go test ./internal/dev/e2e/gate -run Random -rapid.seed=0 -rounds 300
//
// Another seed may close a folder that lies beyond PATH_MAX, below which the gate then refuses changes.
//
// The tests of what the gate refuses are TestGuardGate* in package e2e.
package gate
