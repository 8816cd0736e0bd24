package token

// This file says where a request carries a credential.

import (
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// keyHeaders are those in which a placeholder is swapped. Servers take each for a credential, and do not repeat it.
var keyHeaders = []string{
	"authorization", "api-key", "apikey", "x-api-key", "x-apikey", "access-token", "x-access-token", "x-api-token",
	"x-auth-key", "x-auth-token",

	// These belong to one service each.
	"circle-token", "dd-api-key", "dd-application-key", "deploy-token", "fastly-key", "job-token",
	"ocp-apim-subscription-key", "private-token", "x-algolia-api-key", "x-cg-pro-api-key", "x-cmc-pro-api-key",
	"x-consul-token", "x-figma-token", "x-functions-key", "x-goog-api-key", "x-honeycomb-team", "x-jfrog-art-api",
	"x-n8n-api-key", "x-nuget-apikey", "x-octopus-apikey", "x-portkey-api-key", "x-postmark-server-token",
	"x-rapidapi-key", "x-redmine-api-key", "x-shopify-access-token", "x-shopify-storefront-access-token",
	"x-subscription-token", "x-typesense-api-key", "x-vault-token", "xi-api-key",
}

// keyHeaderEndings end the names of further headers that may carry a credential. No value is put in those, since a
// server may as well store one, as it does x-amz-meta-api-key.
var keyHeaderEndings = []string{"api-key", "apikey", "access-token", "subscription-key"}

// keyParameters are the names under which services take a credential in a URL.
var keyParameters = []string{"access_token", "api_key", "apikey", "api-key", "private_token", "subscription-key"}

// maxSchemeBytes is more than a word such as Bearer has, and less than a key.
const maxSchemeBytes = 16

// plainName returns a header's name as the lists have it. Some servers take an underscore for a dash.
func plainName(header string) string { return strings.ReplaceAll(strings.ToLower(header), "_", "-") }

func isKeyHeader(name string) bool { return slices.Contains(keyHeaders, plainName(name)) }

func mayCarryKey(name string) bool {
	isEnding := func(ending string) bool { return strings.HasSuffix(plainName(name), ending) }
	return isKeyHeader(name) || slices.ContainsFunc(keyHeaderEndings, isEnding)
}

// hasKey reports whether a request may have a credential of its own.
func hasKey(request *http.Request) bool {
	names := slices.Collect(maps.Keys(request.Header))
	return slices.ContainsFunc(names, mayCarryKey) || keyParameterIn(request.URL) != ""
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
