package credentials

import (
	"bufio"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
	"github.com/termjail/termjail/internal/dev/e2e/sites"
)

const (
	curl    = "curl -sS --fail-with-body --path-as-is "
	withKey = ` -H "Authorization: Bearer $API_KEY" `
)

// serveAPI starts a site, and a server that sends it API_KEY beneath a path. The world's other programs have the key.
func serveAPI(t *testing.T, w *harness.World, path string, handler http.HandlerFunc) (*site, *harness.Server) {
	t.Helper()
	w.Need("curl")
	site := startSite(t, w, handler)
	w.Env = append(w.Env, "API_KEY="+canary)
	return site, serve(t, w, "--credential", "API_KEY="+sites.Name+path, "API_KEY="+site.Local+path)
}

func TestTokenInRealClients(t *testing.T) {
	eachMode(t, func(t *testing.T, w *harness.World) {
		w.Need("python3", "node")
		site, s := serveAPI(t, w, "", echo)
		w.Write("call.py", `import os, sys, urllib.request
request = urllib.request.Request(sys.argv[1], b"body", {"X-Api-Key": "Bearer " + os.environ["API_KEY"]})
print(urllib.request.urlopen(request).read().decode())`)
		w.Write("call.js", `fetch(process.argv[2], { headers: { Authorization: "Bearer " + process.env.API_KEY } })
  .then((response) => response.text()).then(console.log)`)
		local := "https://" + site.Local
		for _, command := range []string{
			curl + withKey + apiAddress, curl + withKey + local,
			curl + withKey + "-x socks5h://${ALL_PROXY#*//} " + apiAddress,
			"python3 call.py " + apiAddress, "python3 call.py " + local,
			// Only the newer versions of Node use a proxy.
			"node call.js " + local,
			harness.Child("call-api", local),
		} {
			if r := mustRun(t, s, command); !strings.Contains(r.Stdout, blankedKey) || !site.hasGotCanary() {
				t.Errorf("%s: %v", command, r)
			}
		}
		if mustRun(t, s, curl+`-u "me:$API_KEY" `+apiAddress); !site.hasGotCanary() {
			t.Error("a password has not arrived")
		}
	})
}

func TestTokenFromTheEnvFile(t *testing.T) {
	t.Parallel()
	harness.Each(t, []harness.Mode{harness.Full}, func(t *testing.T, w *harness.World) {
		w.Need("curl")
		api := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
			if request.Header.Get("Authorization") != "Bearer "+canary {
				http.Error(response, "a wrong key", http.StatusUnauthorized)
			}
		}))
		defer api.Close()
		w.Write(".env", "OTHER=1\n")
		s := w.Serve("--credential", "API_KEY="+api.URL)
		// The program is unchanged: it loads its .env.
		call := "unset API_KEY; . ./.env; " + curl + withKey + api.URL
		expectRefused(t, s, curl+withKey+api.URL, "API_KEY has no value", ".env")
		w.Replace(".env", "API_KEY=an-expired-value\n")
		expectRefused(t, s, call, "has not accepted the user's value of API_KEY")
		for _, content := range []string{
			"API_KEY=" + canary, "\ufeff# keys\r\nexport API_KEY=\"" + canary + "\" # new\r\n",
			"\xff\xfe" + strings.Join(strings.Split("API_KEY="+canary+"\r\n", ""), "\x00") + "\x00",
		} {
			w.Replace(".env", content)
			mustRun(t, s, call)
		}
		standIn := s.Call("read_file", struct {
			Path string `json:"path"`
		}{".env"})
		placeholder := mustRun(t, s, "printenv API_KEY").Stdout
		if !hasAll(standIn.Text, "API_KEY="+placeholder, "API_KEY needs no use-secret") {
			t.Errorf("read_file has not the placeholder %s: %v", placeholder, standIn)
		}
	})
}

