package guard

// The functions in this file say whether a file with a secret name is a secret. They serve commands and file
// tools alike.

import (
	"io"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/dotenv"
	"github.com/termjail/termjail/internal/base/files"
)

// An exception is a reason not to hide a file that has a secret name.
type exception int

const (
	noException exception = iota
	// isCommitted means that git would show the content anyway, so that a mask would only break git. The file
	// may still be a real key, so the file tools do not show it.
	isCommitted
	// isCommandsCopy means that the file is the assistant's, with the ownership [mayBeCopied].
	isCommandsCopy
	// isNoSecret means that the assistant has made the content, or that it holds no credential.
	isNoSecret
)

// exceptionFor judges a file whose [classifier.secretOrigin] is origin.
func (e *enforcer) exceptionFor(d *folder, name, origin string, info files.Info) exception {
	// A file that is only in the cloud is not downloaded to be judged, and so stays hidden.
	if !info.IsRegular() || info.Offline {
		return noException
	}
	if own := e.ownException(name, info); own != noException {
		return own
	}
	// Another name of the file, or a folder that is secret as a whole, says more than this name does.
	isOwnOrigin := origin == relative(name, d.root.Path)
	isByOwnName := isOwnOrigin && d.secret != classify.Matched && !e.hasOtherOrigin(name, info)
	base := path.Base(name)
	isJudged := isByOwnName && e.isJudgedByContent(d, base)
	// Projects commit their templates and their .npmrc on purpose, and the file tools must be able to edit those.
	isSetting := dotenv.IsTemplate(base) || strings.EqualFold(base, ".npmrc")
	switch {
	case isJudged && !e.holdsCredential(name), isJudged && isSetting && e.repos.isCommitted(name):
		return isNoSecret
	case e.repos.isCommitted(name):
		return isCommitted
	case e.mayBeCopyOfTemplate(d, name, info):
		return isNoSecret
	}
	return noException
}

// hasOtherOrigin reports whether a file is also secret under a name that is not judged by content.
func (e *enforcer) hasOtherOrigin(name string, info files.Info) bool {
	origins := e.ledger.secretOrigins(name, info)
	if origin, isTarget := e.secretTargets[name]; isTarget {
		origins = append(origins, origin)
	}
	return slices.ContainsFunc(origins, func(origin string) bool {
		return e.cfg.Secret.Match(origin, asFile) && !e.cfg.SecretByContent.Match(origin, asFile)
	})
}

// ownException returns the exception for a file or folder that is as the assistant has made it.
func (e *enforcer) ownException(name string, info files.Info) exception {
	if e.ownWrites.includes(name, info.ID) {
		return isCommandsCopy
	}
	if !e.own.mentions(name, info.ID) {
		return noException
	}
	digest := folderDigest
	if !info.IsDir() {
		content, err := e.files.read(name, maxCommitted)
		if err != nil {
			return noException
		}
		digest = digestOf(content)
	}
	switch e.own.lookUp(name, info.ID, digest) {
	case madeAnew:
		return isNoSecret
	case mayBeCopied:
		// A jail that hides every secret file hides such a copy too, and the ledger tells the file tools so.
		// The ledger also has the files of the user's that a command has taken away, and may have put back.
		if e.cfg.commandsMayReadSecrets() && !e.ledger.hiddenByGuard[name] {
			return isCommandsCopy
		}
	}
	return noException
}

func (e *enforcer) holdsCredential(name string) bool {
	f, err := e.files.reader(name)
	if err != nil {
		return true
	}
	defer closeQuietly(f)
	start, err := io.ReadAll(io.LimitReader(f, classify.MaxJudged))
	return err != nil || classify.HoldsCredential(path.Base(name), start)
}

// mayBeCopyOfTemplate reports whether a command may have made a .env file by copying its template, and if so
// lists the file as the assistant's. It is for jails without a gate, where nothing tells who has made a file.
func (e *enforcer) mayBeCopyOfTemplate(d *folder, name string, info files.Info) bool {
	base := path.Base(name)
	isDotenv := dotenv.IsName(base) && !dotenv.IsTemplate(base)
	if e.cfg.Gated || !isDotenv || !e.pass.commandsRunning || info.Changed.Before(e.busySince) {
		return false
	}
	for _, template := range e.readableTemplates(d, base) {
		if len(template) > 0 && e.files.holds(name, string(template)) {
			e.gaps.noteWrite(e.own.add(madeAnew, digestOf(template), name, inodeKey(info.ID)))
			return true
		}
	}
	return false
}

// readableTemplates yields the path and the content of each template for a file in d that commands can read, the
// closest first.
func (e *enforcer) readableTemplates(d *folder, base string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for _, other := range dotenv.TemplateNames(base) {
			name := path.Join(d.path, other)
			info, err := e.files.lstat(name)
			if err != nil || info.Offline || e.holdsSecret(d, name, info) {
				continue
			}
			if content, err := e.files.read(name, classify.MaxJudged); err == nil && !yield(name, content) {
				return
			}
		}
	}
}

// publicTemplates returns the templates for a file in d whose values are no secrets, the closest first. A file
// that is merely readable may be a copy of the secret file, so in a repository the committed version counts.
func (e *enforcer) publicTemplates(d *folder, base string) (templates [][]byte) {
	for name, content := range e.readableTemplates(d, base) {
		info, _ := e.files.lstat(name)
		made := e.own.lookUp(name, info.ID, digestOf(content))
		c, rel := e.repos.trackableIn(name)
		switch {
		case made == madeAnew:
			templates = append(templates, content)
		case c != nil:
			templates = append(templates, c.inLastCommit(rel))
		case made == notOwn && !e.files.holds(path.Join(d.path, base), string(content)):
			templates = append(templates, content)
		}
	}
	return templates
}

// holdsSecret reports whether a file is a secret now, whether or not the scanner has come to it.
func (e *enforcer) holdsSecret(d *folder, name string, info files.Info) bool {
	origin := e.secretOrigin(d, name, info)
	return origin != "" && e.exceptionFor(d, name, origin, info) == noException
}
