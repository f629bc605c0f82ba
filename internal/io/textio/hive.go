package textio

import (
	"strconv"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/internal/cells"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/types"
)

// Hive is the [dataset.Format] of Hive's LazySimpleSerDe, whose properties are its options. As in Hive, columns go by
// position, and a value that is missing or does not suit its type is null.
type Hive struct{}

// serde holds the properties.
type serde struct {
	// separators has one for each level of nesting, columns first. A map takes two levels.
	separators          [8]byte
	null                string
	escape              byte
	escapes, escapesEnd bool
	lastTakesRest       bool
	headerLines         int
	encoding            encoding.Encoding
}

func newSerde(set *option.Set) *serde {
	s := &serde{
		separators:    [8]byte{1, 2, 3, 4, 5, 6, 7, 8},
		null:          set.Text("serialization.null.format", `\N`),
		encoding:      textfile.Encoding(set),
		escapesEnd:    set.Bool("serialization.escape.crlf", false),
		lastTakesRest: set.Bool("serialization.last.column.takes.rest", false),
		headerLines:   set.Count("skip.header.line.count", 0),
	}
	for level, names := range [][]string{
		{"field.delim", "serialization.format"},
		{"collection.delim", "colelction.delim"}, // as Hive 2 misspells it
		{"mapkey.delim"},
	} {
		s.separators[level], _ = delimiter(set, s.separators[level], names...)
	}
	s.escape, s.escapes = delimiter(set, '\\', "escape.delim")
	if end := set.Text("line.delim", "\n"); end != "\n" && end != "10" {
		set.Refuse("line.delim", "a line feed, as in Hive", end)
	}
	if set.Count("skip.footer.line.count", 0) > 0 {
		set.Fail(fault.Unsupported("skip.footer.line.count. Leave those rows out with a filter"))
	}
	if s.headerLines > textfile.MaxSkippedLines {
		set.Refuse("skip.header.line.count", "at most "+strconv.Itoa(textfile.MaxSkippedLines), strconv.Itoa(s.headerLines))
	}
	return s
}

// delimiter reads a character or, as Hive does, its code.
func delimiter(set *option.Set, otherwise byte, names ...string) (_ byte, given bool) {
	text, given := set.Lookup(names...)
	code, err := strconv.ParseInt(text, 10, 8)
	switch {
	case text == "":
		return otherwise, given
	case err != nil && len(text) == 1:
		code = int64(text[0])
	case err != nil:
		code = -1
	}
	if code < 0 || code == '\n' || code == '\r' {
		set.Refuse(names[0], "one ASCII character that ends no line", text)
	}
	return byte(code), true
}

// checkDepth refuses the fields, at a level, that need more separators than there are.
func (s *serde) checkDepth(fields []types.Field, level int) error {
	for _, field := range fields {
		below := level + 1
		if field.Type.Kind == types.KindMap {
			below++
		}
		if field.Type.IsNested() && below >= len(s.separators) {
			return fault.New("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
				"Hive's text has separators for %d levels, and %s lies deeper", len(s.separators), field.Type)
		}
		if err := s.checkDepth(field.Type.Fields, below); err != nil {
			return err
		}
	}
	return nil
}

// Survey implements [dataset.Surveyor].
func (Hive) Survey(survey dataset.Survey) (types.Schema, []byte, error) {
	const usualCell = 10
	if survey.Declared == nil {
		return nil, nil, fault.New("UNABLE_TO_INFER_SCHEMA",
			"Hive's text files do not name their columns, so they need a schema")
	}
	set := option.NewSet(survey.Options)
	set.Fail(newSerde(set).checkDepth(survey.Declared, 0))
	if err := set.Finish(option.ReadingHiveText); err != nil {
		return nil, nil, err
	}
	return cells.Declared(survey.Declared, usualCell).Encode(survey)
}

// Split implements [dataset.Format].
func (Hive) Split(file dataset.File, request *dataset.Request) ([]dataset.Piece, error) {
	text := textfile.Text{File: file, Encoding: newSerde(option.NewSet(request.Options)).encoding}
	return cells.Pieces(text, request, false)
}

