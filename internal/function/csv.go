package function

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

// csvLine is the form of one line of CSV.
type csvLine struct {
	recordFormat
	// quote and escape are empty if there is none.
	separator, quote, escape, null string
	trimLeft, trimRight            bool
}

// csvLine reads the options. As in Spark, cells are trimmed by default in writing, and not in reading.
func (c Call) csvLine(t types.Type, trims bool, others ...string) (csvLine, error) {
	if t.Contains(types.KindVariant) {
		return csvLine{}, fault.New("DATATYPE_MISMATCH.UNSUPPORTED_INPUT_TYPE", "%s does not work on variants", c.Name)
	}
	if t.Kind != types.KindStruct {
		return csvLine{}, fault.New("UNSUPPORTED_DATATYPE", "%s works on a struct, and not on %s", c.Name, t)
	}
	shared := []string{
		"sep", "delimiter", "quote", "escape", "nullValue", "ignoreLeadingWhiteSpace", "ignoreTrailingWhiteSpace",
	}
	f, err := c.recordFormat(append(shared, others...)...)
	if err != nil {
		return csvLine{}, err
	}
	l := csvLine{
		recordFormat: f, separator: strings.ReplaceAll(f.text("sep", f.text("delimiter", ",")), `\t`, "\t"),
		quote: f.text("quote", `"`), escape: f.text("escape", `\`), null: f.text("nullvalue", ""),
		trimLeft: f.flag("ignoreleadingwhitespace", trims), trimRight: f.flag("ignoretrailingwhitespace", trims),
	}
	if l.separator == "" || utf8.RuneCountInString(l.quote) > 1 || utf8.RuneCountInString(l.escape) > 1 {
		return l, fault.New("INVALID_OPTIONS",
			"the option sep of %s cannot be empty, and quote and escape are at most one character", c.Name)
	}
	return l, nil
}

func isCSVSpace(r rune) bool { return r <= ' ' }

func (l csvLine) trim(cell string) string {
	if l.trimLeft {
		cell = strings.TrimLeftFunc(cell, isCSVSpace)
	}
	if l.trimRight {
		cell = strings.TrimRightFunc(cell, isCSVSpace)
	}
	return cell
}

func bindFromCSV(c Call) (Bound, error) {
	isUnfit := func(field types.Field) bool { return field.Type.IsNested() || field.Type.Kind == types.KindBinary }
	if slices.ContainsFunc(c.Target.Fields, isUnfit) {
		return Bound{}, fault.New("UNSUPPORTED_DATATYPE",
			"from_csv gives a struct whose fields are neither nested nor binary, and not %s", c.Target)
	}
	form, err := c.csvLine(c.Target, false, readingOptions...)
	if err != nil {
		return Bound{}, err
	}
	fields, corrupt := c.Target.Fields, form.corruptField(c.Target)
	read := func(line string) (types.Value, bool) {
		values, sound, more := make([]types.Value, len(fields)), true, true
		for i, field := range fields {
			if i == corrupt {
				continue
			}
			var cell string
			sound = sound && more
			if cell, line, more = form.cut(line); cell == "" || cell == form.null {
				continue
			}
			if value, ok := form.readCell(cell, field.Type); ok {
				values[i] = value
			} else {
				sound = false
			}
		}
		return types.NestedValue(values...), sound && !more
	}
	return c.readingRecords(form.recordFormat, func() recordReader { return read })
}

// cut takes the first cell off a line. One with a stray quote is taken as it stands, up to the next separator.
func (l csvLine) cut(line string) (cell, rest string, more bool) {
	cell, rest, more = strings.Cut(line, l.separator)
	if l.trimLeft {
		spaces := len(cell) - len(strings.TrimLeftFunc(cell, isCSVSpace))
		cell, line = cell[spaces:], line[spaces:]
	}
	inside, isQuoted := strings.CutPrefix(line, l.quote)
	if !isQuoted || l.quote == "" {
		return l.trim(cell), rest, more
	}
	var text []byte
	for inside != "" {
		if escaped, ok := strings.CutPrefix(inside, l.escape); ok && l.escape != "" &&
			(strings.HasPrefix(escaped, l.quote) || strings.HasPrefix(escaped, l.escape)) {
			inside = escaped
		} else if after, ok := strings.CutPrefix(inside, l.quote); ok {
			stray, rest, more := strings.Cut(after, l.separator)
			if strings.TrimSpace(stray) != "" {
				return line[:len(line)-len(after)] + stray, rest, more
			}
			return string(text), rest, more
		}
		text, inside = append(text, inside[0]), inside[1:]
	}
	return string(text), "", false
}

func (l csvLine) readCell(cell string, t types.Type) (types.Value, bool) {
	switch {
	case t.Kind == types.KindBoolean:
		isTrue := strings.EqualFold(cell, "true")
		return types.BoolValue(isTrue), isTrue || strings.EqualFold(cell, "false")
	case t.IsIntegral():
		n, err := strconv.ParseInt(cell, 10, byInteger(t, 8, 16, 32, 64))
		return types.IntValue(n), err == nil
	case t.IsFloating():
		x, err := parseFloat(cell, byFloat(t, 32, 64))
		return types.FloatValue(x), err == nil
	}
	return l.readText(cell, t)
}

func bindToCSV(c Call) (Bound, error) {
	form, err := c.csvLine(c.Args[0].Type, true, "quoteAll")
	if err != nil {
		return Bound{}, err
	}
	if form.quote == "" || form.escape == "" {
		return Bound{}, fault.Unsupported("to_csv with no quote or no escape")
	}
	quotesAll := form.flag("quoteall", false)
	escaper := strings.NewReplacer(form.quote, form.escape+form.quote, form.escape, form.escape+form.escape)
	null := form.null
	if quotesAll {
		null = form.quote + escaper.Replace(null) + form.quote
	}
	return c.writingRecords(func(text []byte, record vec, row int) []byte {
		for i, field := range record.Children {
			if i > 0 {
				text = append(text, form.separator...)
			}
			if field.IsNull(row) {
				text = append(text, null...)
				continue
			}
			cell := form.trim(string(form.appendCell(nil, field, row, c.BinaryStyle)))
			hasSyntax := strings.Contains(cell, form.separator) || strings.ContainsAny(cell, form.quote+"\r\n")
			if cell == "" || quotesAll || hasSyntax {
				cell = form.quote + escaper.Replace(cell) + form.quote
			}
			text = append(text, cell...)
		}
		return text
	})
}

// appendCell spells a value that is not null, without quotes.
func (l csvLine) appendCell(text []byte, v vec, row int, style settings.BinaryStyle) []byte {
	if v.Type.Kind == types.KindBinary {
		return textconv.AppendBinary(text, vector.Values[string](v)[row], style)
	}
	if !v.Type.IsNested() {
		return l.appendScalar(text, v, row)
	}
	span, brackets, separator := vector.Span{Start: int32(row), Len: 1}, "{}", ","
	switch v.Type.Kind {
	case types.KindArray:
		span, brackets = spanAt(v, row), "[]"
	case types.KindMap:
		span, separator = spanAt(v, row), " ->"
	}
	text = append(text, brackets[0])
	for item := range int(span.Len) {
		for i, child := range v.Children {
			if i > 0 {
				text = append(text, separator...)
			} else if item > 0 {
				text = append(text, ',')
			}
			at := int(span.Start) + item
			if child.IsNull(at) && l.null != "" || !child.IsNull(at) && i+item > 0 {
				text = append(text, ' ')
			}
			if child.IsNull(at) {
				text = append(text, l.null...)
			} else {
				text = l.appendCell(text, child, at, style)
			}
		}
	}
	return append(text, brackets[1])
}
