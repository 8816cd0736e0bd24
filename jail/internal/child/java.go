package child

import (
	"net/netip"
	"strconv"
	"strings"
)

// javaOptions is the variable from which every Java program takes options, ahead of its command line.
const javaOptions = "JAVA_TOOL_OPTIONS"

// WithJavaOptions returns env with the home folder, the temporary folder and the jail's proxy added to
// JAVA_TOOL_OPTIONS, if env has that variable. Java reads none of the usual variables for these. The
// options that were there come last, and so win.
func WithJavaOptions(env []string) []string {
	if !HasEnv(env, javaOptions) {
		return env
	}
	var options []string
	add := func(property, value string) {
		if value != "" {
			options = append(options, "-D"+property+"="+quoteForJava(value))
		}
	}
	add("user.home", LookupEnv(env, "HOME"))
	add("java.io.tmpdir", LookupEnv(env, "TMPDIR"))
	for _, scheme := range []string{"http", "https"} {
		address := strings.TrimPrefix(LookupEnv(env, strings.ToUpper(scheme)+"_PROXY"), "http://")
		// By default Java connects to localhost without its proxy, as NO_PROXY asks.
		if proxy, err := netip.ParseAddrPort(address); err == nil && proxy.Addr().IsLoopback() {
			add(scheme+".proxyHost", proxy.Addr().String())
			add(scheme+".proxyPort", strconv.Itoa(int(proxy.Port())))
		}
	}
	options = append(options, LookupEnv(env, javaOptions))
	return MergeEnv(env, javaOptions+"="+strings.TrimSpace(strings.Join(options, " ")))
}

// quoteForJava makes value a part of one option. Java splits the variable at spaces outside of quotes,
// and has no escapes.
func quoteForJava(value string) string {
	if !strings.ContainsAny(value, " \t\n\v\f\r'\"") {
		return value
	}
	return `"` + strings.ReplaceAll(value, `"`, `"'"'"`) + `"`
}
