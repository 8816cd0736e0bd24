package office

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"strings"
)

// A Format is one of the three kinds of Office file. Its value is the usual extension.
type Format string

// The formats.
const (
	Word       Format = ".docx"
	Excel      Format = ".xlsx"
	PowerPoint Format = ".pptx"
)

// usualMain returns the name that programs give the main entry.
func (f Format) usualMain() string {
	switch f {
	case Word:
		return "word/document.xml"
	case Excel:
		return "xl/workbook.xml"
	}
	return "ppt/presentation.xml"
}

// formatWithRoot returns the format whose main entry has that root element, or "".
func formatWithRoot(name string) Format {
	switch name {
	case "document":
		return Word
	case "workbook":
		return Excel
	case "presentation":
		return PowerPoint
	}
	return ""
}

// checkContainer names the cause if data is not a zip archive at all.
func checkContainer(data []byte, format Format) error {
	const compoundMark = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
	switch {
	case len(data) == 0:
		return errors.New("is empty; ask the user for another copy")
	case bytes.HasPrefix(data, []byte("PK")):
		return nil
	case !bytes.HasPrefix(data, []byte(compoundMark)):
		return fmt.Errorf("is damaged, or is not a %s file: it is no zip archive. Ask the user to save it again",
			format)
	case hasStream(data, "DRMEncryptedDataSpace"):
		return errors.New("is encrypted by rights management; ask the user for a copy without it")
	case hasStream(data, "EncryptedPackage"):
		return errPassword
	}
	oldExtension := strings.TrimSuffix(string(format), "x")
	return saveAs(fmt.Sprintf("is in Office's old binary format (%s)", oldExtension), format)
}

// hasStream reports whether an OLE compound file names a stream. Such a file holds either an old
// format or an encrypted archive (MS-OFFCRYPTO), and has its names in UTF-16.
func hasStream(data []byte, name string) bool {
	return bytes.Contains(data, []byte(strings.Join(strings.Split(name, ""), "\x00")))
}

func saveAs(cause string, format Format) error {
	return fmt.Errorf("%s; ask the user to save it as %s, or convert it with a command", cause, format)
}

// findMain sets a.Main, and names the cause if the archive has another format.
func (a *Archive) findMain(want Format) error {
	relations, err := a.Relations("")
	if err != nil {
		return err
	}
	a.Main = relations.First("officeDocument")
	if a.Main == "" && a.Has(want.usualMain()) {
		a.Main = want.usualMain()
	}
	switch {
	case path.Ext(a.Main) == ".bin":
		return saveAs("is a binary workbook (.xlsb)", Excel)
	case a.Main == "" && a.Has("META-INF/manifest.xml"):
		return saveAs("is an OpenDocument file", want)
	case a.Main == "":
		return fmt.Errorf("is a zip archive with no %s document in it; a command can list what it holds", want)
	}
	root, err := a.rootName(a.Main)
	if err != nil {
		return err
	}
	switch found := formatWithRoot(root); found {
	case want:
		return nil
	case "":
		return saveAs(fmt.Sprintf("holds another kind of document (%.40q)", root), want)
	default:
		return fmt.Errorf("is really a %s file; read a copy whose name ends in %[1]s", found)
	}
}