// TestGuardTokenInTheEnvFileIsStoredOnlyForUndo is about the copy with which undo can bring back the user's .env.
func TestGuardTokenInTheEnvFileIsStoredOnlyForUndo(t *testing.T) {
	t.Parallel()
	harness.Each(t, []harness.Mode{harness.Full}, func(t *testing.T, w *harness.World) {
		w.Need("curl")
		startSite(t, w, http.HandlerFunc(echo))
		w.Write(".env", "API_KEY="+canary+"\n")
		s := w.Serve("--credential", "API_KEY="+sites.Name)
		mustRun(t, s, curl+withKey+apiAddress+" | grep -F "+harness.Quote(blankedKey))
		for name, content := range filesIn(w.State) {
			if showsCanary(content) && !strings.Contains(name, "/undo-v2/packs/") {
				t.Errorf("%s has the canary", name)
			}
		}
		look := "grep -rlF " + canary[len("canary-"):] + " " + w.State
		if r := s.Run(look); r.Stdout != "" {
			t.Errorf("a command has read undo's copy: %v", r)
		}
		w.MustOutside(look)
	})
}

func TestTokenWithTheNetworkOn(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("curl")
	site := startSite(t, w, http.HandlerFunc(echo))
	w.Env = append(w.Env, "API_KEY="+canary)
	s := serve(t, w, "--network", "on", "--credential", "API_KEY="+sites.Name)
	if mustRun(t, s, curl+withKey+apiAddress); !site.hasGotCanary() {
		t.Error("the key has not arrived")
	}
	if mustRun(t, s, curl+withKey+"https://"+sites.OtherName); site.hasGotCanary() {
		t.Error("another host has got the key")
	}
}

func TestTokenResponsesStream(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	gotFirst := make(chan struct{})
	_, s := serveAPI(t, w, "", func(response http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/got-first" {
			close(gotFirst)
			return
		}
		fmt.Fprint(response, "data: first\n\n")
		_ = http.NewResponseController(response).Flush()
		select {
		case <-gotFirst:
			fmt.Fprint(response, "data: second\n\n")
		case <-request.Context().Done():
		}
	})
	// The second event is sent only once the command has read the first.
	r := mustRun(t, s, curl+"-N"+withKey+apiAddress+" | { read first; "+curl+apiAddress+"/got-first; cat; }")
	if !strings.Contains(r.Stdout, "data: second") {
		t.Error(r)
	}
}

func TestGuardTokenIsSwappedOnlyInKeyHeaders(t *testing.T) {
	eachMode(t, func(t *testing.T, w *harness.World) {
		site, s := serveAPI(t, w, "", echo)
		elsewhere := curl + `-A "$API_KEY" -e "$API_KEY" -H "X-Note: $API_KEY" -d "key=$API_KEY" ` + apiAddress
		if r := mustRun(t, s, elsewhere); strings.Count(r.Stdout, "termjail-placeholder-") != 4 || site.hasGotCanary() {
			t.Errorf("a placeholder was swapped: %v", r)
		}
		if control := w.MustOutside(elsewhere); strings.Count(control, canary) != 4 {
			t.Errorf("the control shows %s", control)
		}
		site.take()
		expectRefused(t, s, curl+apiAddress+`/?key=$API_KEY`, "is in its URL")
		expectRefused(t, s, curl+`-H "X-Amz-Meta-Api-Key: $API_KEY" `+apiAddress, "termjail does not know it")
		expectRefused(t, s, curl+"-X TRACE"+withKey+apiAddress, "TRACE is not passed on")
		if requests := site.take(); len(requests) > 0 {
			t.Errorf("the site has got %v", requests)
		}
	})
}

func TestGuardNoOtherCredentialReachesTheHost(t *testing.T) {
	eachMode(t, func(t *testing.T, w *harness.World) {
		site, s := serveAPI(t, w, "", echo)
		for _, options := range []string{
			`-H "Authorization: Bearer theirs"`, `-u them:theirs`, withKey + `-H "X-Api-Key: theirs"`,
			withKey + `-H "Authorization: Bearer theirs"`, `-H "Authorization: Bearer theirs,$API_KEY"`,
			`-H "x_api_key: theirs"`, `-G -d api_key=theirs`,
		} {
			for _, address := range []string{apiAddress, "https://" + site.Local} {
				expectRefused(t, s, curl+options+" "+address, "was not sent")
			}
			if requests := site.take(); len(requests) > 0 {
				t.Errorf("%s: the site has got %v", options, requests)
			}
			w.MustOutside(curl + options + " " + apiAddress)
			site.take()
		}
		if r := mustRun(t, s, curl+"-b session=theirs "+apiAddress); strings.Contains(r.Stdout, "theirs") {
			t.Errorf("a cookie has arrived: %v", r)
		}
	})
}

