package credentials

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
	"github.com/termjail/termjail/internal/dev/e2e/sites"
)

const (
	apiAddress = "https://" + sites.Name
	// blankedKey is how a response shows the key that a server has repeated.
	blankedKey = "Bearer [hidden: API_KEY]"
)

func init() { harness.Register("call-api", callAPI) }

// callAPI is a client in Go. It prints the response to a request with the key in API_KEY.
func callAPI(args []string) error {
	client := http.DefaultClient
	if runtime.GOOS != "linux" {
		// There Go trusts only the system's authorities, unless a program names others.
		authorities, err := os.ReadFile(os.Getenv("NODE_EXTRA_CA_CERTS"))
		if err != nil {
			return err
		}
		config := &tls.Config{RootCAs: x509.NewCertPool()}
		config.RootCAs.AppendCertsFromPEM(authorities)
		client = &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config}}
	}
	request, err := http.NewRequest(http.MethodGet, args[0], nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+os.Getenv("API_KEY"))
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	_, err = io.Copy(os.Stdout, response.Body)
	return err
}

// echo answers with the request that it has got.
func echo(w http.ResponseWriter, request *http.Request) {
	dump, _ := httputil.DumpRequest(request, true) // the test misses what is not there
	fmt.Fprintf(w, "%s\n", dump)
}

func TestTokenInGo(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		site := startSite(t, w, http.HandlerFunc(echo))
		w.Env = append(w.Env, "API_KEY="+canary)
		flags := []string{"--credential", "API_KEY=" + sites.Name}
		if runtime.GOOS == "windows" {
			flags = append(flags, "--accept-open", "network")
		}
		r := serve(t, w, flags...).Run(harness.Child("call-api", apiAddress+"/v1/models?page=2"))
		if !r.OK() || !strings.Contains(r.Stdout, blankedKey) || !site.hasGotCanary() {
			t.Error(r)
		}
		expectLogged(t, w, `credential="API_KEY" to="`+sites.Name+`:443" method="GET" path="/v1/models" outcome="ok"`)
	})
}
