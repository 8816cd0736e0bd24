package forward

import (
	"cmp"
	"strings"

	"github.com/termjail/termjail/internal/record/audit"
)

// A Use is what the audit log says of one use of a credential. Empty fields are left out.
type Use struct {
	// Credential is "git", "signing", "registry", or the name that --credential has.
	Credential string
	// To is the host or the repository.
	To string
	// Method and Path are those of a request. The path has no query.
	Method, Path string
	// Service is what is asked of git or of Git LFS, or the type of the object that is signed.
	Service string
	// Refs has a line "OLD NEW REF" for each ref of a push.
	Refs []string
	// Object is the SHA-256 of what is signed, or the id of a file in Git LFS.
	Object string
}

// Record writes a use to the audit log. verdict is nil if the use is allowed. It returns the verdict, or
// else the failure to write. The credential must be used only if it returns nil.
func (o *Outside) Record(use Use, verdict error) error {
	outcome := "ok"
	if verdict != nil {
		outcome = "blocked"
	}
	var fields []audit.Field
	for _, field := range []audit.Field{
		{Name: "credential", Value: use.Credential},
		{Name: "to", Value: use.To},
		{Name: "method", Value: use.Method},
		{Name: "path", Value: use.Path},
		{Name: "service", Value: use.Service},
		{Name: "refs", Value: strings.Join(use.Refs, "\n")},
		{Name: "object", Value: use.Object},
		{Name: "outcome", Value: outcome},
	} {
		if field.Value = o.Blank(field.Value); field.Value != "" {
			fields = append(fields, field)
		}
	}
	return cmp.Or(verdict, o.Log.Credential(fields...))
}
