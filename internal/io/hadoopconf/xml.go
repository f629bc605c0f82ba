package hadoopconf

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// deepestInclude ends a cycle of files that include each other.
const deepestInclude = 16

// properties are those of the files read so far. A later one wins, unless the earlier is marked final.
type properties struct {
	values  map[string]string
	isFinal map[string]bool
}

func newProperties() properties { return properties{map[string]string{}, map[string]bool{}} }

// element is a configuration, a property, an xi:include or its xi:fallback.
type element struct {
	XMLName xml.Name
	Name    string `xml:"name"`
	Value   string `xml:"value"`
	Final   string `xml:"final"`
	// A property may also be written with attributes.
	ShortName  string    `xml:"name,attr"`
	ShortValue string    `xml:"value,attr"`
	ShortFinal string    `xml:"final,attr"`
	Href       string    `xml:"href,attr"`
	Children   []element `xml:",any"`
}

func (p properties) read(path string, depth int) error {
	if depth > deepestInclude {
		return fmt.Errorf("%s includes itself", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := xml.NewDecoder(file)
	// Files that declare another encoding are ASCII in practice, and what is not valid UTF-8 is refused.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	var root element
	if err := decoder.Decode(&root); err != nil {
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok { // its text may quote a password
			return fmt.Errorf("%s is not well-formed XML, at line %d", path, syntax.Line)
		}
		return fmt.Errorf("%s: %w", path, err)
	}
	return p.add(root, path, depth)
}

func (p properties) add(e element, path string, depth int) error {
	switch e.XMLName.Local {
	case "property":
		name := strings.TrimSpace(cmp.Or(e.Name, e.ShortName))
		if value := strings.TrimSpace(cmp.Or(e.Value, e.ShortValue)); value != "" && !p.isFinal[name] {
			p.values[name] = value
			p.isFinal[name] = strings.TrimSpace(cmp.Or(e.Final, e.ShortFinal)) == "true"
		}
		return nil
	case "include":
		included := strings.TrimPrefix(e.Href, "file:")
		if !filepath.IsAbs(included) {
			included = filepath.Join(filepath.Dir(path), included)
		}
		if err := p.read(included, depth+1); !errors.Is(err, fs.ErrNotExist) || len(e.Children) == 0 {
			return err
		}
	}
	for _, child := range e.Children {
		if err := p.add(child, path, depth); err != nil {
			return err
		}
	}
	return nil
}
