package forward

import (
	"cmp"
	"slices"
	"strconv"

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
	fields := []audit.Field{
		{Name: "credential", Value: use.Credential},
		{Name: "to", Value: use.To},
		{Name: "method", Value: use.Method},
		{Name: "path", Value: use.Path},
		{Name: "service", Value: use.Service},
		{Name: "object", Value: use.Object},
	}
	// Each ref has a field of its own, since the log cuts a long one.
	for i, ref := range use.Refs {
		fields = append(fields, audit.Field{Name: "ref_" + strconv.Itoa(i+1), Value: ref})
	}
	fields = append(fields, audit.Field{Name: "outcome", Value: outcome})
	fields = slices.DeleteFunc(fields, func(field audit.Field) bool { return field.Value == "" })
	for i := range fields {
		fields[i].Value = o.Blank(fields[i].Value)
	}
	return cmp.Or(verdict, o.Log.Credential(fields...))
}
