package hostenv

// The tests that need a scratch folder are in package hostenv_test, so that they can import the module's
// root, and with it the real tables. These are the internals that they use.

const LoginCacheName = loginCacheName

var (
	MergePaths       = mergePaths
	ParseEnvironment = parseEnvironment
	PrivateFiles     = privateFiles
)
