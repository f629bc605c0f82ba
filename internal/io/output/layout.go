package output

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/types"
)

// Template is a path whose folders may be named after keys, as in "out/{day}/digit={digit}".
type Template struct {
	root string
	// levels are the folders from the first that has a key.
	levels []level
}

// level is the text around each key of a folder's name: text[0], keys[0], text[1] and so on.
type level struct {
	text, keys []string
	// column is the name of a name=value folder, which readers take for a column.
	column string
}

// Folder returns the template of a path that has no keys, whatever braces it holds.
func Folder(path string) Template { return Template{root: filepath.ToSlash(path)} }

func badTemplate(format string, args ...any) error {
	return fault.New("INVALID_PATH_TEMPLATE", format, args...)
}

// ParseTemplate reads a path in which {name} stands for a key's value, and {{ and }} for braces.
func ParseTemplate(path string) (Template, error) {
	var t Template
	var above []string
	for name := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		l, ok := parseLevel(name)
		switch {
		case !ok:
			return t, badTemplate("the path %s has a brace that does not enclose a name. Write {{ or }} for a brace", path)
		case len(t.levels) == 0 && len(l.keys) == 0:
			above = append(above, l.text[0])
		case name == "." || name == "..":
			return t, badTemplate("the path %s has %q after a key", path, name)
		case name != "":
			t.levels = append(t.levels, l)
		}
	}
	t.root = strings.Join(above, "/")
	if len(t.levels) > 0 && len(above) == 0 {
		t.root = "."
	} else if len(t.levels) > 0 && t.root == "" {
		t.root = "/"
	}
	return t, nil
}

func parseLevel(name string) (l level, ok bool) {
	text := ""
	for name != "" {
		switch {
		case strings.HasPrefix(name, "{{"), strings.HasPrefix(name, "}}"):
			text, name = text+name[:1], name[2:]
		case name[0] == '{':
			key, rest, closed := strings.Cut(name[1:], "}")
			if key = strings.TrimSpace(key); !closed || key == "" || strings.Contains(key, "{") {
				return l, false
			}
			l.text = append(l.text, text)
			l.keys = append(l.keys, key)
			text, name = "", rest
		case name[0] == '}':
			return l, false
		default:
			text, name = text+name[:1], name[1:]
		}
	}
	l.text = append(l.text, text)
	if len(l.keys) == 1 && text == "" {
		if column, ok := strings.CutSuffix(l.text[0], "="); ok {
			l.column = column
		}
	}
	return l, true
}

// WithHiveFolder returns the template with a name=value folder for the key added at its end.
func (t Template) WithHiveFolder(key string) Template {
	l := level{text: []string{hive.Escape(key) + "=", ""}, keys: []string{key}, column: key}
	t.levels = append(slices.Clip(t.levels), l)
	return t
}

// Keys returns the names of the keys, in order of their first use. Case does not tell names apart.
func (t Template) Keys() (names []string) {
	for _, l := range t.levels {
		for _, key := range l.keys {
			if spelling.IndexOf(names, key) < 0 {
				names = append(names, key)
			}
		}
	}
	return names
}

// Layout is a template that is bound to the columns of a plan.
type Layout struct {
	Template
	// keys are the positions of the columns that Template.Keys names, and stored those of the columns in the files.
	keys, stored []int
}

// Bind returns the layout for a plan with the schema. The first inputs columns are the rows to write, and any others
// are computed keys. Keys gives the position of each of t.Keys.
func (t Template) Bind(schema types.Schema, inputs int, keys []int) (Layout, error) {
	if t.root == "" {
		return Layout{}, badTemplate("the path to write to is empty")
	}
	names := t.Keys()
	for i, position := range keys {
		if keyType := schema[position].Type; keyType.IsNested() || !coerce.Orderable(keyType) {
			return Layout{}, fault.New("INVALID_PARTITION_COLUMN_DATA_TYPE",
				"`%s` is of type %s, which cannot name a folder", names[i], keyType)
		}
	}
	var columns []string
	carried := map[int]bool{}
	for _, l := range t.levels {
		if l.column == "" {
			name, _, isHive := strings.Cut(l.text[0], "=")
			isNamedSo := func(f types.Field) bool { return strings.EqualFold(f.Name, name) }
			if isHive && slices.ContainsFunc(schema[:inputs], isNamedSo) {
				return Layout{}, takenForColumn(name)
			}
			continue
		}
		if spelling.IndexOf(columns, l.column) >= 0 {
			return Layout{}, fault.New("COLUMN_ALREADY_EXISTS", "two levels of folders are named %s=", l.column)
		}
		columns = append(columns, l.column)
		for position, field := range schema[:inputs] {
			if !strings.EqualFold(field.Name, l.column) {
				continue
			}
			if position != keys[spelling.IndexOf(names, l.keys[0])] {
				return Layout{}, takenForColumn(l.column)
			}
			carried[position] = true
		}
	}
	layout := Layout{Template: t, keys: keys}
	for position := range inputs {
		if !carried[position] {
			layout.stored = append(layout.stored, position)
		}
	}
	if len(carried) > 0 && len(layout.stored) == 0 {
		return Layout{}, fault.New("ALL_PARTITION_COLUMNS_NOT_ALLOWED",
			"folder names carry every column, so none is left for the files")
	}
	return layout, nil
}

func takenForColumn(name string) error {
	return badTemplate("readers would take the folders %[1]s= for the column `%[1]s`, which holds other values. "+
		"Give the key another name", name)
}

// OnlyInHiveFolders reports whether no plain folder is named after the i-th key, so that its blanks and nulls are one
// output.
func (t Template) OnlyInHiveFolders(i int) bool {
	key := t.Keys()[i]
	return !slices.ContainsFunc(t.levels, func(l level) bool {
		return l.column == "" && spelling.IndexOf(l.keys, key) >= 0
	})
}
