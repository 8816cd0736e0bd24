package explain

import (
	"fmt"
	"strings"

	"github.com/termjail/termjail/internal/base/text"
)

// maxGrantsBytes bounds each list of grants in a note.
const maxGrantsBytes = 400

const earlierJobLimits = "Later commands may be unable to signal it or to reach its unix sockets; stop_job ends it."

// GrantedPathReplaced says that running jobs and later commands have different files at a granted path.
const GrantedPathReplaced = "A granted file or folder has been replaced, and commands now get the new one. " +
	"A job that was already running keeps the old one. " + earlierJobLimits

// GrantsChanged says that the user has added and removed grants for files, each given as it is typed.
func GrantsChanged(added, removed []string, hasRunningJobs bool) string {
	var sentences []string
	if len(added) > 0 {
		sentences = append(sentences, "The user has granted "+text.Clip(strings.Join(added, ", "), maxGrantsBytes)+".")
	}
	if len(removed) > 0 {
		sentences = append(sentences, "No longer granted: "+text.Clip(strings.Join(removed, ", "), maxGrantsBytes)+".")
	}
	if hasRunningJobs {
		sentences = append(sentences, "A job that was already running keeps the access that it started with. "+
			earlierJobLimits)
	}
	return strings.Join(sentences, " ")
}

// GrantedPortFails says why a port that the user has granted is not published.
func GrantedPortFails(cause error) string {
	return fmt.Sprintf("The user has allowed a port, but %s. Each call tries again.",
		strings.ReplaceAll(cause.Error(), "\n", "; "))
}

// TooManyPolicies says that no command can run until some jobs have ended.
func TooManyPolicies(cause error) string {
	return fmt.Sprintf("nothing ran, because the user's grants have changed again, or a granted file was replaced, "+
		"and %v. End the oldest jobs with stop_job, and send the call again", cause)
}
