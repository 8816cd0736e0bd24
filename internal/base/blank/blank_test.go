package blank

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

const apiKey = "sk_live_4eC39HqLyjWDarjtT1zdp7dc"

func setOf(texts ...string) *Set {
	var s Set
	for i, text := range texts {
		s.Add([]Value{{Name: fmt.Sprint("K", i), Text: text}})
	}
	return &s
}

// blankSlowly is the definition of Set.String.
func blankSlowly(text string, values []string) string {
	var out strings.Builder
	hidden := 0
	for i := range len(text) {
		longest := -1
		for n, v := range values {
			isLonger := longest < 0 || len(v) > len(values[longest])
			if isLonger && strings.HasPrefix(text[i:], v) {
				longest = n
			}
		}
		if longest >= 0 && i >= hidden {
			fmt.Fprintf(&out, "[hidden: K%d]", longest)
		}
		if longest >= 0 {
			hidden = max(hidden, i+len(values[longest]))
		}
		if i >= hidden {
			out.WriteByte(text[i])
		}
	}
	return out.String()
}

// randomCase returns values from two letters, so that they often overlap and contain each other, and a
// text that is full of them and of their parts.
func randomCase(random *rand.Rand) (values []string, text string) {
	word := func(length int) (w string) {
		for range length {
			w += string("ab"[random.IntN(2)])
		}
		return w
	}
	for range 1 + random.IntN(5) {
		values = append(values, word(minLength+random.IntN(20)))
	}
	for range random.IntN(12) {
		v := values[random.IntN(len(values))]
		cut := random.IntN(len(v))
		text += []string{v, v[:cut], v[cut:], word(3), "\n", " x "}[random.IntN(6)]
	}
	return values, text
}

func writeInParts(random *rand.Rand, w *Writer, text string, between func()) {
	for len(text) > 0 {
		n := 1 + random.IntN(min(len(text), 1<<random.IntN(7)))
		part := []byte(text[:n])
		_, _ = w.Write(part)
		clear(part) // a writer must not keep its input
		text = text[n:]
		between()
	}
}

func TestBlankingDoesNotDependOnTheChunks(t *testing.T) {
	for seed := range uint64(5000) {
		random := rand.New(rand.NewPCG(seed, 0))
		values, text := randomCase(random)
		s, want := setOf(values...), blankSlowly(text, values)
		var written bytes.Buffer
		writeInParts(random, s.Writer(&written), text+"\n", func() {})
		read, _ := io.ReadAll(iotest.OneByteReader(s.Reader(iotest.HalfReader(strings.NewReader(text)))))
		for how, got := range map[string]string{
			"String": s.String(text), "Writer": strings.TrimSuffix(written.String(), "\n"), "Reader": string(read),
		} {
			if got != want {
				t.Fatalf("seed %d: %s gives %q for %q with %q, want %q", seed, how, got, text, values, want)
			}
		}
	}
}

func TestFlushesLetNoValueThrough(t *testing.T) {
	for seed := range uint64(5000) {
		random := rand.New(rand.NewPCG(seed, 1))
		values, text := randomCase(random)
		var written bytes.Buffer
		w := setOf(values...).Writer(&written)
		writeInParts(random, w, text, w.Flush)
		got := written.String()
		if slices.ContainsFunc(values, func(v string) bool { return strings.Contains(got, v) }) {
			t.Fatalf("seed %d: %q has one of %q", seed, got, values)
		}
		if w.Held() != 0 || strings.Count(got, "x") != strings.Count(text, "x") {
			t.Fatalf("seed %d: %q has lost other text of %q", seed, got, text)
		}
	}
}