// NewReader implements [dataset.Format].
func (Hive) NewReader(w *exec.Worker, request *dataset.Request) (dataset.PieceReader, error) {
	rules := &cells.Rules{Mode: cells.Permissive, Zone: w.Job.Settings.Zone, Base64: true, LooseKeys: true}
	table, err := cells.NewTable(request, rules)
	if err != nil {
		return nil, err
	}
	r := &hiveReader{serde: newSerde(option.NewSet(request.Options)), table: table}
	for i, field := range table.Fields {
		r.wanted = append(r.wanted, make([]*cells.Column, max(field+1-len(r.wanted), 0))...)
		r.wanted[field] = table.Columns[i]
	}
	scope := w.Memory.Child("reading text")
	return func(file dataset.File, piece dataset.Piece, out exec.Consumer) error {
		text, err := textfile.OpenToScan(w, scope, file, r.encoding)
		if err != nil {
			return err
		}
		first, err := text.AfterLines(r.headerLines)
		if err != nil {
			return err
		}
		return text.ReadLines(piece, first, eachLine(table, out, func(start int, line []byte) error {
			r.addFields(r.wanted, len(table.Findings.Columns), memory.View(line), 0)
			return table.EndRow(start, w.Job.Settings.BatchRows, out)
		}))
	}, nil
}

type hiveReader struct {
	*serde
	table *cells.Table
	// wanted has the columns at their positions in a line, and nil at others.
	wanted []*cells.Column
}

// cut is [strings.Cut] at a level's first separator that is not escaped.
func (r *hiveReader) cut(text string, level int) (before, after string, found bool) {
	if !r.escapes {
		if at := strings.IndexByte(text, r.separators[level]); at >= 0 {
			return text[:at], text[at+1:], true
		}
		return text, "", false
	}
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case r.separators[level]:
			return text[:at], text[at+1:], true
		case r.escape:
			at++
		}
	}
	return text, "", false
}

// addFields reads a row or a struct of some width. It leaves the columns that the text lacks.
func (r *hiveReader) addFields(columns []*cells.Column, width int, text string, level int) {
	for i, more := 0, true; i < len(columns) && more; i++ {
		field := text
		if !r.lastTakesRest || i < width-1 {
			field, text, more = r.cut(text, level)
		}
		if columns[i] != nil {
			r.add(columns[i], field, level+1)
		}
	}
}

func (r *hiveReader) add(c *cells.Column, text string, level int) {
	switch {
	case text == r.null:
		c.AddNull()
		return
	case !c.Type.IsNested():
		c.Add(r.unescape(text))
		return
	case c.Type.Kind == types.KindStruct:
		r.addFields(c.Children, len(c.Children), text, level)
	case c.Type.Kind == types.KindMap:
		r.addEntries(c.Children[0], c.Children[1], text, level)
	default:
		for element, more := "", text != ""; more; {
			element, text, more = r.cut(text, level)
			r.add(c.Children[0], element, level+1)
		}
	}
	c.AddNested()
}

// addEntries leaves out a null key, and keeps the first of equal ones.
func (r *hiveReader) addEntries(keys, values *cells.Column, text string, level int) {
	seen := map[string]bool{r.null: true}
	for entry, more := "", text != ""; more; {
		entry, text, more = r.cut(text, level)
		key, value, hasValue := r.cut(entry, level+1)
		if seen[key] {
			continue
		}
		seen[key] = true
		if !hasValue {
			value = r.null
		}
		r.add(keys, key, level+2)
		r.add(values, value, level+2)
	}
}

func (r *hiveReader) unescape(text string) string {
	if !r.escapes || strings.IndexByte(text, r.escape) < 0 {
		return text
	}
	plain, _ := r.table.Arena.Take(len(text)) // Go's heap does not refuse
	plain = plain[:0]
	for at := 0; at < len(text); at++ {
		c := text[at]
		if c == r.escape && at+1 < len(text) {
			at++
			switch c = text[at]; c {
			case 'n':
				c = '\n'
			case 'r':
				c = '\r'
			}
		}
		plain = append(plain, c)
	}
	return memory.View(plain)
}
