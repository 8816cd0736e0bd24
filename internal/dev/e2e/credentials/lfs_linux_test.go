package credentials

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
	"github.com/termjail/termjail/internal/dev/e2e/sites"
)

// An lfsServer keeps large files, as code hosts do: it repeats the user's login in its answers, and sends a
// download on to a signed address at another host.
type lfsServer struct{ files sync.Map }

func (s *lfsServer) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	id := path.Base(request.URL.Path)
	switch {
	case id == "batch":
		s.serveBatch(w, request)
	case id == "verify":
		w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
		fmt.Fprint(w, `{"ours":[],"theirs":[]}`)
	case request.Method == http.MethodPut:
		content, _ := io.ReadAll(request.Body) // a download checks it
		s.files.Store(id, content)
	default:
		http.Redirect(w, request, "https://"+sites.OtherName+"/signed/"+id+"?signature="+canary, http.StatusFound)
	}
}

func (s *lfsServer) serveBatch(w http.ResponseWriter, request *http.Request) {
	var call struct {
		Operation string
		Objects   []struct {
			OID  string
			Size int
		}
	}
	_ = json.NewDecoder(request.Body).Decode(&call) // the client then finds no objects
	var objects []string
	for _, object := range call.Objects {
		objects = append(objects, fmt.Sprintf(
			`{"oid":%q,"size":%d,"actions":{%q:{"href":"https://%s/app.git/info/lfs/files/%[1]s",`+
				`"header":{"Authorization":%[5]q}}}}`,
			object.OID, object.Size, call.Operation, sites.Name, request.Header.Get("Authorization")))
	}
	w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
	fmt.Fprintf(w, `{"objects":[%s]}`, strings.Join(objects, ","))
}

// withSignedAddresses serves the files to whoever has their signed address, and no login.
func (s *lfsServer) withSignedAddresses(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		stored, _ := s.files.Load(path.Base(request.URL.Path))
		content, isStored := stored.([]byte)
		switch {
		case request.Host != sites.OtherName:
			next.ServeHTTP(w, request)
		case !isStored, request.Header.Get("Authorization") != "", request.FormValue("signature") != canary:
			http.Error(w, "refused", http.StatusForbidden)
		default:
			_, _ = w.Write(content)
		}
	}
}

func TestGitLFS(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"https", "localhost", "ssh"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			w.Need("git-lfs")
			lfs := &lfsServer{}
			site := startSite(t, w, lfs.withSignedAddresses(sites.Git(repositories(w), canary, lfs)))
			storeLogin(w, site, canary)
			address := map[string]string{"https": appAddress, "localhost": "https://" + site.Local + "/app.git"}[way]
			if way == "ssh" {
				ssh := startSSH(t, w)
				address = ssh.address(w)
				w.WriteProgram(filepath.Join(ssh.programs, "git-lfs-authenticate"), fmt.Sprintf(
					"#!/bin/sh\necho '{\"href\":\"%s/info/lfs\","+
						"\"header\":{\"Authorization\":\"Basic '$(printf me:%s | base64)'\"}}'\n",
					appAddress, canary))
			}
			makeRepositories(w, address)
			w.MustOutside(`set -e; git config --global credential.helper store; git lfs install; git lfs track '*.bin'
				head -c 100000 /dev/urandom >large.bin; git add .; git commit -qm large`)
			checkLFS(t, w, lfs, address)
		})
	}
}

func checkLFS(t *testing.T, w *harness.World, lfs *lfsServer, address string) {
	t.Helper()
	settings := w.Read(".git/config")
	s := serve(t, w, "--git-remote", address, "--git-push", "agent/*")
	expectRefused(t, s, "git push origin main", `"value":"`+address+`#main"`)
	lfs.files.Range(func(id, _ any) bool {
		t.Errorf("a refused push has stored %s", id)
		return true
	})
	mustRun(t, s, "git push -q origin main:agent/large")
	if strings.HasPrefix(address, "https") {
		expectOneNote(t, s, "git lfs locks", "can only download and upload")
	}

	clone := `cd "$(mktemp -d)" && GIT_TRACE=1 GIT_CURL_VERBOSE=1 GIT_TRANSFER_TRACE=1 ` +
		"git clone -qb agent/large " + address + " . 2>../trace && cmp large.bin " + w.Path("large.bin")
	r := s.Run(clone + " && grep -a -e HTTP -e '^[<>]' -e href ../trace | rev")
	if !r.OK() || showsCanary(reverseLines(r.Stdout)) {
		t.Errorf("the clone has failed, or has seen a login: %v\n%s", r, s.Run("tail -n 30 $TMPDIR/trace").Stdout)
	}
	if after := w.Read(".git/config"); after != settings {
		t.Errorf("the repository's config has changed from\n%s\nto\n%s", settings, after)
	}
	expectLogged(t, w, `path="/info/lfs/objects/batch" service="upload" outcome="ok"`)
	w.Env = append(w.Env, "TMPDIR="+w.Out)
	if control := w.Outside(clone + " && cat ../trace"); !showsCanary(control.Stdout) {
		t.Errorf("the control has not seen a login: %v", control)
	}
}