func TestFlush(t *testing.T) {
	for _, c := range []struct{ first, shown, rest, whole string }{
		{"Enter sk_", "Enter sk_", "test\n", "Enter sk_test\n"},
		{"Enter sk_", "Enter sk_", apiKey[3:] + "!", "Enter sk_[hidden: K0]!"},
		{"a " + apiKey[:16], "a [hidden: K0]", apiKey[16:] + "!", "a [hidden: K0]!"},
		{"a " + apiKey[:16], "a [hidden: K0]", "!", "a [hidden: K0]!"},
	} {
		var out bytes.Buffer
		w := setOf(apiKey).Writer(&out)
		_, _ = io.WriteString(w, c.first)
		w.Flush()
		shown := out.String()
		_, _ = io.WriteString(w, c.rest)
		if shown != c.shown || out.String() != c.whole {
			t.Errorf("%q shows %q, and then %q", c, shown, &out)
		}
	}
}

func TestReaderFillsTheBuffer(t *testing.T) {
	content := strings.Repeat("x"+apiKey, 100)
	if err := iotest.TestReader(setOf(apiKey).Reader(strings.NewReader(content)),
		[]byte(strings.Repeat("x[hidden: K0]", 100))); err != nil {
		t.Error(err)
	}
	if n, err := setOf(apiKey).Reader(strings.NewReader(content)).Read(make([]byte, 500)); n != 500 {
		t.Errorf("read %d bytes: %v", n, err)
	}
}

func TestRows(t *testing.T) {
	for picture, want := range map[string]string{
		"plain\n\nsk_\n": "plain\n\nsk_\n",
		"a=" + apiKey[:3] + "\n" + apiKey[3:20] + "\n" + apiKey[20:] + " b\n": "a=[hidden: K0]\n\n b\n",
		"a=" + apiKey[:20] + "\nnext\n":                                       "a=[hidden: K0]\nnext\n",
		apiKey[10:] + " b\n":                                                  "[hidden: K0] b\n",
	} {
		if got := setOf(apiKey).Rows(picture); got != want {
			t.Errorf("%q gives %q, want %q", picture, got, want)
		}
	}
}

