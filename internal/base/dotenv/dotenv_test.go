package dotenv

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for content, want := range map[string][]string{
		"":                                    nil,
		"A=1\nexport B = two # note\n# C=3\n": {"A", "1", "B", "two"},
		"\ufeffA=1\r\nB='x#y'\r\n":            {"A", "1", "B", "x#y"},
		"\xff\xfeA\x00=\x001\x00\n\x00":       {"A", "1"},
		"A=\"one\nB=two\"\nC=3":               {"A", "one\nB=two", "C", "3"},
		"A=\"q\\\"\nB=two\"\nC=3":             {"A", "q\\\"\nB=two", "C", "3"},
		"A='C:\\tools\\'\nB=2":                {"A", "C:\\tools\\", "B", "2"},
		"A=\"never closed\nB=2\n":             {"A", "never closed\nB=2\n"},
		"A=one\\\nB=two\nC=3":                 {"A", "one\\\nB=two", "C", "3"},
		"no equals sign\nc2VjcmV0cw==\nA=1":   {"A", "1"},
		"EMPTY_KEY=\nc2VjcmV0c3M=\nDEBUG=\n":  {"EMPTY_KEY", "", "DEBUG", ""},
		"T=\nc2VjcmV0LXRva2Vu== (prod)\nc2VjcmV0LXRva2VuMQ3= ;\n":     {"T", ""},
		"J=\"{\"k\":\"\nc2VjcmV0=\\n\"}\"\nB=2":                       {"J", "{", "B", "2"},
		"debug=\nLogging__LogLevel__Default=x\nspringDatasourceURL=y": {"debug", "", "Logging__LogLevel__Default", "x", "springDatasourceURL", "y"},
		"lower=\"\"\n":                         {"lower", ""},
		"K=-----BEGIN X-----\nAB=\n-----END X": {"K", "-----BEGIN X-----\nAB=\n-----END X"},
		"-----BEGIN X\nAB=\n-----END X\nA=1":   {"A", "1"},
	} {
		var got []string
		for _, e := range Parse([]byte(content)) {
			got = append(got, e.Key, e.Value)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q gives %q, want %q", content, got, want)
		}
	}
}

func TestStandInTakesValuesFromTheClosestTemplate(t *testing.T) {
	secret := "# prod\nexport PORT=81\nURL=real\nKEY=real\nKEY=again\nNAME=real\nOFF=\nDB_PORT=1\nDB_URL=real\n"
	got := StandIn([]byte(secret), []byte("URL=\"a b\" # note\nKEY=\n"), []byte("PORT=3000\nURL=far\nMORE=1\n"))
	want := Heading + "\n" + explanation + "\nexport PORT=3000\nURL=\"a b\"\nKEY=placeholder\nNAME=placeholder\n" +
		"OFF=\nDB_PORT=49152\nDB_URL=http://placeholder.invalid\n"
	if string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStandInHoldsOnlyKeys(t *testing.T) {
	// In each form, %[1]s is the key, and %[2]s is secret.
	forms := []string{
		"%[1]s=%[2]s", "export %[1]s='%[2]s'", "%[1]s=x # %[2]s", "%[1]s=x\n# %[2]s=%[2]s", "%[1]s=x\n%[2]s",
		"%[1]s=\"x\n%[2]s=y\n\"", "%[1]s=`x\n%[2]s=y`", "%[1]s=x\\\n%[2]s=y", "%[1]s=\"x\" %[2]s=y",
		"%[1]s=-----BEGIN KEY-----\n%[2]s=y\n-----END KEY-----",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var content strings.Builder
		var want []string
		for i := range 1 + random.IntN(6) {
			secret := make([]byte, 10+random.IntN(20))
			for j := range secret {
				secret[j] = byte(random.Uint32())
			}
			want = append(want, fmt.Sprint("KEY_", i))
			form := forms[random.IntN(len(forms))] + []string{"\n", "\r\n"}[random.IntN(2)]
			fmt.Fprintf(&content, form, want[i], base64.StdEncoding.EncodeToString(secret))
		}
		wanted := Heading + "\n" + explanation + "\n" + strings.Join(want, "=placeholder\n") + "=placeholder\n"
		if got := strings.ReplaceAll(string(StandIn([]byte(content.String()))), "export ", ""); got != wanted {
			t.Fatalf("%q gives %q", content.String(), got)
		}
	}
}

func FuzzStandIn(f *testing.F) {
	f.Add([]byte("A=1\nexport B=\"x\ny\"\n# c\n"))
	f.Fuzz(func(t *testing.T, secret []byte) {
		for _, e := range Parse(StandIn(secret)) {
			if e.Value != placeholderFor(e) {
				t.Fatalf("%q gives the value %q", secret, e.Value)
			}
		}
	})
}