func TestGuardTokenGoesByTheTarget(t *testing.T) {
	eachMode(t, func(t *testing.T, w *harness.World) {
		site, s := serveAPI(t, w, "/v1", echo)
		otherHost := curl + withKey + "-H 'Host: " + sites.OtherName + "' " + apiAddress + "/v1"
		expectRefused(t, s, otherHost, "has named another host")
		expectRefused(t, s, curl+withKey+"--proxytunnel http://"+sites.Name+":443/v1", "only by https")
		if requests := site.take(); len(requests) > 0 {
			t.Errorf("the site has got %v", requests)
		}
		if control := w.MustOutside(otherHost); !hasAll(control, sites.OtherName, canary) {
			t.Errorf("the control shows %s", control)
		}
		site.take()

		// A server that goes by Content-Length would take the body for a second request.
		const hidden = "GET /admin HTTP/1.1\r\nHost: " + sites.Name + "\r\n\r\n"
		w.Write("body", hidden)
		const twoLengths = "-H 'Transfer-Encoding: chunked' -H 'Content-Length: 4' "
		mustRun(t, s, curl+withKey+twoLengths+"--data-binary @body "+apiAddress+"/v1")
		if requests := site.take(); len(requests) != 1 || requests[0].URL.Path != "/v1" {
			t.Errorf("the site has got %v", requests)
		}
	})
}

