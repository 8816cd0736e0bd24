package gitroute

// This file carries the calls of Git LFS to a repository's server. The answers name where each file is, often with
// a login of the user's beside it. Git LFS gets a link to termjail in their place (lfs_links.go).
// See docs/api/batch.md and server-discovery.md of Git LFS.

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/termjail/termjail/internal/network/credential/forward"
	"github.com/termjail/termjail/internal/network/credential/remote"
	"github.com/termjail/termjail/internal/network/credential/stub"
)

const (
	// lfsPath follows a repository's path, and the endpoints follow that.
	lfsPath       = "/info/lfs"
	batchEndpoint = "/objects/batch"
	// locksEndpoint lists the files that others have locked. It changes nothing.
	locksEndpoint = "/locks/verify"

	// SSHLFSPath is where the server takes the calls for a repository that is reached through ssh.
	SSHLFSPath = "/lfs/"

	download = "download"
	upload   = "upload"

	lfsMediaType    = "application/vnd.git-lfs+json"
	maxLFSCallBytes = 4 << 20
)

var errNoTransfer = forward.Fail("From the jail, Git LFS can only download and upload files.")

// An lfsRequest has the members of both endpoints. It is written anew, so the server reads what was judged.
type lfsRequest struct {
	Operation string      `json:"operation,omitempty"`
	Objects   []lfsObject `json:"objects,omitempty"`
	Ref       struct {
		Name string `json:"name"`
	} `json:"ref,omitzero"`
	HashAlgorithm string `json:"hash_algo,omitempty"`
	Cursor        string `json:"cursor,omitempty"`
	Limit         int    `json:"limit,omitempty"`
}

type lfsObject struct {
	ID   string `json:"oid"`
	Size int64  `json:"size"`
}

type batchResponse struct {
	Objects []struct {
		lfsObject
		// Authenticated says that the actions need no login but what their headers have.
		Authenticated bool                 `json:"authenticated"`
		Actions       map[string]lfsAction `json:"actions,omitempty"`
		Error         struct {
			Code    int    `json:"code"`
			Message string `json:"message"`
		} `json:"error,omitzero"`
	} `json:"objects"`
	HashAlgorithm string `json:"hash_algo,omitempty"`
}

// An lfsAction is a URL with the headers that it needs. The answer of git-lfs-authenticate has this form too.
type lfsAction struct {
	URL       string            `json:"href"`
	Header    map[string]string `json:"header,omitempty"`
	ExpiresIn int64             `json:"expires_in,omitempty"`
	ExpiresAt string            `json:"expires_at,omitempty"`
}

// nameOwnLFSServer answers git-lfs-authenticate with an address of termjail's.
func (r *Route) nameOwnLFSServer(w io.Writer, wanted remote.Remote) error {
	return json.NewEncoder(w).Encode(lfsAction{
		URL:    "http://" + r.Address().String() + SSHLFSPath + linkEncoding.EncodeToString([]byte(wanted.String())),
		Header: map[string]string{stub.KeyHeader: r.Key},
	})
}

// ServeSSHLFS serves a call to the address that [Route.nameOwnLFSServer] has given.
func (r *Route) ServeSSHLFS(w http.ResponseWriter, request *http.Request) {
	encoded, endpoint, _ := strings.Cut(strings.TrimPrefix(request.URL.Path, SSHLFSPath), "/")
	address, _ := linkEncoding.DecodeString(encoded)
	wanted, err := remote.Parse(string(address))
	endpoint = "/" + endpoint
	isKnown := endpoint == batchEndpoint || endpoint == locksEndpoint
	if err != nil || !isKnown || request.Method != http.MethodPost {
		r.refuseLFS(w, errNoTransfer)
		return
	}
	r.serveLFS(w, request, wanted, endpoint)
}

func (r *Route) serveLFS(w http.ResponseWriter, request *http.Request, wanted remote.Remote, endpoint string) {
	var body lfsRequest
	if err := json.NewDecoder(io.LimitReader(request.Body, maxLFSCallBytes)).Decode(&body); err != nil {
		r.refuseLFS(w, forward.Fail("The call of Git LFS is malformed, or over 4 MiB."))
		return
	}
	status, answer, err := r.callLFS(request.Context(), wanted, endpoint, body)
	if err != nil {
		r.refuseLFS(w, err)
		return
	}
	w.Header().Set("Content-Type", lfsMediaType)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, r.Outside.Blank(string(answer)))
}

func (r *Route) refuseLFS(w http.ResponseWriter, err error) {
	w.Header().Set("Content-Type", lfsMediaType)
	w.WriteHeader(http.StatusForbidden)
	_ = json.NewEncoder(w).Encode(struct {
		Message string `json:"message"`
	}{r.Outside.Report(err)})
}

// refuseLocks refuses to list, take or release the locks of a granted repository, which no grant would allow.
func (r *Route) refuseLocks(w http.ResponseWriter, u *url.URL) (isRefused bool) {
	path, _, isForLocks := strings.Cut(u.Path, lfsPath+"/locks")
	wanted, err := remote.OverHTTP(u, path)
	if _, isGranted := r.Grants().Find(wanted); !isForLocks || err != nil || !isGranted {
		return false
	}
	r.refuseLFS(w, errNoTransfer)
	return true
}

