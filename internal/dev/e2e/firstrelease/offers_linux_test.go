package firstrelease

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

// oldBinary is set if the files in testdata are to be written again.
var oldBinary = os.Getenv("E2E_FIRST_RELEASE")

// A schema is the part of a JSON Schema on which a program can rely.
type schema struct {
	// Type is one name or a list of names.
	Type       json.RawMessage   `json:"type"`
	Enum       []string          `json:"enum"`
	Properties map[string]schema `json:"properties"`
	Required   []string          `json:"required"`
	Items      *schema           `json:"items"`
}

// facts returns a line for each type and each choice of each member. mark words whether a member is required.
func (s *schema) facts(name string, mark map[bool]string) (facts []string) {
	if s == nil {
		return nil
	}
	for _, kind := range regexp.MustCompile(`\w+`).FindAllString(string(s.Type), -1) {
		facts = append(facts, name+" "+kind)
	}
	for _, choice := range s.Enum {
		facts = append(facts, name+" can be "+choice)
	}
	for key, member := range s.Properties {
		facts = append(facts, member.facts(name+"."+key, mark)...)
		if word := mark[slices.Contains(s.Required, key)]; word != "" {
			facts = append(facts, name+"."+key+" "+word)
		}
	}
	return append(facts, s.Items.facts(name+"[]", mark)...)
}

// offers returns a line for each command and flag of the world's program, and for each fact about its tools.
func offers(t *testing.T, w *harness.World) []string {
	t.Helper()
	lines := regexp.MustCompile(`(?m)^  (--[a-z-]+|termjail [a-z]+)`).FindAllString(w.CLI("--help").Stdout, -1)
	// Completion also knows the flags of the other commands, and the names of the hosts.
	completion := w.CLI("completion", "fish").Stdout
	lines = append(lines, regexp.MustCompile(`--[a-z-]+`).FindAllString(completion, -1)...)
	hosts := regexp.MustCompile(`install uninstall' -a '(.*)'`).FindStringSubmatch(completion)[1]
	for host := range strings.FieldsSeq(hosts) {
		lines = append(lines, "host "+host)
	}
	for _, profile := range []string{"default", "classic", "smart-terminal", "whitelist", "terminal-execute"} {
		s := w.Serve("--profile", profile, "--allow-python", "--open-with", "true", "--whitelist", "echo")
		var list struct {
			Tools []struct {
				Name                      string
				InputSchema, OutputSchema *schema
			}
		}
		if err := json.Unmarshal(s.Ask("tools/list", nil).Result, &list); err != nil {
			t.Fatal(err)
		}
		for _, tool := range list.Tools {
			name := fmt.Sprintf("%s %s ", profile, tool.Name)
			lines = slices.Concat(lines,
				tool.InputSchema.facts(name+"arguments", map[bool]string{false: "optional", true: "required"}),
				tool.OutputSchema.facts(name+"result", map[bool]string{true: "always"}))
		}
		s.Stop()
	}
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return slices.Compact(slices.Sorted(slices.Values(lines)))
}

func TestOffers(t *testing.T) {
	const file = "testdata/offers.txt"
	if oldBinary != "" {
		w := harness.New(t)
		w.Binary = oldBinary
		writeFixture(t, file, strings.Join(offers(t, w), "\n"))
	}
	old, now := strings.Split(readFixture(t, file), "\n"), offers(t, harness.New(t))
	for _, line := range old {
		// An argument need not stay required.
		if !slices.Contains(now, line) && !strings.HasSuffix(line, " required") {
			t.Error("no longer offered:", line)
		}
	}
	for _, line := range now {
		owner := line[:max(0, strings.LastIndex(line, "."))] + " object"
		if strings.HasSuffix(line, " required") && slices.Contains(old, owner) && !slices.Contains(old, line) {
			t.Error("newly required:", line)
		}
	}
}

// TestValues gives each setting that has choices all those of the first release, as a flag and as a variable.
func TestValues(t *testing.T) {
	const guarantees = "writes reads secrets protected network sockets tree_kill memory processes"
	w := harness.New(t)
	for setting, choices := range map[string]string{
		"network": "off packages on", "require": guarantees, "accept-open": guarantees,
		"without": "namespaces landlock cgroups psec labels ui-limits broker", "log-level": "debug info warn error",
		"transport": "stdio", "mode": "stdio", "tools": "terminal files scripts undo run_command",
	} {
		variable := "TERMJAIL_" + strings.ToUpper(strings.ReplaceAll(setting, "-", "_"))
		for choice := range strings.FieldsSeq(choices + " unknown") {
			byFlag, byVariable := w.Command(w.Binary, "--"+setting, choice), w.Command(w.Binary)
			byVariable.Env = append(byVariable.Env, variable+"="+choice)
			for _, cmd := range []*exec.Cmd{byFlag, byVariable} {
				isValid := choice != "unknown"
				if output, err := cmd.CombinedOutput(); (err == nil) != isValid {
					t.Errorf("%s %s, given by %q: %v: %s", setting, choice, cmd.Args[1:], err, output)
				}
			}
		}
	}
}

func writeFixture(t *testing.T, file, content string) {
	t.Helper()
	if err := os.WriteFile(file, []byte(content+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
}

func readFixture(t *testing.T, file string) string {
	t.Helper()
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(content))
}
