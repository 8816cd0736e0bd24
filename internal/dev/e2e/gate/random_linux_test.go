package gate

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
	_ "github.com/termjail/termjail/internal/dev/seeded" // for the flag -rapid.seed
)

var (
	rounds        = flag.Int("rounds", 60, "how many rounds of random calls to make")
	reportedLimit = flag.Int("differences", 5, "how many rounds that differ to report")
)

// TestRandomCalls makes the same random calls with the gate and without it. It compares their results,
// the descriptors and files that each has touched, and the tree that each round leaves.
func TestRandomCalls(t *testing.T) {
	t.Parallel()
	seed := flag.Lookup("rapid.seed").Value.String()
	if seed == "0" {
		seed = strconv.FormatUint(rand.Uint64(), 10)
	}
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		// Without namespaces, the guard widens the mode of a folder for a moment if it cannot read it.
		// A call might see that, so there no folder is closed.
		keptBits := "0500"
		if w.Mode.Namespaces {
			keptBits = "0"
		}
		command := harness.Child("random-calls", seed, strconv.Itoa(*rounds), keptBits)
		direct := mustRun(t, w, command, withoutGate...)
		expectEveryCallTried(t, direct)
		directRounds := strings.Split(direct, endOfRound)
		gatedRounds := strings.Split(mustRun(t, w, command), endOfRound)
		if len(directRounds) != *rounds+1 || len(gatedRounds) != *rounds+1 {
			t.Fatalf("%d and %d rounds ran, want %d", len(directRounds)-1, len(gatedRounds)-1, *rounds)
		}
		differing := 0
		for i := range *rounds {
			if gatedRounds[i] == directRounds[i] {
				continue
			}
			differing++
			if differing <= *reportedLimit {
				t.Errorf("-rapid.seed=%s, round %d, %s", seed, i, firstDifference(directRounds[i], gatedRounds[i]))
			}
		}
		if differing > 0 {
			t.Errorf("%d of %d rounds differ", differing, *rounds)
		}
	})
}

// firstDifference shows the first line in which two different outputs differ.
func firstDifference(direct, gated string) string {
	directLines := append(strings.Split(direct, "\n"), "(the end)")
	gatedLines := append(strings.Split(gated, "\n"), "(the end)")
	i := 0
	for directLines[i] == gatedLines[i] {
		i++
	}
	return "line " + strconv.Itoa(i+1) + ":\ndirect: " + directLines[i] + "\ngated:  " + gatedLines[i]
}

var callLine = regexp.MustCompile(`(?m)^(\w+)\(.*\) = (\w+)`)

// expectEveryCallTried checks that the arguments are good enough for each call to succeed at times,
// unless the kernel or the file system lacks it.
func expectEveryCallTried(t *testing.T, output string) {
	t.Helper()
	tried := map[string]bool{}
	for _, match := range callLine.FindAllStringSubmatch(output, -1) {
		switch name, result := match[1], match[2]; result {
		case "ok", "ENOSYS", "ENOTSUP":
			tried[name] = true
		}
	}
	for _, c := range allCalls {
		if !tried[c.name] {
			t.Errorf("%s never succeeded without the gate", c.name)
		}
	}
}
