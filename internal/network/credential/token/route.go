package token

import (
	"crypto/subtle"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/network/credential/forward"
	"github.com/termjail/termjail/internal/network/proxy"
)

// A Route serves the requests to the hosts of the user's tokens.
type Route struct {
	outside   *forward.Outside
	client    *forward.Client
	tokens    []Token
	workspace string
}

// NewRoute returns a route for tokens, whose values may stand in the .env of workspace. client must be able
// to reach their hosts.
func NewRoute(outside *forward.Outside, client *forward.Client, tokens []Token, workspace string) *Route {
	return &Route{outside: outside, client: client, tokens: tokens, workspace: workspace}
}

// Serves reports whether a target is the host of a token.
func (r *Route) Serves(t proxy.Target) bool { return len(r.tokensFor(t)) > 0 }

func (r *Route) tokensFor(t proxy.Target) []Token {
	return slices.DeleteFunc(slices.Clone(r.tokens), func(token Token) bool { return !token.Target.Is(t) })
}

// Serve sends on a request for a target. The request's URL must be whole, and name that target.
func (r *Route) Serve(w http.ResponseWriter, request *http.Request, t proxy.Target) {
	e := exchange{Route: r, request: request, candidates: r.tokensFor(t)}
	verdict := e.check()
	if verdict == nil {
		verdict = e.swapPlaceholders()
	}
	if verdict != nil || len(e.used) > 0 {
		names := strings.Join(e.used, ",")
		use := forward.Use{Credential: names, To: t.String(), Method: request.Method, Path: request.URL.EscapedPath()}
		verdict = r.outside.Record(use, verdict)
	}
	if verdict != nil {
		r.outside.Refuse(w, verdict)
		return
	}
	// A cookie can be another account's login, and the one that a server sets can be the user's.
	request.Header.Del("Cookie")
	r.client.Send(w, request, forward.Reply{Check: e.checkResponse})
}

// An exchange is one request to the host of some tokens.
type exchange struct {
	*Route
	request    *http.Request
	candidates []Token
	// used names the tokens whose placeholders the request has.
	used []string
}

func (e *exchange) check() error {
	host := e.request.URL.Host
	switch {
	case slices.Contains([]string{http.MethodTrace, "TRACK", http.MethodConnect}, strings.ToUpper(e.request.Method)):
		return forward.Fail(e.request.Method + " is not passed on to " + host + ", which has a credential.")
	case strings.EqualFold(e.request.Header.Get("Upgrade"), "websocket"):
		return forward.Fail("A WebSocket to " + host + " is not passed on, since that host has a credential. " +
			"Use plain requests; their responses may stream.")
	case keyParameterIn(e.request.URL) != "":
		return forward.Fail("The request to "+host+" was not sent, because its URL has a key in "+
			keyParameterIn(e.request.URL)+".", e.howToSend())
	}
	for _, token := range e.candidates {
		if strings.Contains(e.request.URL.RequestURI(), token.Placeholder()) {
			return forward.Fail("The request to "+host+" was not sent, because "+token.Name+" is in its URL, "+
				"where termjail never puts a value.", e.howToSend())
		}
	}
	return nil
}

func (e *exchange) howToSend() string {
	return "Send the variable " + e.candidates[0].Name + " as it is, in the Authorization header or in a key header " +
		"such as X-Api-Key. termjail puts the user's value in its place."
}

// swapPlaceholders refuses a request in which a key header has no placeholder. With a key of their own, someone
// else could have the user's files stored in their account.
func (e *exchange) swapPlaceholders() error {
	for _, name := range slices.Sorted(maps.Keys(e.request.Header)) {
		if !mayCarryKey(name) {
			continue
		}
		if !isKeyHeader(name) {
			return forward.Fail("The request to "+e.request.URL.Host+" was not sent, because its header "+name+
				" may carry a credential, and termjail does not know it.", e.howToSend())
		}
		for i, value := range e.request.Header[name] {
			swapped, err := e.swapIn(parseKeyField(value), name)
			if err != nil {
				return err
			}
			e.request.Header[name][i] = swapped
		}
	}
	return nil
}

func (e *exchange) swapIn(field keyField, header string) (string, error) {
	hasPlaceholder := false
	for i, key := range field.keys {
		tokens := slices.DeleteFunc(slices.Clone(e.candidates), func(t Token) bool { return !e.standsFor(key, t) })
		if len(tokens) == 0 {
			continue
		}
		value, err := e.valueOf(tokens)
		if err != nil {
			return "", err
		}
		field.keys[i], hasPlaceholder = value, true
	}
	if !hasPlaceholder && strings.Join(field.keys, "") != "" {
		return "", forward.Fail("The request to "+e.request.URL.Host+" was not sent, because its "+header+
			" header has a credential that is not the user's.", e.howToSend())
	}
	return field.String(), nil
}

// standsFor reports whether a key is a token's placeholder or its value. A program has the value where commands
// can read .env.
func (e *exchange) standsFor(key string, t Token) bool {
	isKey := func(text string) bool { return subtle.ConstantTimeCompare([]byte(text), []byte(key)) == 1 }
	if isKey(t.Placeholder()) {
		return true
	}
	value, err := t.value(e.workspace)
	return err == nil && isKey(value)
}

// valueOf is given the tokens of one name, which differ in their paths.
func (e *exchange) valueOf(tokens []Token) (string, error) {
	token := tokens[0]
	if !slices.Contains(e.used, token.Name) {
		e.used = append(e.used, token.Name)
	}
	if !e.isBeneathAny(tokens) {
		return "", forward.Fail("The user lets "+token.Name+" be sent only to "+token.Place()+" and the paths "+
			"beneath it, so the request was not sent.", "Such a path must have no //, no .. and no escaped dot.")
	}
	value, err := token.value(e.workspace)
	if err == nil {
		e.outside.Hide(token.Name, value)
		e.outside.Hide(token.Name, url.QueryEscape(value))
	}
	return value, err
}

func (e *exchange) checkResponse(response *http.Response) error {
	response.Header.Del("Set-Cookie")
	if response.StatusCode != http.StatusUnauthorized {
		return nil
	}
	host := e.request.URL.Host
	// Git has grants of its own, which are limited to branches, and a note that names them.
	isFromGit := strings.HasPrefix(e.request.UserAgent(), "git")
	switch {
	case len(e.used) > 0:
		e.outside.Report(forward.Fail(host+" has not accepted the user's value of "+strings.Join(e.used, " and ")+".",
			"It may be wrong or have expired. Ask the user to renew it; a new value in .env takes effect at once."))
	case e.isBeneathAny(e.candidates) && !isFromGit:
		e.outside.Report(forward.Fail(host+" wants a credential, and the request had none.", e.howToSend()))
	}
	return nil
}

func (e *exchange) isBeneathAny(tokens []Token) bool {
	return slices.ContainsFunc(tokens, func(t Token) bool { return isWithin(e.request.URL, t.Path) })
}
