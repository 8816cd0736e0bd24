package explain

import (
	"errors"

	rulebook "github.com/termjail/termjail/internal/permit/whitelist"
)

// NotListed words a refusal by the whitelist. rules lists the whitelist's rules, and may be empty.
func NotListed(why error, rules string) string {
	message := "nothing ran, because " + why.Error() + ". The whitelist has: " + rules + "."
	if rules == "" {
		message = "nothing ran, because the whitelist is empty: " + why.Error() + "."
	}
	if refusal, ok := errors.AsType[*rulebook.RefusalError](why); ok && refusal.Remedy != "" {
		return message + " The user can allow it by " + whitelist.with(refusal.Remedy) + "."
	}
	return message
}

// Unapproved words the refusal of a call that waits for approval under id. If err is set, it is why
// the call could not be submitted for approval.
func Unapproved(id string, err error) string {
	if err != nil {
		return "nothing ran, because this call needs the user's approval, which cannot be asked for: " +
			err.Error() + "."
	}
	return "nothing ran, because this call needs the user's approval. Ask the user to run " + Command("approve "+id) +
		" in a terminal of their own, and then send exactly the same call again."
}

// PythonOff words the refusal of a Python tool while Python is turned off.
func PythonOff() string {
	return "Python is turned off. The user can allow it by " + allowPython.with() + "."
}
