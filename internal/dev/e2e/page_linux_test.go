package e2e

import (
	"testing"
	"time"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
	"github.com/termjail/termjail/internal/dev/e2e/xvfb"
)

func TestThePageRaisesTheDialogAndOnlyTheUserAnswers(t *testing.T) {
	t.Parallel()
	const task = ".vscode/tasks.json"
	w := harness.New(t)
	// This server has no display, so the change is held without a dialog.
	first := w.Serve()
	first.Call("write_file", pageArgs{"path": task, "content": "{}\n"})
	first.Stop()

	screen := xvfb.Start(t)
	zenity := screen.Zenity()
	w.Env = append(w.Env, "DISPLAY="+screen.Display)
	p := serveWithPage(t, w)
	ask := pageArgs{"action": "ask", "question": p.waiting()[0].ID}
	if r := p.Call("page_act", ask); r.IsError {
		t.Fatal(r)
	}
	window := screen.Wait("termjail")
	if r := p.Call("page_act", ask); r.IsError || w.Exists(task) {
		t.Fatalf("asking again: %v", r)
	}
	time.Sleep(2 * time.Second) // a dialog takes no answer before there has been time to read it
	// A held change has only one kind of yes, whose button is the last.
	screen.Click(window.Area.Max.Add(zenity.Always))
	harness.Eventually(t, "the change is applied", func() bool { return len(p.waiting()) == 0 && w.Exists(task) })
}