func TestMarkerIn(t *testing.T) {
	for text, want := range map[string]string{
		"a [hidden: OTHER] [hidden: K0] b": "[hidden: K0]", "[hidden: OTHER]": "", "[hidden: K0": "", apiKey: "",
	} {
		if got := setOf(apiKey).MarkerIn(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestValuesOf(t *testing.T) {
	const line, short = "MIIEvQIBADANBgkqhkiGwBAQEFAASCBKcwggSjAgEAAoIBAQC", "Zm9vYmFy"
	const key = "-----BEGIN PRIVATE KEY-----\n" + line + "\n" + short + "\n-----END PRIVATE KEY-----"
	const certificate = "-----BEGIN CERTIFICATE-----\nMIIDdzCCAl0gAwIBAgIE1234567\n-----END CERTIFICATE-----\n"
	oneLineKey := strings.ReplaceAll(key, "\n", `\n`)
	// hidden maps a text to the name in its marker.
	type hidden = map[string]string
	for _, c := range []struct {
		name, content string
		hidden        hidden
		shown         []string
	}{
		{".env", "PORT=3000\nNODE_ENV=development\nDEBUG=true\nAPP_NAME=my-great-project\nDB_PASSWORD=postgres\n" +
			"API=http://localhost:3000/api/v1\nMAX_TOKENS=100000\nMODEL=some-model-3-5-20241022\nA_KEY=${OTHER_KEY}\n" +
			"# The key: generated by the dashboard\n", nil, []string{
			"3000", "development", "true", "my-great-project", "postgres", "http://localhost:3000/api/v1", "100000",
			"some-model-3-5-20241022", "${OTHER_KEY}", "generated",
		}},
		{".env", "API_KEY=" + apiKey + " # live\nPGPASSWORD='hunter2'\nHOOK=https://example.com/abc\n",
			hidden{apiKey: "API_KEY", "hunter2": "PGPASSWORD", "https://example.com/abc": "HOOK"}, []string{"live"}},
		{".env", "DB=postgres://app:p%40ssword@db/app\n",
			hidden{"postgres://app:p%40ssword@db/app": "DB", "p%40ssword": "DB", "p@ssword": "DB"}, []string{"app"}},
		{".env", "A=hunter22\nB=otherwise\n", hidden{"hunter22": "A"}, []string{"otherwise"}},
		{".env", "# OLD_TOKEN=retired\n" + apiKey + "\n", hidden{"retired": "OLD_TOKEN", apiKey: ".env"}, nil},
		{".env", `PASS="ab\"cd\\ef"`, hidden{`ab\"cd\\ef`: "PASS", `ab"cd\ef`: "PASS"}, nil},
		{".env", "HEADER=Bearer " + apiKey + "\nSQL=Server=db;Password=hunter2;\n",
			hidden{apiKey: "HEADER", "hunter2": "SQL"}, []string{"Bearer"}},
		{".env", "A=\"" + key + "\"\n", hidden{line: "A", short: "A"}, []string{"-----BEGIN PRIVATE KEY-----"}},
		{".env", "A=\"" + oneLineKey + "\"\n", hidden{line: "A", short: "A"}, nil},
		{".env", "\xff\xfeP\x00W\x00=\x00h\x00u\x00n\x00t\x00e\x00r\x002\x00\r\x00\n\x00",
			hidden{"hunter2": "PW"}, nil},
		{"my key.pem", certificate + strings.ReplaceAll(key, "\n", "\r\n"),
			hidden{line: "my_key.pem", short: "my_key.pem"}, []string{certificate}},
		{"account.json", "{\n\"private_key\": \"" + oneLineKey + "\",\n\"client_secret\": \"two words\"\n}",
			hidden{line: "account.json", "two words": "client_secret"}, nil},
		{".npmrc", "save-exact=true\n//registry.example.com/:_authToken=abcdef\n",
			hidden{"abcdef": "_authToken"}, []string{"save-exact=true", "registry.example.com"}},
		{".netrc", "machine example.com\nlogin someone password hunter2\n",
			hidden{"hunter2": ".netrc"}, []string{"someone"}},
		{".pgpass", "localhost:5432:*:app:hunter2\r\n*:*:*:b:c\r\n",
			hidden{"hunter2": ".pgpass"}, []string{"localhost"}},
		{".git-credentials", "https://me:hunter2@example.com\n\n#\n", hidden{"hunter2": ".git-credentials"}, nil},
		{".vault-token", "only-one-line\n", hidden{"only-one-line": ".vault-token"}, nil},
		{"a.p12", "\x00\x01\x02" + apiKey + "\x00\x00\x00", nil, []string{apiKey}},
		{".env", "", nil, []string{"anything"}},
	} {
		var s Set
		s.Add(ValuesOf(c.name, []byte(c.content)))
		for text, name := range c.hidden {
			if got := s.String(text); got != "[hidden: "+name+"]" {
				t.Errorf("with %q, %q gives %q", c.content, text, got)
			}
		}
		for _, text := range c.shown {
			if got := s.String(text); got != text {
				t.Errorf("with %q, %q gives %q", c.content, text, got)
			}
		}
	}
}

func FuzzValuesOf(f *testing.F) {
	f.Add(".env", []byte("A_KEY=\"abc\\ndefghi\"\nB=x://u:p%0Aqrstuv@h\n"))
	f.Add(".netrc", []byte("password abcdefgh\ntoken: 'ijklmnop'"))
	f.Fuzz(func(t *testing.T, name string, content []byte) {
		for _, v := range ValuesOf(name, content) {
			if strings.Contains(v.Text, "\n") || strings.ContainsAny(v.Name, "]\n\"") {
				t.Fatalf("%q gives %q", content, v)
			}
		}
	})
}

func BenchmarkWriter(b *testing.B) {
	output := bytes.Repeat([]byte("src/main.go:12: some ordinary line of output, 1234567\n"), 5000)
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{10, 1000} {
		var s Set
		var values []Value
		for range count {
			values = append(values, Value{Name: "K", Text: fmt.Sprintf("%x%x", random.Uint64(), random.Uint64())})
		}
		s.Add(values)
		w := s.Writer(io.Discard)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			b.SetBytes(int64(len(output)))
			for b.Loop() {
				_, _ = w.Write(output)
			}
		})
	}
}