// permitLFS returns the repository as it is granted. An upload needs the grant of the push that it is for.
func (r *Route) permitLFS(wanted remote.Remote, endpoint string, body lfsRequest) (remote.Remote, error) {
	branch, isBranch := strings.CutPrefix(body.Ref.Name, remote.BranchPrefix)
	isDownload := endpoint == batchEndpoint && body.Operation == download
	service := pushService
	if isDownload {
		service = fetchService
	}
	granted, err := r.permit(wanted, service)
	switch {
	case err != nil, isDownload, endpoint == locksEndpoint:
		return granted, err
	case body.Operation != upload:
		return granted, errNoTransfer
	case isBranch && remote.IsBranchName(branch):
		return granted, r.permitBranch(granted, branch)
	case r.Grants().AllowsAnyPush(granted):
		return granted, nil // a file that no branch names changes nothing
	}
	need := remote.Need{Remote: granted, IsPush: true}
	return granted, &forward.UseError{Text: "The user has not let git push to " + granted.String() + ".", Need: need}
}

func (r *Route) callLFS(
	ctx context.Context, wanted remote.Remote, endpoint string, body lfsRequest,
) (status int, answer []byte, _ error) {
	to, verdict := r.permitLFS(wanted, endpoint, body)
	use := forward.Use{
		Credential: gitCredential, To: to.String(), Method: http.MethodPost,
		Path: lfsPath + endpoint, Service: body.Operation,
	}
	if err := r.Outside.Record(use, verdict); err != nil {
		return 0, nil, err
	}
	server, err := r.findLFSServer(ctx, to, body.Operation)
	if err != nil {
		return 0, nil, err
	}
	content, _ := json.Marshal(body) // it holds only text and numbers
	call := link{Repository: to.String(), Method: http.MethodPost, URL: server.URL + endpoint, Header: server.Header}
	call.NeedsLogin = !to.IsSSH()
	out, client, l, err := r.requestOf(ctx, call, bytes.NewReader(content))
	if err != nil {
		return 0, nil, err
	}
	out.Header.Set("Accept", lfsMediaType)
	out.Header.Set("Content-Type", lfsMediaType)
	response, err := client.Do(out)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if err := r.checkAccepted(response, to, l); err != nil {
		return 0, nil, err
	}
	answer, err = io.ReadAll(io.LimitReader(response.Body, maxLFSCallBytes))
	if err == nil && endpoint == batchEndpoint && response.StatusCode/100 == 2 {
		answer, err = r.replaceActions(answer, to, body.Operation)
	}
	return response.StatusCode, answer, err
}

// findLFSServer returns the address of a repository's LFS server. For ssh, it has the headers of a login too.
func (r *Route) findLFSServer(ctx context.Context, to remote.Remote, operation string) (server lfsAction, _ error) {
	if !to.IsSSH() {
		u := to.Origin()
		u.Path = strings.TrimSuffix(to.Path, ".git") + ".git" + lfsPath
		return lfsAction{URL: u.String()}, nil
	}
	if operation != download {
		operation = upload
	}
	var answer, messages bytes.Buffer
	command := lfsLoginService + " '" + to.Path + "' " + operation
	status, err := r.runSSH(ctx, sshRun{to: to, command: command, stdout: &answer, stderr: &messages})
	if err != nil {
		return server, err
	}
	if status != 0 || json.Unmarshal(answer.Bytes(), &server) != nil {
		return server, forward.Fail(fmt.Sprintf("%s has named no server for Git LFS: %.300q.", to, messages.String()))
	}
	for name, value := range server.Header {
		if strings.EqualFold(name, "Authorization") {
			r.Outside.Hide(gitCredential, value[strings.IndexByte(value, ' ')+1:])
		}
	}
	server.URL = strings.TrimSuffix(server.URL, "/")
	return server, nil
}

// replaceActions returns the answer to a batch call with a link in the place of each action.
func (r *Route) replaceActions(answer []byte, to remote.Remote, operation string) ([]byte, error) {
	var batch batchResponse
	if err := json.Unmarshal(answer, &batch); err != nil {
		return nil, forward.Fail("The answer of " + to.String() + " to Git LFS is malformed, or over 4 MiB.")
	}
	methods := map[string]string{download: http.MethodGet}
	if operation == upload {
		methods = map[string]string{upload: http.MethodPut, "verify": http.MethodPost}
	}
	for i := range batch.Objects {
		object := &batch.Objects[i]
		replaced := map[string]lfsAction{}
		for name, action := range object.Actions {
			if methods[name] == "" {
				continue
			}
			l := link{
				Repository: to.String(), Object: object.ID,
				Method: methods[name], URL: action.URL, Header: action.Header,
			}
			l.NeedsLogin = !object.Authenticated && isAtOrigin(action.URL, to)
			action.URL, action.Header = r.addressOf(l), nil
			replaced[name] = action
		}
		object.Actions, object.Authenticated = replaced, true
	}
	return json.Marshal(batch)
}

// isAtOrigin reports whether a URL has the scheme, the host and the port of a repository.
func isAtOrigin(address string, to remote.Remote) bool {
	u, err := url.Parse(address)
	if err != nil || to.IsSSH() {
		return false
	}
	same, err := remote.OverHTTP(u, to.Path)
	return err == nil && same.Is(to)
}
