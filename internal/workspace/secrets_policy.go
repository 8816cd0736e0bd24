package workspace

import (
	"slices"

	"github.com/termjail/termjail/internal/base/blank"
	"github.com/termjail/termjail/jail"
)

// followPolicy deals with the known files of an earlier policy that are not among those found now. A
// running job may still read such a file, so it stays known. But if the file tools may now read it, the
// user has revealed it, and its values are no longer blanked. The caller holds op.secrets.mu.
func (op operation) followPolicy(found []secretFile) {
	s := op.secrets
	if s.policy == op.policy {
		return
	}
	s.policy = op.policy
	s.earlier = nil
	var revealed []blank.Value
	for _, f := range s.known {
		access := op.Ruling.Access(f.path, notDir)
		switch {
		case slices.ContainsFunc(found, func(other secretFile) bool { return other.path == f.path }):
		case access == jail.AccessRead, access == jail.AccessWrite, access == jail.AccessProtected:
			revealed = append(revealed, op.valuesAt(f.location)...)
			delete(s.seen, f.path)
		default:
			s.earlier = append(s.earlier, f)
		}
	}
	if len(revealed) == 0 {
		return
	}
	isStillSecret := map[string]bool{}
	for _, f := range slices.Concat(found, s.earlier) {
		for _, v := range op.valuesAt(f.location) {
			isStillSecret[v.Text] = true
		}
	}
	op.Blank.Remove(slices.DeleteFunc(revealed, func(v blank.Value) bool { return isStillSecret[v.Text] }))
}
