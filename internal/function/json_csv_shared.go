package function

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

// This file has what the functions that read and write records share, whether those are JSON or CSV.

// recordFormat is the options of such a call.
type recordFormat struct {
	// options has its keys in lower case.
	options  map[string]string
	zone     *time.Location
	patterns map[types.Kind]*calendar.Pattern
}

var timePatterns = []struct {
	kind            types.Kind
	option, written string
}{
	{types.KindDate, "dateformat", "yyyy-MM-dd"},
	{types.KindTimestamp, "timestampformat", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"},
	{types.KindTimestampNTZ, "timestampntzformat", "yyyy-MM-dd'T'HH:mm:ss.SSS"},
}

// recordFormat reads the options of the second argument, which may be those of times and the others that are named.
func (c Call) recordFormat(others ...string) (f recordFormat, err error) {
	f = recordFormat{zone: c.Zone, patterns: map[types.Kind]*calendar.Pattern{}}
	known := append([]string{"dateFormat", "timestampFormat", "timestampNTZFormat", "timeZone"}, others...)
	if f.options, err = c.constantOptions(1, known); err != nil {
		return f, err
	}
	if name, ok := f.options["timezone"]; ok {
		if f.zone, err = calendar.ParseZone(name); err != nil {
			return f, err
		}
	}
	for _, p := range timePatterns {
		pattern, dialect := f.options[p.option], c.Patterns().OfRecords()
		if pattern == "" || p.kind == types.KindTimestampNTZ {
			dialect = calendar.Current
		}
		if strings.HasPrefix(c.Name, "to_") {
			f.patterns[p.kind], err = dialect.NewFormat(cmp.Or(pattern, p.written))
		} else if pattern != "" {
			f.patterns[p.kind], err = dialect.NewParser(pattern)
		}
		if err != nil {
			return f, err
		}
	}
	return f, nil
}

// constantOptions reads an argument, if the call has it, as a map of the known options with its keys in lower case.
func (c Call) constantOptions(at int, known []string) (map[string]string, error) {
	given := map[string]string{}
	if at >= len(c.Args) {
		return given, nil
	}
	options, ok := c.Args[at].Constant()
	if !ok || len(options.Items) > 0 && !c.Args[at].Type.Equal(types.Map(types.String, types.String)) {
		return nil, fault.New("INVALID_OPTIONS.NON_MAP_FUNCTION",
			"the options must be a constant map of strings, as in map('timeZone', 'UTC')")
	}
	for entry := range slices.Chunk(options.Items, 2) {
		if !slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, entry[0].Text) }) {
			return nil, fault.Unsupported("the option %q of %s. It has %s", entry[0].Text, c.Name, strings.Join(known, ", "))
		}
		key, value := strings.ToLower(entry[0].Text), entry[1].Text
		if isFlag(key) && !strings.EqualFold(value, "true") && !strings.EqualFold(value, "false") {
			return nil, fault.New("INVALID_OPTIONS", "the option %s of %s is true or false, and not %q",
				entry[0].Text, c.Name, value)
		}
		given[key] = value
	}
	return given, nil
}

// isFlag reports whether an option, in lower case, is true or false.
func isFlag(key string) bool {
	return strings.HasPrefix(key, "allow") || strings.HasPrefix(key, "ignore") ||
		slices.Contains([]string{"pretty", "quoteall", "primitivesasstring", "prefersdecimal"}, key)
}

// text returns an option, which may be empty.
func (f recordFormat) text(option, fallback string) string {
	if text, ok := f.options[option]; ok {
		return text
	}
	return fallback
}

func (f recordFormat) flag(option string, fallback bool) bool {
	if text, ok := f.options[option]; ok {
		return strings.EqualFold(text, "true")
	}
	return fallback
}

// appendScalar spells a value that is not nested, without quotes.
func (f recordFormat) appendScalar(text []byte, v vec, row int) []byte {
	switch t := v.Type; t.Kind {
	case types.KindDate:
		return f.patterns[t.Kind].Append(text, int64(vector.Values[int32](v)[row])*calendar.Day, time.UTC)
	case types.KindTimestamp, types.KindTimestampNTZ:
		return f.patterns[t.Kind].Append(text, vector.Values[int64](v)[row], zoneOf(t, f.zone))
	case types.KindBinary:
		return base64.StdEncoding.AppendEncode(text, bytesOf(vector.Values[string](v)[row]))
	}
	return textconv.Append(text, v, row, f.zone)
}

