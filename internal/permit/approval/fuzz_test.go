package approval

import (
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

// The user is shown the call that waits, and approves that one, once. NUL separates a call's fields.
func FuzzApproval(f *testing.F) {
	f.Add("git push\x00/a", "git push\x00/a")
	f.Add("a\" \"b\x00c", "a\x00b\" \"c")
	f.Add("a\n\x00b\x00c d", "a\n\x00b\x00c\x00d")
	f.Add("\xff\x00", "\xfe\x00")
	f.Fuzz(func(t *testing.T, call, other string) {
		a, b := strings.Split(call, "\x00"), strings.Split(other, "\x00")
		if len(a) < 2 || len(b) < 2 {
			return
		}
		d, r := In(t.TempDir()), NewRequest(a[0], a[1], a[2:]...)
		stored, err := d.Submit(r, 0)
		shown := d.Waiting()
		if err != nil || len(shown) != 1 {
			t.Fatalf("%q wait: %v", shown, err)
		}
		want := Request{Command: a[0], Dir: a[1], Digest: r.Digest, ID: stored.ID, State: Waiting}
		if utf8.ValidString(call) && !reflect.DeepEqual(shown[0], want) {
			t.Fatalf("%q waits, want %q", shown[0], want)
		}
		if d.Use(r) || d.Answer(shown[0], Granted, func() error { return nil }) != nil {
			t.Fatal("it did not wait")
		}
		if d.Use(NewRequest(b[0], b[1], b[2:]...)) != (call == other) || d.Use(r) == (call == other) || d.Use(r) {
			t.Fatal("the approval is not for one use of one call")
		}
	})
}
