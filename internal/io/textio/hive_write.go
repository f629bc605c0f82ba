package textio

import (
	"bytes"
	"encoding/base64"
	"strings"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

// NewHiveWriter returns the format that [Hive] reads. Where Hive would write a separator as part of a value, and so
// damage the row, it fails.
func NewHiveWriter(job *exec.Job, schema types.Schema, options map[string]string) (output.Format, error) {
	set := option.NewSet(options)
	w := hiveWriter{newSerde(set), job.Settings.Zone}
	set.Fail(w.checkDepth(schema, 0))
	if set.Err() != nil {
		return nil, set.Err()
	}
	names := list.Map(schema, func(f types.Field) string { return strings.Join(strings.Fields(f.Name), " ") })
	header := strings.Join(names, string(w.separators[:1])) + "\n"
	format, err := textfile.NewWriter(set, "", bytes.Repeat([]byte(header), w.headerLines), w.spell)
	set.Fail(err)
	return format, set.Finish(option.WritingHiveText)
}

type hiveWriter struct {
	*serde
	zone *time.Location
}

func (w hiveWriter) spell(text []byte, batch *vector.Batch) (_ []byte, err error) {
	for row := 0; row < batch.Len && err == nil; row++ {
		text, err = w.appendFields(text, batch.Columns, row, 0)
		text = append(text, '\n')
	}
	return text, err
}

func (w hiveWriter) appendFields(text []byte, columns []*vector.Vector, row, level int) (_ []byte, err error) {
	for i := 0; i < len(columns) && err == nil; i++ {
		if i > 0 {
			text = append(text, w.separators[level])
		}
		text, err = w.appendValue(text, columns[i], row, level+1)
	}
	return text, err
}

func (w hiveWriter) appendValue(text []byte, v *vector.Vector, row, level int) (_ []byte, err error) {
	switch kind := v.Type.Kind; {
	case v.IsNull(row):
		return append(text, w.null...), nil
	case kind == types.KindStruct:
		return w.appendFields(text, v.Children, row, level)
	case kind == types.KindBinary:
		return w.escapeFrom(base64.StdEncoding.AppendEncode(text, []byte(vector.Values[string](v)[row])), len(text), level)
	case !v.Type.IsNested():
		return w.escapeFrom(textconv.Append(text, v, row, w.zone), len(text), level)
	}
	span := vector.Values[vector.Span](v)[row]
	for item := int(span.Start); item < int(span.Start+span.Len) && err == nil; item++ {
		if item > int(span.Start) {
			text = append(text, w.separators[level])
		}
		if v.Type.Kind == types.KindMap {
			text, err = w.appendFields(text, v.Children, item, level+1)
		} else {
			text, err = w.appendValue(text, v.Children[0], item, level+1)
		}
	}
	return text, err
}

// escapeFrom escapes the value that begins at start, and lies within the separators above a level.
func (w hiveWriter) escapeFrom(text []byte, start, level int) ([]byte, error) {
	end := len(text)
	for _, c := range text[start:end] {
		switch endsLine := c == '\n' || c == '\r'; {
		case endsLine && w.escapes && w.escapesEnd:
			text = append(text, w.escape, "nr"[vector.Bit(c == '\r')])
		case endsLine:
			return nil, fault.New("UNWRITABLE_VALUE", "%s has a line end, which would cut its row in two. "+
				"Give the table ESCAPED BY, and the property serialization.escape.crlf as true",
				textfile.Quote(string(text[start:end])))
		case bytes.IndexByte(w.separators[:level], c) < 0 && (!w.escapes || c != w.escape):
			text = append(text, c)
		case w.escapes:
			text = append(text, w.escape, c)
		default:
			return nil, fault.New("UNWRITABLE_VALUE",
				"%s has the separator %q, which would cut it in two. Give the table ESCAPED BY",
				textfile.Quote(string(text[start:end])), c)
		}
	}
	return append(text[:start], text[end:]...), nil
}
