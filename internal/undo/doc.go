// Package undo records what the assistant's calls change in a workspace, and takes it back.
//
// # Recording
//
// A snapshot is the state of the workspace at one moment. It is named by its root: the hash of a
// tree of trees, as in git. Whenever a call begins or ends, the [Journal] makes a new snapshot from
// the last one and the paths that the system has reported as changed. If calls were running, the
// two roots become a [Step] of the history. Otherwise the changes were the user's, and are no step.
//
// Where commands pass the jail's write gate, it is known who changed what. Each call then gets a step
// of its own, between two roots that differ only in what that call did.
//
// # Undoing
//
// An undo has three parts. A pure function plans the root that the workspace is to have. Then every
// file that the plan would remove or replace is stored. Only then is the workspace made to match the
// plan. The undo is itself a step, so undoing it is a redo.
//
// # Files
//
// Files with one prefix belong together, and the one without a suffix is where to start.
//
// What callers use:
//
//	journal.go          Journal and its Settings
//	journal_live.go     the record by which others know that a journal lives, or was killed
//	call.go             Call: begin, end and report
//	call_authors.go     which calls a change is attributed to without the gate
//	changes.go          Changes: the summary of a call or a step
//	options.go          Options, and which steps they select
//	history.go          Journal.History: the list of steps, and diffs
//	browse.go           the same as data, a part at a time
//	browse_versions.go  one file before and after some steps
//
// Several projects, each with a journal:
//
//	group.go            Group: which project an id or a path means
//	group_work.go       Work: one call in several projects
//	group_history.go    listing the steps of all
//	group_undo.go       undoing a call in all, and files that it has moved between them
//
// Recording:
//
//	snapshot.go         the sequence of one snapshot
//	snapshot_step.go    making a step of two snapshots
//	scan.go             reading folders into a new root
//	scan_file.go        whether and how a file's content is stored
//	scan_dirty.go       the paths that the next scan has to read
//	scan_dependency.go  recognising folders such as node_modules, whose files are not stored
//	watch*.go           the system's notifications
//
// Recording with the write gate:
//
//	gate.go             one step for each call, and joining a call's steps
//	gate_replay.go      taking a command's writes back in a snapshot
//	gate_moves.go       the same for renamed folders
//	gate_git.go         the same where the user has run git after the command
//	gate_versions.go    what lay at a path before a write
//	gate_look.go        the last look at a file that the snapshot may lack
//
// What is kept on the disk (docs/undo.md has the format):
//
//	store.go            the store's folder, lock and totals; package objects holds the contents
//	store_steps.go      Step, and its file
//	store_secrets.go    which stored files were secret
//	store_kept.go       removed files that are too large to store
//	store_capacity.go   how large a store may be
//	store_collect.go    what one store gives up to stay within that
//	store_tidy.go       removing the stores of other workspaces
//	store_import.go     taking over a store of the first format
//	tree.go             entries and snapshot trees, and their encoding
//	tree_reader.go      looking up paths in roots, and comparing roots
//	tree_draft.go       editing a root in memory
//	tree_moves.go       finding renames between two roots
//
// Planning, which changes nothing on the disk:
//
//	plan.go             makePlan, and what a plan holds
//	plan_revert.go      what is to lie at each path
//	plan_rules.go       refusing what the jail would refuse the assistant
//	plan_hooks.go       the same for the files that a restored git config names
//	merge.go            keeping later edits to other lines of a file
//	git_plan.go         what is to happen to a git folder; start here for git
//	git_read.go         recognising a git folder, and parsing its references and reflogs
//	git_objects.go      bringing back lost objects
//	git_conflicts.go    whether a repository has been used since a step
//	git_user_work.go    whether a step includes the user's work in git
//	git_write.go        the references and reflogs that an undo leaves
//	git_describe.go     changes to a repository, in git's terms
//
// Carrying out a plan:
//
//	undo.go             Journal.Undo: the sequence of one undo
//	undo_edits.go       the edits from one root to another, in a safe order
//	undo_check.go       checking those edits, and what they replace, before any is made
//	undo_apply.go       making them
//	undo_report.go      the words of the result
//
// # Locks
//
// Locks are taken in this order: the workspace's change lock (only by an undo), the journal's lock,
// the store's lock, and the journal's callsMu. The first and the third hold between processes.
package undo
