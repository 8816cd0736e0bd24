package undo

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/base/text"
)

// Any call's label fits the record that is rewritten in place, and stays on its step's line.
func FuzzRecord(f *testing.F) {
	f.Add("rm \"a\"\nstep 2", []byte(`{"root":"00","running":"`+strings.Repeat("a", 500)+`"}`))
	f.Add(strings.Repeat("\x00", 300), []byte("{"))
	f.Fuzz(func(t *testing.T, label string, old []byte) {
		file, err := os.Create(filepath.Join(t.TempDir(), "record"))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		if _, err := file.Write(old); err != nil {
			t.Fatal(err)
		}
		want, _ := readRecord[liveRecord](file)
		want.Running = strings.ToValidUTF8(text.Clip(label, maxLabel), "\uFFFD") // as in newCall
		want.authorship = authorship{
			Session: strings.Repeat("S", 26), Call: math.MinInt64,
			ByUser: true, Shared: true, NeedsID: true, OverCap: true, Gated: true,
		}
		want.Jobs = slices.Repeat([]int64{math.MinInt64}, maxLiveJobs)
		if err := writeRecord(file, want); err != nil {
			t.Fatal(err)
		}
		if got, err := readRecord[liveRecord](file); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%+v is read back as %+v: %v", want, got, err)
		}
		if heading := (Step{By: []string{want.Running}}).heading(); strings.ContainsAny(heading, "\r\n\x1b") {
			t.Fatalf("the heading is %q", heading)
		}
	})
}
