package text

import (
	"strings"
	"testing"
)

func inUTF16(s string) string {
	data, _ := littleEndian(nil).Encode(s)
	return string(data)
}

func TestMixedFiles(t *testing.T) {
	for data, want := range map[string]string{
		"one\n" + inUTF16("two\r\nsix\r\n"):                     "one\ntwo\r\nsix\r\n",
		"one" + inUTF16("two\r\n"):                              "onetwo\r\n",
		"\ufeffé\n" + inUTF16("\ufefftwo\r\n"):                  "é\ntwo\r\n",
		"one\n" + inUTF16("Да two\r\n"):                         "one\nДа two\r\n",
		"a\n" + inUTF16("b\r\n") + "two\n" + inUTF16("c\r\n"):   "a\nb\r\ntwo\nc\r\n",
		strings.Repeat("a\n", SniffLength) + inUTF16("two\r\n"): strings.Repeat("a\n", SniffLength) + "two\r\n",
	} {
		if got := Decode([]byte(data)); got != want {
			t.Errorf("%.40q is read as %.40q", data, got)
		}
		edited, err := Replace([]byte(data), "two", "2", false, 1<<20)
		wantData := strings.NewReplacer("two", "2", inUTF16("two"), inUTF16("2")).Replace(data)
		if err != nil || string(edited.Data) != wantData {
			t.Errorf("%.40q is edited to %.40q, %v", data, edited.Data, err)
		}
	}
	if _, err := Replace([]byte("one\n"+inUTF16("two\n")), "one\ntwo", "x", false, 1<<20); err == nil {
		t.Error("an edit across two encodings was made")
	}
	for _, data := range []string{
		"plain\n", inUTF16("one\ntwo\n"), inUTF16("\ufeffone\n"), inUTF16("你好\n"), "\x00a\x00\n", "text\n\x00\x00\x01\x02",
		"ab.txt\x00b.txt\x00", "name\x00", "#!/bin/sh\nexit\n\x1f\x8b\x08\x00",
	} {
		if _, isMixed := Unmix([]byte(data)); isMixed {
			t.Errorf("%q counts as mixed", data)
		}
	}
}
