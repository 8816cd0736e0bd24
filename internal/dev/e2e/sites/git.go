package sites

import (
	"bytes"
	"io"
	"net/http"
	"net/http/cgi"
	"os/exec"
	"strings"
)

// Git serves the repositories in root with git http-backend, to whoever has the password. lfs, if not nil, gets
// the calls of Git LFS.
func Git(root, password string, lfs http.Handler) http.Handler {
	git, _ := exec.LookPath("git") // without it, each request fails
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		name, given, _ := request.BasicAuth()
		switch {
		case given != password:
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			http.Error(w, "a login is needed", http.StatusUnauthorized)
		case lfs != nil && strings.Contains(request.URL.Path, "/info/lfs/"):
			lfs.ServeHTTP(w, request)
		default:
			// Package cgi takes only a body whose length is known.
			body, _ := io.ReadAll(request.Body) // git fails on what is cut short
			request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
			request.TransferEncoding = nil
			backend := cgi.Handler{Path: git, Args: []string{"http-backend"}, Dir: root, Env: []string{
				"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + name,
				// The repositories may be another user's.
				"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=safe.directory", "GIT_CONFIG_VALUE_0=*",
			}}
			backend.ServeHTTP(w, request)
		}
	})
}