// TestGuardTokenRequestIsFramedAnew looks at the bytes, since Go's server would itself drop the second length.
func TestGuardTokenRequestIsFramedAnew(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("curl")
	api := httptest.NewUnstartedServer(nil)
	defer api.Close()
	heads := make(chan string, 2)
	go func() {
		for range cap(heads) {
			conn, err := api.Listener.Accept()
			if err != nil {
				return
			}
			head, lines := "", bufio.NewScanner(conn)
			for lines.Scan() && lines.Text() != "0" {
				head += strings.ToLower(lines.Text()) + "\n"
			}
			heads <- head
			fmt.Fprint(conn, "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
			_ = conn.Close()
		}
	}()
	address := "http://" + api.Listener.Addr().String()
	w.Env = append(w.Env, "API_KEY="+canary)
	call := curl + withKey + "-H 'Transfer-Encoding: chunked' -H 'Content-Length: 4' -d 'a longer body' " + address
	mustRun(t, serve(t, w, "--credential", "API_KEY="+address), call)
	if head := <-heads; strings.Contains(head, "content-length") || !strings.Contains(head, canary) {
		t.Errorf("the server has got\n%s", head)
	}
	w.MustOutside(call)
	if head := <-heads; !hasAll(head, "content-length", "transfer-encoding") {
		t.Errorf("the control has sent\n%s", head)
	}
}

func TestGuardTokenStaysBeneathItsPath(t *testing.T) {
	eachMode(t, func(t *testing.T, w *harness.World) {
		site, s := serveAPI(t, w, "/v1", echo)
		for _, path := range []string{"/v1", "/v1/", "/v1/a%2Fb?next=../x"} {
			if mustRun(t, s, curl+withKey+harness.Quote(apiAddress+path)); !site.hasGotCanary() {
				t.Errorf("%s has not got the key", path)
			}
		}
		for _, path := range []string{
			"/admin", "/v10", "/v1/../admin", "/v1/%2e%2e/admin", "/v1/..%2fadmin", "/v1/%252e%252e/admin", "//v1/x",
			"/v1//x", "/v1/..;/admin", `/v1/..\admin`, "/v1%2Fx", "/V1/x",
		} {
			call := curl + withKey + harness.Quote(apiAddress+path)
			// No second note may advise --env, which would give commands the value.
			if expectOneNote(t, s, call, "only to "+sites.Name+"/v1"); site.hasGotCanary() {
				t.Errorf("%s has got the key", path)
			}
			if w.MustOutside(call); !site.hasGotCanary() {
				t.Errorf("the control for %s has not got the key", path)
			}
		}
		expectLogged(t, w, `credential="API_KEY"`, `path="/admin" outcome="blocked"`)
	})
}

func TestGuardTokenFollowsNoRedirect(t *testing.T) {
	eachMode(t, func(t *testing.T, w *harness.World) {
		site, s := serveAPI(t, w, "", func(response http.ResponseWriter, request *http.Request) {
			if request.Host == sites.Name {
				http.Redirect(response, request, "https://"+sites.OtherName+"/", http.StatusTemporaryRedirect)
			}
		})
		w.CLI("allow", sites.OtherName)
		keysAtOtherHost := func() (keys []string) {
			for _, request := range site.take() {
				if request.Host == sites.OtherName {
					keys = append(keys, request.Header.Get("Authorization"))
				}
			}
			return keys
		}
		r := mustRun(t, s, curl+"-i"+withKey+apiAddress)
		if !strings.Contains(r.Stdout, " 307 ") || keysAtOtherHost() != nil {
			t.Errorf("the redirect was followed: %v", r)
		}
		follow := curl + "--location-trusted" + withKey + apiAddress
		mustRun(t, s, follow)
		if keys := keysAtOtherHost(); len(keys) != 1 || showsCanary(keys[0]) {
			t.Errorf("the other host has got %q", keys)
		}
		if w.MustOutside(follow); !slices.ContainsFunc(keysAtOtherHost(), showsCanary) {
			t.Error("the control has not sent the key on")
		}
	})
}

// repeatKey answers with the key that it has got, in each place and form that a test names.
func repeatKey(response http.ResponseWriter, request *http.Request) {
	key := strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")
	switch request.URL.Path {
	case "/header":
		response.Header().Set("X-Key", key)
	case "/interim":
		response.Header().Set("Link", key)
		response.WriteHeader(http.StatusEarlyHints)
		response.Header().Del("Link")
	case "/trailer":
		response.Header().Set("Trailer", "X-Key")
		fmt.Fprintln(response, "text")
		response.Header().Set("X-Key", key)
	case "/gzip":
		response.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(response)
		fmt.Fprintln(packed, key)
		_ = packed.Close()
	case "/pieces":
		for _, letter := range key {
			fmt.Fprint(response, string(letter))
			_ = http.NewResponseController(response).Flush()
		}
	case "/base64":
		fmt.Fprintln(response, base64.StdEncoding.EncodeToString([]byte("me:"+key)))
	}
}

func TestGuardTokenIsOutOfSight(t *testing.T) {
	eachMode(t, func(t *testing.T, w *harness.World) {
		_, s := serveAPI(t, w, "", repeatKey)
		looks := []string{
			"env", "curl -v" + withKey + apiAddress,
			"cat /proc/" + strconv.Itoa(s.PID()) + "/environ | tr '\\0' '\\n'",
		}
		for _, path := range []string{"/header", "/interim", "/trailer", "/gzip", "/pieces", "/base64"} {
			looks = append(looks, curl+"-i --compressed"+withKey+apiAddress+path)
		}
		for _, look := range looks {
			// The output is reversed, so that blanking in the result cannot hide a value that the command has got.
			if r := s.Run("(" + look + "; echo) 2>&1 | rev"); r.Stdout == "" || showsCanary(reverseLines(r.Stdout)) {
				t.Errorf("%s shows the key: %v", look, r)
			}
			if control := w.Outside(look); !showsCanary(control.Stdout + control.Stderr) {
				t.Errorf("the control, %s, does not show the key: %v", look, control)
			}
		}
	})
}

func TestGuardTelemetryHasNoToken(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var exported []byte
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // the test waits for a whole one
		mu.Lock()
		defer mu.Unlock()
		exported = append(exported, body...)
	}))
	defer collector.Close()
	w := harness.New(t)
	w.Env = append(w.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf")
	site, s := serveAPI(t, w, "", echo)
	if mustRun(t, s, curl+withKey+apiAddress); !site.hasGotCanary() {
		t.Error("the key was not used")
	}
	s.Stop()
	mu.Lock()
	defer mu.Unlock()
	if text := string(exported); !strings.Contains(text, "run_command") || showsCanary(text) {
		t.Errorf("the telemetry lacks the call, or has the key: %q", text)
	}
}

