package server

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/termjail/termjail/server/internal/command"
	"github.com/termjail/termjail/server/internal/schema"
)

var update = flag.Bool("update", false, "rewrite the reference in docs/tools.md")

func TestToolReferenceIsCurrent(t *testing.T) {
	const (
		path  = "../docs/tools.md"
		start = "<!-- Generated from here on: go test ./server -run TestToolReference -update -->\n"
	)
	if runtime.GOOS == "windows" {
		t.Skip("the reference has the wording of Linux")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, documented, _ := strings.Cut(strings.ReplaceAll(string(data), "\r\n", "\n"), start)
	current := strings.ReplaceAll(reference(newServer(t, defaults())), "system is "+systemName, "system is Linux")
	if *update {
		if err := os.WriteFile(path, []byte(prose+start+current), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if documented != current {
		t.Error("docs/tools.md is out of date; run this test with -update")
	}
}

func reference(s *Server) string {
	var b strings.Builder
	for _, t := range s.defaultTools() {
		fmt.Fprintf(&b, "\n## %s\n\n%s\n\nGroup `%s`. "+
			"Annotations: read-only %t, destructive %t, idempotent %t, open world %t.\n",
			t.Name, t.Description, t.Group,
			t.Hints.ReadOnly, t.Hints.Destructive, t.Hints.Idempotent, t.Hints.OpenWorld)
		params, _ := t.Bind()
		writeTable(&b, "Argument", "required", params.Fields())
		if len(t.Result) > 1 && t.Result[1].Name == command.JobResultFields()[1].Name && t.Name != "run_command" {
			b.WriteString("\nThe result has the fields of `run_command`.\n")
			t.Result = t.Result[len(command.JobResultFields()):]
		}
		writeTable(&b, "Result field", "always", t.Result)
	}
	return b.String()
}

func writeTable(b *strings.Builder, heading, required string, fields []schema.Field) {
	if len(fields) == 0 {
		return
	}
	fmt.Fprintf(b, "\n| %s | Type | |\n|---|---|---|\n", heading)
	for _, f := range fields {
		kind, members := string(f.Type), f.Fields
		if f.Type == schema.Array {
			kind, members = "list of "+string(f.Items.Type)+"s", f.Items.Fields
		}
		if f.Required {
			kind += ", " + required
		}
		names := f.Enum
		for _, member := range members {
			names = append(names, member.Name)
		}
		if len(names) > 0 {
			f.Description += " `" + strings.Join(names, "`, `") + "`."
		}
		fmt.Fprintf(b, "| `%s` | %s | %s |\n", f.Name, kind, strings.TrimSpace(f.Description))
	}
}
