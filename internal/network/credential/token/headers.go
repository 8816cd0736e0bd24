package token

// This file says where a request carries a credential.

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
)

// keyHeaders carry a credential, as do those whose name ends in one of keyHeaderEndings. Servers do not
// repeat them, as they may any other header.
var (
	keyHeaders = []string{
		"authorization", "private-token", "job-token", "deploy-token", "circle-token", "x-auth-token", "x-auth-key",
		"x-api-token", "x-vault-token", "x-consul-token", "x-figma-token", "x-postmark-server-token",
		"x-subscription-token", "x-rapidapi-key", "x-functions-key", "dd-application-key",
	}
	keyHeaderEndings = []string{"api-key", "apikey", "access-token", "subscription-key"}
)

// keyParameters are the names under which services take a credential in a URL.
var keyParameters = []string{"access_token", "api_key", "apikey", "api-key", "private_token", "subscription-key"}

// maxSchemeBytes is more than a word such as Bearer has, and less than a key.
const maxSchemeBytes = 16

func isKeyHeader(name string) bool {
	// Some servers take an underscore for a dash.
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	isEnding := func(ending string) bool { return strings.HasSuffix(name, ending) }
	return slices.Contains(keyHeaders, name) || slices.ContainsFunc(keyHeaderEndings, isEnding)
}

// keyParameterIn returns the name of a parameter that carries a credential, or "".
func keyParameterIn(u *url.URL) string {
	for _, parameter := range strings.FieldsFunc(u.RawQuery, func(r rune) bool { return r == '&' || r == ';' }) {
		escaped, _, _ := strings.Cut(parameter, "=")
		if name, _ := url.QueryUnescape(escaped); slices.Contains(keyParameters, strings.ToLower(name)) {
			return name
		}
	}
	return ""
}

// A keyField is the value of a key header, taken apart.
type keyField struct {
	// before is the scheme with what follows it, as in "Bearer " or "Token token=". It may be empty.
	before string
	// keys has one key, or for Basic the name and the password.
	keys    []string
	isBasic bool
}

func parseKeyField(value string) keyField {
	scheme, key, hasScheme := strings.Cut(value, " ")
	isNoLetter := func(r rune) bool { return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz-", r) }
	if !hasScheme || len(scheme) > maxSchemeBytes || strings.ContainsFunc(strings.ToLower(scheme), isNoLetter) {
		return keyField{keys: []string{value}}
	}
	if login, err := base64.StdEncoding.DecodeString(key); err == nil && strings.EqualFold(scheme, "basic") {
		return keyField{before: scheme + " ", keys: strings.SplitN(string(login), ":", 2), isBasic: true}
	}
	key = strings.TrimPrefix(key, "token=")
	return keyField{before: strings.TrimSuffix(value, key), keys: []string{key}}
}

func (f keyField) String() string {
	if f.isBasic {
		return f.before + base64.StdEncoding.EncodeToString([]byte(strings.Join(f.keys, ":")))
	}
	return f.before + f.keys[0]
}
