package hostenv

// addPNPM does nothing on Windows, where pnpm in the jail has a store of its own.
func (b *builder) addPNPM(npmSettings, environment) error { return nil }

// pnpmStore names no store, since commands could make no use of it.
func (b *builder) pnpmStore(npmSettings) string { return "" }
