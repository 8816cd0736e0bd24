package mirrors

import (
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
)

// An element is an XML element without its comments.
type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Text       string     `xml:",chardata"`
	Children   []element  `xml:",any"`
}

// parseXML returns the root element, which is empty for a file that has none.
func parseXML(content string) (root element, err error) {
	decoder := xml.NewDecoder(strings.NewReader(content))
	decoder.Entity = xml.HTMLEntity
	// The content is UTF-8 by now, whatever its declaration says.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	if err := decoder.Decode(&root); err != nil && !errors.Is(err, io.EOF) {
		return element{}, err
	}
	return root, nil
}

// MavenRepository returns the localRepository of Maven's settings, and whether a URL in them has a secret.
func MavenRepository(settings string) (path string, hasSecret bool) {
	root, _ := parseXML(settings) // Maven does not run with such a file either
	for _, child := range root.Children {
		if child.XMLName.Local == "localRepository" {
			path = strings.TrimSpace(child.Text)
		}
	}
	return path, root.hasSecretInURL()
}

func (e element) hasSecretInURL() bool {
	if e.XMLName.Local == "url" && WithoutSecrets(e.Text) != e.Text {
		return true
	}
	return slices.ContainsFunc(e.Children, element.hasSecretInURL)
}

// filterXML takes keys that start beneath the root element, and select elements without children.
func filterXML(content string, keys keyList) (string, error) {
	root, err := parseXML(content)
	if err != nil {
		return "", err
	}
	kept, ok := root.keep(keys, nil)
	if !ok {
		return "", nil
	}
	encoded, err := xml.MarshalIndent(kept, "", "  ")
	return string(encoded) + "\n", err
}

// keep returns the selected parts of an element, and whether there are any. path leads to the element.
func (e element) keep(keys keyList, path []string) (kept element, ok bool) {
	kept.XMLName.Local = e.XMLName.Local
	for _, attribute := range e.Attributes {
		if attribute.Name.Space == "" && attribute.Name.Local != "xmlns" {
			attribute.Value = WithoutSecrets(attribute.Value)
			kept.Attributes = append(kept.Attributes, attribute)
		}
	}
	if len(e.Children) == 0 {
		kept.Text = WithoutSecrets(strings.TrimSpace(e.Text))
		return kept, keys.has(path)
	}
	for _, child := range e.Children {
		if child, ok := child.keep(keys, append(slices.Clip(path), child.XMLName.Local)); ok {
			kept.Children = append(kept.Children, child)
		}
	}
	return kept, len(kept.Children) > 0
}
