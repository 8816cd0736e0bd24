package harness

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A User is an account that runs termjail.
type User struct {
	Name string
	UID  int
}

// unprivilegedUID needs no account. It is not 65534, which a user namespace
// shows for every id that it does not map.
const unprivilegedUID = 60123

// Users returns the current user, and for root an unprivileged one after it.
func Users() []User {
	if os.Getuid() == 0 {
		return []User{{"root", 0}, {"user", unprivilegedUID}}
	}
	return []User{{"user", os.Getuid()}}
}

// A Machine lists the mechanisms that the system offers one user. The harness detects them without
// termjail, so that a needless fallback in termjail fails the tests.
type Machine struct {
	// Namespaces is true if a process can mount in a new user namespace.
	Namespaces bool
	// LandlockABI is zero without Landlock.
	LandlockABI int
	// Broker is true if a process can make a seccomp listener and copy a child's descriptors.
	Broker bool
	// CallsWait is true if no signal can interrupt a call that such a listener has received.
	CallsWait bool
	// PSEC is true if Windows has process security environments, and the user is not elevated.
	PSEC bool
	// Labels is true if integrity labels work, which they do on Windows but not under Wine.
	Labels bool
}

// machines detects the mechanisms once for each user, in a child process that runs as that user. It goes by
// name, so a test may give the unprivileged user another id.
var machines = sync.OnceValues(func() (map[string]Machine, error) {
	found := map[string]Machine{}
	for _, user := range Users() {
		cmd := exec.Command(ChildPath(), "machine")
		cmd.Dir, cmd.Stderr = base, os.Stderr
		runAs(cmd, user)
		output, err := cmd.Output()
		var m Machine
		if err == nil {
			err = json.Unmarshal(output, &m)
		}
		if err != nil {
			return nil, fmt.Errorf("detecting the features of the machine as %s: %w", user.Name, err)
		}
		found[user.Name] = m
	}
	return found, nil
})

// machine returns what the system offers u. [Main] has already checked that the detection succeeds.
func (u User) machine() Machine {
	found, _ := machines()
	return found[u.Name]
}

func requirements() []string { return strings.Split(os.Getenv("E2E_REQUIRE"), ",") }

// Required reports whether E2E_REQUIRE names the feature or program.
func Required(feature string) bool { return slices.Contains(requirements(), feature) }

// checkRequirements returns an error if the mechanisms of the machine contradict E2E_REQUIRE.
func checkRequirements() error {
	found, err := machines()
	if err != nil {
		return err
	}
	for name, m := range found {
		features := map[string]bool{"namespaces": m.Namespaces, "landlock": m.LandlockABI > 0, "broker": m.Broker}
		for feature, has := range features {
			missing := Required(feature) && !has
			unwanted := Required("no-"+feature) && has
			if missing || unwanted {
				return fmt.Errorf("E2E_REQUIRE is %q, but %s has %+v", os.Getenv("E2E_REQUIRE"), name, m)
			}
		}
	}
	return nil
}

// SkipMissing skips the test because a feature is missing, or fails it if E2E_REQUIRE demands the feature.
func SkipMissing(t testing.TB, feature string) {
	t.Helper()
	requiredByAll := Required("all") && !Required("optional-"+feature)
	if Required(feature) || requiredByAll {
		t.Fatalf("this machine lacks %s, which E2E_REQUIRE demands", feature)
	}
	t.Skipf("this machine lacks %s", feature)
}
