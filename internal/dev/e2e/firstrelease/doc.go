// Package firstrelease tests that what the release of commit 8089ed0 offered and stored still works. The files in
// testdata were written by that release's program. To write them again, build that commit and run
//
//	E2E_FIRST_RELEASE=/path/to/that/termjail go test ./internal/dev/e2e/firstrelease
//
// Its undo store and its audit log are tested in the parent package, and its Go API by .ci/apidiff.
package firstrelease
