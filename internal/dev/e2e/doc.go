// Package e2e tests the built termjail binary from outside, as an MCP host or a user drives it.
//
// # Where the tests are
//
// A file's prefix names its subject:
//
//	cli, config, install, clean  the command line, settings, host entries and the state folder
//	doctor                       doctor --work, and the same through sandbox_info
//	protocol, tools              JSON-RPC framing, and the arguments and results of the tools
//	commands, wait               running commands, and commands that wait for a snapshot
//	terminal, run_terminal       jobs with input, and termjail run on a terminal
//	powershell, system_windows   the shells and the environment of Windows
//	files                        the file tools
//	guard                        the guarantees; guard_test.go says what each mode promises
//	blank                        --use-secret, and blanking values in results and logs
//	network                      the proxy, allowed domains and published ports
//	whitelist, scripts, audit    the whitelist and approvals, stored scripts, the audit log
//	ask                          request_access, and answering questions in a terminal or a form
//	held                         changes to protected files that wait for termjail approve
//	dialog                       questions in a real dialog; package xvfb gives a test its own display
//	beside                       the user's own work, and git in the jail, while a job runs
//	profile                      the profiles that stand in for other MCP servers
//	undo                         undo and history; undo_git is for repositories, undo_room for size caps,
//	                             undo_author for telling a command's changes from the user's
//	page                         the tools that the page of list_changes calls
//	environment, everyday        real shells, git and toolchains in the jail
//	faults, load                 killed processes, deleted folders and many calls at once
//
// Package gate compares the write gate with the kernel, on random calls and on the test suites of
// CPython and Go.
//
// Package clients has the tests that use other MCP client libraries. The test binary is started
// thousands of times as a child program, so a test that imports something slow to initialise
// belongs there, or in a package of its own.
//
// # Writing a test
//
// Get a world, which is a temporary workspace, home folder and state folder. harness.New gives one
// in the machine's best mode. Use harness.Each if the outcome depends on the jail's mechanisms.
// Then write files with w.Write, and start a server with w.Serve or run a command with w.CLI:
//
//	func TestGuardHidesAKey(t *testing.T) {
//		t.Parallel()
//		eachHidingMode(t, func(t *testing.T, w *harness.World) {
//			w.Write("server.pem", canaryText)
//			expectUnreadable(t, w, w.Serve(), "cat server.pem")
//		})
//	}
//
// Follow these rules:
//
//   - Give every refusal a control: the same action must succeed outside the jail (w.Outside).
//     Helpers such as expectUnreadable and expectProtected run the control themselves.
//   - Aim only at files, processes and listeners that the test has made.
//   - Wait with harness.Eventually, not for a fixed time.
//   - Name the programs that the test needs with w.Need, and skip for a missing feature with
//     harness.SkipMissing, so that E2E_REQUIRE can turn the skip into a failure.
//   - For something that a shell cannot do on every system, add a child program with
//     harness.Register, and run it with harness.Child.
//
// Run one test with
//
//	go test ./internal/dev/e2e -run '^TestUndo$'
//
// With -short, only the tests that main_test.go lists run. Package harness describes the E2E_ variables.
package e2e
