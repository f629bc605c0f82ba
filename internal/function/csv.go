package function

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/calendar"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/types"
)

// csvLine is the form of one line of CSV.
type csvLine struct {
	recordFormat
	separator, quote, escape, null string
}

func (c Call) csvLine(t types.Type, others ...string) (csvLine, error) {
	isUnfit := func(field types.Field) bool { return field.Type.IsNested() || field.Type.Kind == types.KindBinary }
	if t.Kind != types.KindStruct || slices.ContainsFunc(t.Fields, isUnfit) {
		return csvLine{}, fault.New("UNSUPPORTED_DATATYPE", "%s works on a struct whose fields are neither nested nor binary, and not on %s", c.Name, t)
	}
	f, err := c.recordFormat(append([]string{"sep", "delimiter", "quote", "escape", "nullValue"}, others...)...)
	separator := strings.ReplaceAll(cmp.Or(f.options["sep"], f.options["delimiter"], ","), `\t`, "\t")
	return csvLine{f, separator, cmp.Or(f.options["quote"], `"`), cmp.Or(f.options["escape"], `\`), f.options["nullvalue"]}, err
}

func bindFromCSV(c Call) (Bound, error) {
	form, err := c.csvLine(c.Target, readingOptions...)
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
	inside, isQuoted := strings.CutPrefix(line, l.quote)
	if !isQuoted {
		return strings.Cut(line, l.separator)
	}
	var text []byte
	for inside != "" {
		if escaped, ok := strings.CutPrefix(inside, l.escape); ok && (strings.HasPrefix(escaped, l.quote) || strings.HasPrefix(escaped, l.escape)) {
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
		return types.BoolValue(strings.EqualFold(cell, "true")), strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false")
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
	form, err := c.csvLine(c.Args[0].Type)
	if err != nil {
		return Bound{}, err
	}
	escaper := strings.NewReplacer(form.quote, form.escape+form.quote, form.escape, form.escape+form.escape)
	return c.writingRecords(func(text []byte, record vec, row int) []byte {
		for i, field := range record.Children {
			if i > 0 {
				text = append(text, form.separator...)
			}
			if field.IsNull(row) {
				text = append(text, form.null...)
				continue
			}
			cell := calendar.Trim(string(form.appendScalar(nil, field, row)))
			if cell == "" || strings.Contains(cell, form.separator) || strings.ContainsAny(cell, form.quote+"\r\n") {
				cell = form.quote + escaper.Replace(cell) + form.quote
			}
			text = append(text, cell...)
		}
		return text
	})
}
