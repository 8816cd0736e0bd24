package mirrors

import (
	"slices"
	"strings"
	"testing"
)

// secret stands wherever a file can have a password.
const secret = "s3cr3t"

var samples = []struct {
	place, content, want string
	servers              []string
}{
	{
		place: ".pip/pip.conf",
		content: "; s3cr3t\n[global]\nINDEX_URL: https://me:s3cr3t@a.example/simple\nproxy = me:s3cr3t@p.example\n" +
			"  s3cr3t\n[install]\n  extra-index-url =\n    https://s3cr3t@b.example:8443/x\n\n    https://c.example?t=s3cr3t\n",
		want: "[global]\nindex-url = https://a.example/simple\n" +
			"[install]\nextra-index-url =\n    https://b.example:8443/x\n    https://c.example\n",
		servers: []string{"https://a.example", "https://b.example:8443", "https://c.example"},
	},
	{
		place: ".config/uv/uv.toml",
		content: "publish-url = 'https://b.example'\n" +
			"[[index]]\nurl = 'https://me:s3cr3t@a.example/simple' # s3cr3t\ndefault = true\n",
		want:    "[[index]]\ndefault = true\nurl = 'https://a.example/simple'\n",
		servers: []string{"https://a.example"},
	},
	{
		place: ".cargo/config.toml",
		content: "[env]\nKEY = 's3cr3t'\n" +
			"[registries]\nown = { index = 'sparse+https://a.example/', token = 's3cr3t' }\n",
		want:    "[registries]\n[registries.own]\nindex = 'sparse+https://a.example/'\n",
		servers: []string{"https://a.example"},
	},
	{
		place: ".condarc",
		content: "channels: [conda-forge, 'https://a.example/t/s3cr3t/main']\n" +
			"proxy_servers: {http: 'http://me:s3cr3t@p.example'}\n",
		want:    "---\nchannels:\n    - conda-forge\n    - https://a.example/main\n",
		servers: []string{"https://a.example"},
	},
	{
		place:   ".gemrc",
		content: "---\n:sources:\n- https://me:s3cr3t@a.example/\n:rubygems_api_key: s3cr3t\n",
		want:    "---\n:sources:\n    - https://a.example/\n",
		servers: []string{"https://a.example"},
	},
	{
		place:   ".bundle/config",
		content: "BUNDLE_MIRROR__ALL: https://a.example\nBUNDLE_A__EXAMPLE: me:s3cr3t\n",
		want:    "---\nBUNDLE_MIRROR__ALL: https://a.example\n",
		servers: []string{"https://a.example"},
	},
	{
		place:   ".yarnrc.yml",
		content: "npmScopes: {own: {npmRegistryServer: 'https://a.example/@own', npmAuthToken: s3cr3t}}\n",
		want:    "---\nnpmScopes:\n    own:\n        npmRegistryServer: https://a.example/@own\n",
		servers: []string{"https://a.example"},
	},
	{
		place: ".m2/settings.xml",
		content: `<?xml version="1.0" encoding="ISO-8859-1"?>
			<settings xmlns="x" xmlns:xsi="y" xsi:schemaLocation="http://b.example">
			<servers><server><password>s3cr3t</password></server></servers>
			<mirrors><!-- s3cr3t --><mirror><url> https://me:s3cr3t@a.example/a&amp;b </url></mirror></mirrors>
			<profiles><profile><properties><token>s3cr3t</token></properties></profile></profiles></settings>`,
		want: "<settings>\n  <mirrors>\n    <mirror>\n      <url>https://a.example/a&amp;b</url>\n" +
			"    </mirror>\n  </mirrors>\n</settings>\n",
		servers: []string{"https://a.example"},
	},
	{
		place: ".nuget/NuGet/NuGet.Config",
		content: `<configuration><packageSources><clear/><add key="a" value="https://a.example/v3"/></packageSources>
			<packageSourceCredentials><a><add key="ClearTextPassword" value="s3cr3t"/></a></packageSourceCredentials>
			</configuration>`,
		want: "<configuration>\n  <packageSources>\n    <clear></clear>\n" +
			"    <add key=\"a\" value=\"https://a.example/v3\"></add>\n  </packageSources>\n</configuration>\n",
		servers: []string{"https://a.example"},
	},
}

func fileAt(place string) File {
	return Files[slices.IndexFunc(Files, func(f File) bool { return slices.Contains(f.Places, place) })]
}

func TestFilterKeepsOnlyMirrors(t *testing.T) {
	for _, sample := range samples {
		for _, content := range []string{sample.content, strings.ReplaceAll(sample.content, "\n", "\r\n")} {
			got, err := fileAt(sample.place).Filter(content)
			if err != nil || got != sample.want || !slices.Equal(Servers(got), sample.servers) {
				t.Errorf("%s: got %q with the servers %q, and %v", sample.place, got, Servers(got), err)
			}
		}
		if got, err := fileAt(sample.place).Filter("\n"); got != "" || err != nil {
			t.Errorf("%s, empty: got %q, and %v", sample.place, got, err)
		}
	}
}

func TestWithoutSecrets(t *testing.T) {
	for text, want := range map[string]string{
		"https://me@corp.example:p/w@a.example/x":            "https://a.example/x",
		"https://me:pw/@a.example/x":                         "https://a.example/x",
		"https://me:pw@a.example:8443/@scope":                "https://a.example:8443/@scope",
		"own=https://t@a.example/x https://b.example/?key=t": "own=https://a.example/x https://b.example/",
		"https://a.example/x,https://me:p,w@b.example":       "https://a.example/x,https://b.example",
		"https://a.example/conda/t/token/main":               "https://a.example/conda/main",
	} {
		if got := WithoutSecrets(text); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestServersLeavesOutWhatIsNoMirror(t *testing.T) {
	if got := Servers("http://0.0.0.0/ https://repo.${env.DOMAIN}/x file:///srv/wheels"); got != nil {
		t.Error(got)
	}
}

// No password in a URL gets through, whatever surrounds it.
func FuzzFilter(f *testing.F) {
	for i, sample := range samples {
		before, after, _ := strings.Cut(strings.ReplaceAll(sample.content, secret, "x"), "https://")
		f.Add(uint8(i), before, after)
	}
	f.Fuzz(func(t *testing.T, i uint8, before, after string) {
		if strings.Contains(before+after, secret) {
			t.Skip()
		}
		got, _ := fileAt(samples[int(i)%len(samples)].place).Filter(before + "https://me:" + secret + "@" + after)
		if strings.Contains(got, "://me:"+secret) {
			t.Errorf("commands get %q", got)
		}
	})
}
