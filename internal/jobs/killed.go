package jobs

// KilledAs returns [TimedOut] or [LimitExceeded] for a job whose processes are gone for that reason, and
// otherwise "". Unlike [Job.State], it never waits.
func (j *Job) KilledAs() Status {
	if !j.isDone() {
		return ""
	}
	if j.forcedStatus() == TimedOut {
		return TimedOut
	}
	if exit, _ := j.cmd.Exit(); exit.Limit != "" {
		return LimitExceeded
	}
	return ""
}