// readText reads a type that both formats may hold as text.
func (f recordFormat) readText(text string, t types.Type) (types.Value, bool) {
	switch t.Kind {
	case types.KindString:
		return types.TextValue(text), true
	case types.KindDecimal:
		n, err := decimal.Parse(strings.ReplaceAll(text, ",", ""), t.Scale)
		return types.Value{Valid: true, Low: n.Int64(), High: n.High}, err == nil && n.Fits(t.Precision)
	case types.KindTime:
		clock, ok := calendar.ParseClock(text)
		return types.IntValue(clock), ok
	case types.KindCalendarInterval:
		held, err := parseSpan(text)
		return types.Value{Valid: true, Low: held.Int64(), High: held.High}, err == nil
	case types.KindYearMonthInterval, types.KindDayTimeInterval:
		n, ok := calendar.ParseInterval(text, t)
		return types.IntValue(n), ok
	case types.KindDate, types.KindTimestamp, types.KindTimestampNTZ:
		n, ok := f.readTime(text, t.Kind)
		return types.IntValue(n), ok
	}
	return types.Value{}, false
}

var anHourEast = time.FixedZone("", 3600)

func (f recordFormat) readTime(text string, kind types.Kind) (int64, bool) {
	switch pattern := f.patterns[kind]; {
	case pattern != nil && kind == types.KindTimestamp:
		return pattern.ReadInstant(text, f.zone)
	case pattern != nil && kind == types.KindDate:
		local, ok := pattern.ReadLocal(text)
		return calendar.FloorDiv(local, calendar.Day), ok
	case pattern != nil:
		return pattern.ReadLocal(text)
	case kind == types.KindTimestamp:
		return calendar.ParseTimestamp(text, f.zone)
	case kind == types.KindDate:
		date, ok := calendar.ParseDate(text)
		return int64(date), ok
	}
	// A text that names a zone is no local time, and is the same instant wherever it is read.
	local, ok := calendar.ParseTimestamp(text, time.UTC)
	elsewhere, _ := calendar.ParseTimestamp(text, anHourEast)
	return local, ok && local != elsewhere
}

var (
	readingOptions     = []string{"mode", "columnNameOfCorruptRecord"}
	errMalformedRecord = &problem{"MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
		"$1 is not a $T; the mode PERMISSIVE gives nulls instead"}
)

// recordReader returns as much of a value as a text holds, and whether the text is sound.
type recordReader func(text string) (_ types.Value, sound bool)

// corruptField returns the position of the field that is given the text of a malformed record, or -1.
func (f recordFormat) corruptField(t types.Type) int {
	name := cmp.Or(f.options["columnnameofcorruptrecord"], "_corrupt_record")
	return slices.IndexFunc(t.Fields, func(field types.Field) bool {
		return field.Name == name && field.Type.Kind == types.KindString
	})
}

// readingRecords binds a call that reads its first argument as the call's target type.
func (c Call) readingRecords(f recordFormat, newReader func() recordReader) (Bound, error) {
	mode, t := strings.ToUpper(cmp.Or(f.options["mode"], "PERMISSIVE")), c.Target
	if mode != "PERMISSIVE" && mode != "FAILFAST" {
		return Bound{}, fault.New("PARSE_MODE_UNSUPPORTED", "%s has the modes PERMISSIVE and FAILFAST, and not %s",
			c.Name, mode)
	}
	corrupt := f.corruptField(t)
	bound := perWorker(func() Bound {
		read := newReader()
		return Bound{Fallible: mode == "FAILFAST", Consumed: len(c.Args) - 1, Kernel: func(out vec, args []vec) error {
			values, texts := make([]types.Value, out.Len), vector.Values[string](args[0])
			bytes := 0
			err := orFail.eachRow(out, args, func(row int) error {
				value, sound := read(texts[row])
				if !sound && mode == "FAILFAST" {
					return errMalformedRecord
				}
				if !sound && !value.Valid && t.Kind == types.KindStruct {
					value = types.NestedValue(make([]types.Value, len(t.Fields))...)
				}
				if !sound && corrupt >= 0 {
					value.Items[corrupt] = types.TextValue(texts[row])
				}
				values[row], bytes = value, bytes+itemBytes(value)
				return out.Claim.Raise(bytes)
			})
			if err != nil {
				return err
			}
			out.View(vector.FromValues(t, values...), 0, len(values))
			return nil
		}}
	})
	return c.signature(bound, t, append([]types.Type{types.String}, c.argTypes()[1:]...)...)
}

// itemBytes returns what the items of a nested value take.
func itemBytes(value types.Value) int {
	bytes := cap(value.Items) * int(unsafe.Sizeof(value))
	for i := range value.Items {
		if value.Items[i].Items != nil {
			bytes += itemBytes(value.Items[i])
		}
	}
	return bytes
}

// writingRecords binds a call that spells its first argument.
func (c Call) writingRecords(spell func(text []byte, v vec, row int) []byte) (Bound, error) {
	return Bound{Consumed: len(c.Args) - 1, Kernel: func(out vec, args []vec) error {
		return orFail.eachText(out, args, func(text []byte, row int) ([]byte, error) {
			if text = spell(text, args[0], row); len(text) == 0 {
				return nil, errNull // which is what Spark makes of a line with one null field
			}
			return text, nil
		})
	}}.typed(types.String, c.argTypes()...)
}
