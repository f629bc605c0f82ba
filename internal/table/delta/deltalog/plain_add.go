package deltalog

import (
	"strings"

	"github.com/keel/keel/internal/function/jsontext"
)

// parsePlainAdd reads an add that has only the usual members, and returns nil for any other line. A log without a
// checkpoint is nearly all such lines, which encoding/json takes several times as long to read.
func parsePlainAdd(parser *jsontext.Parser, line []byte) (file *File) {
	root, ok := parser.Parse(string(line))
	if !ok || root.Kind() != jsontext.Object || parser.Rest() != "" {
		return nil
	}
	for kind, members := range root.Items() {
		if kind != "add" || members.Kind() != jsontext.Object || file != nil {
			return nil
		}
		file = &File{}
		for name, value := range members.Items() {
			if !file.setPlain(name, value) {
				return nil
			}
		}
	}
	if file == nil || file.Path == "" {
		return nil
	}
	return file
}

func (f *File) setPlain(name string, value jsontext.Value) (ok bool) {
	switch kind := value.Kind(); {
	case kind == jsontext.Null:
	case kind == jsontext.String && name == "path":
		f.Path = strings.Clone(value.Text())
	case kind == jsontext.String && name == "stats":
		f.Stats = strings.Clone(value.Text())
	case kind == jsontext.Boolean && name == "dataChange":
		f.DataChange = value.Text() == "true"
	case kind == jsontext.Integer && name == "size":
		f.Size, ok = parseCount(value.Text())
		return ok
	case kind == jsontext.Integer && name == "modificationTime":
		f.ModificationTime, ok = parseCount(value.Text())
		return ok
	case kind == jsontext.Object && name == "partitionValues":
		f.PartitionValues = PartitionValues{}
		for column, text := range value.Items() {
			if text.Kind() != jsontext.String {
				return false
			}
			f.PartitionValues[strings.Clone(column)] = strings.Clone(text.Text())
		}
	default:
		return false
	}
	return true
}