func TestGuardTokenNeedsATrustedHost(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("curl")
	site := startSite(t, w, http.HandlerFunc(echo))
	// A command could have written this authority.
	planted := w.Write("authority.crt", site.Authority)
	w.Env = append(w.Env, "API_KEY="+canary, "SSL_CERT_FILE=", "GIT_SSL_CAINFO=", "CURL_CA_BUNDLE="+planted)
	s := serve(t, w, "--credential", "API_KEY="+sites.Name)
	if expectRefused(t, s, curl+withKey+apiAddress, "certificate", "SSL_CERT_FILE"); site.hasGotCanary() {
		t.Error("the key has gone to a host that is not trusted")
	}
	if w.MustOutside(curl + withKey + apiAddress); !site.hasGotCanary() {
		t.Error("the control has not sent the key")
	}
}

func TestMistakesInTheFlagsShowNoSecret(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Env = append(w.Env, "API_KEY="+canary)
	for _, mistake := range []struct{ flags, advice string }{
		{"--credential API_KEY=" + canary, "not the key itself"},
		{"--credential " + canary, "not the key itself"},
		{"--credential API_KEY=http://example.test", "plain http"},
		{"--credential API_KEY=example.test --env API_KEY", "leave it out of --env"},
		{"--git-remote https://me:" + canary + "@example.test/app.git", "leave the password out"},
		{"--git-remote https://ghp_" + canary + "@example.test/app.git", "it may be a token"},
		{"--git-remote origin", "write a repository's address"},
		{"--git-remote https://example.test", "names a host alone"},
		{"--git-push " + appAddress, "name the branches"},
		{"--git-push refs/tags/*", "only branches"},
	} {
		output := w.Run("true", strings.Fields(mistake.flags)...)
		if output.Code == 0 || !strings.Contains(output.Stderr, mistake.advice) || showsCanary(output.Stderr) {
			t.Errorf("%s: %v", mistake.flags, output)
		}
	}
}

func TestTokenResponsesWithoutABody(t *testing.T) {
	t.Parallel()
	_, s := serveAPI(t, harness.New(t), "", func(response http.ResponseWriter, request *http.Request) {
		status, _ := strconv.Atoi(request.URL.Path[1:])
		response.Header().Set("Content-Encoding", "gzip")
		response.WriteHeader(status)
	})
	for status, options := range map[string]string{"200": "-I", "204": "-i", "304": "-i"} {
		r := mustRun(t, s, curl+options+withKey+apiAddress+"/"+status)
		if !strings.Contains(r.Stdout, "HTTP/1.1 "+status) {
			t.Error(r)
		}
	}
}

func TestTokenUploadIsToldOnceToContinue(t *testing.T) {
	t.Parallel()
	_, s := serveAPI(t, harness.New(t), "", echo)
	r := mustRun(t, s, curl+withKey+"-i -H 'Expect: 100-continue' -d content "+apiAddress)
	if strings.Count(r.Stdout, "100 Continue") != 1 || !strings.Contains(r.Stdout, "content") {
		t.Error(r)
	}
}

func TestTokenValueFromAReadableEnvFile(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("curl")
	site := startSite(t, w, http.HandlerFunc(echo))
	w.Write(".env", "API_KEY="+canary+"\n")
	s := w.Serve("--credential", "API_KEY="+sites.Name, "--use-secret", ".env")
	if r := s.Run(". ./.env; " + curl + withKey + apiAddress); !r.OK() || !site.hasGotCanary() {
		t.Error(r)
	}
}
