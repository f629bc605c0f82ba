package function

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

func castScalars() []Scalar {
	entries := []Scalar{
		define("cast(x AS type): x converted, or an error if it does not convert.", taking(1, 1, bindCast)),
		define("try_cast(x AS type): x converted, or null if it does not convert.", taking(1, 1, bindCast)),
	}
	for _, t := range []types.Type{
		types.Boolean, types.Byte, types.Short, types.Int, types.Long, types.Float, types.Double, types.Decimal(10, 0),
		types.String, types.Binary, types.Date, timeType, types.Timestamp,
	} {
		entries = append(entries, define(t.Kind.String()+"(x): x cast to "+t.String()+".", shorthand(1, argument(0).Cast(t))))
	}
	return entries
}

var (
	errMalformed    = nullUnlessANSI("CAST_INVALID_INPUT", "$1 is not a valid $T; try_cast gives null instead")
	errCastOverflow = wrapsUnlessANSI("CAST_OVERFLOW", "$1 does not fit in $T; try_cast gives null instead")
	errTimeOverflow = nullUnlessANSI(errCastOverflow.class, errCastOverflow.message)
)

func bindCast(c Call) (Bound, error) {
	from, to := c.Args[0].Type, c.Target
	fitsDecimal := 1 <= to.Precision && to.Precision <= types.MaxPrecision && 0 <= to.Scale && to.Scale <= to.Precision
	if to.Kind == types.KindDecimal && !fitsDecimal {
		return Bound{}, fault.New("DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
			"%s is not a type: a decimal has 1 to 38 digits, of which some may follow the point", to)
	}
	if to.Kind == types.KindTime && (to.Precision < 0 || to.Precision > types.MaxTimePrecision) {
		return Bound{}, fault.New("UNSUPPORTED_TIME_PRECISION", "%s is not a type: a time has 0 to 6 digits", to)
	}
	rules := c.rules()
	if c.policy() == orNull {
		rules = coerce.ANSI
	}
	switch {
	case rules.Castable(from, to) && c.policy() == ansiOff && mayLoseKeys(from, to):
		return Bound{}, fault.New("DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION",
			"%s cannot be cast to %s with ANSI off, since a key could become null", from, to)
	case rules.Castable(from, to):
		return caster{c.policy(), c.Zone}.between(from, to).typed(to, from)
	case c.policy() == orFail && coerce.Under(&settings.Semantics{ANSIOff: true}).Castable(from, to) &&
		from.Kind != types.KindDate:
		return Bound{}, fault.New("DATATYPE_MISMATCH.CAST_WITH_CONF_SUGGESTION",
			"%s can be cast to %s only with %s=false", from, to, settings.ANSIKey)
	case from.Kind == types.KindDate && to.IsNumeric():
		return Bound{}, fault.New("DATATYPE_MISMATCH.CAST_WITH_FUNC_SUGGESTION",
			"a date cannot be cast to %s; use unix_date", to)
	case from.IsNumeric() && to.Kind == types.KindDate:
		return Bound{}, fault.New("DATATYPE_MISMATCH.CAST_WITH_FUNC_SUGGESTION",
			"%s cannot be cast to a date; use date_from_unix_date", from)
	}
	return Bound{}, fault.New("DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION", "%s cannot be cast to %s", from, to)
}

type caster struct {
	policy policy
	zone   *time.Location
}

func (c caster) between(from, to types.Type) Bound {
	if bound, ok := onlyWithANSIOff(from, to); ok {
		return bound
	}
	switch {
	case from.Kind == types.KindVariant && to.Kind != from.Kind:
		return c.fromVariant(to)
	case to.Kind == types.KindVariant && to.Kind != from.Kind:
		return toVariant(c.policy)
	case from.IsNested() && from.Kind == to.Kind && !from.Equal(to):
		return c.nested(from, to)
	case from.IsInterval() || to.IsInterval():
		return c.kernel(from, to)
	}
	return c.policy.ansiOnly(c.kernel(from, to))
}

func (c caster) kernel(from, to types.Type) Bound {
	switch {
	case from.Kind == types.KindVoid:
		return Bound{Kernel: func(vec, []vec) error { return nil }}
	case from.Equal(to) || vector.LayoutOf(from) == vector.String && vector.LayoutOf(to) == vector.String:
		return unchanged
	case to.Kind == types.KindString:
		return Bound{Kernel: c.toString}
	case from.Kind == types.KindString:
		return c.fromString(to)
	case from.Kind == types.KindTime:
		return castTime(c.policy, to)
	case from.IsDatetime() && to.IsDatetime():
		return c.datetimes(from, to)
	case from.IsFloating():
		return byFloat(from, castFloats[float32], castFloats[float64])(c.policy, to)
	}
	return castExact(c.policy, from, to)
}

func (c caster) toString(out vec, args []vec) error {
	return orFail.eachText(out, args, func(text []byte, i int) ([]byte, error) {
		return textconv.Append(text, args[0], i, c.zone), nil
	})
}

// valid turns the answer of a parser into that of a cast.
func valid[T any](value T, ok bool) (T, error) {
	if !ok {
		return value, errMalformed
	}
	return value, nil
}

func (c caster) fromString(to types.Type) Bound {
	switch p := c.policy; to.Kind {
	case types.KindBoolean:
		return checked1(p, parseBoolean)
	case types.KindFloat:
		return checked1(p, func(text string) (float32, error) {
			f, err := parseFloat(text, 32)
			return float32(f), err
		})
	case types.KindDouble:
		return checked1(p, func(text string) (float64, error) { return parseFloat(text, 64) })
	case types.KindDate:
		return checked1(p, func(text string) (int32, error) { return valid(calendar.ParseDate(text)) })
	case types.KindTimestamp:
		return checked1(p, func(text string) (int64, error) { return valid(calendar.ParseTimestamp(text, c.zone)) })
	case types.KindTime: // which keeps all six digits, as in Spark
		return checked1(p, func(text string) (int64, error) { return valid(calendar.ParseClock(text)) })
	case types.KindCalendarInterval:
		return checked1(orNull, parseSpan)
	case types.KindTimestampNTZ:
		return checked1(p, func(text string) (int64, error) { return valid(calendar.ParseLocal(text)) })
	case types.KindDecimal:
		return parseExact(p, errDecimalRange, func(text string) (int128, error) { return parseDecimal(text, to.Scale) })
	case types.KindYearMonthInterval, types.KindDayTimeInterval:
		malformed := &problem{"INVALID_INTERVAL_FORMAT.UNMATCHED_FORMAT_STRING", errMalformed.message}
		return parseExact(p, malformed, func(text string) (int128, error) {
			if n, ok := calendar.ParseInterval(text, to); ok {
				return decimal.FromInt64(n), nil
			}
			return int128{}, malformed
		})
	default:
		return byInteger(to, parseIntegers[int8], parseIntegers[int16], parseIntegers[int32], parseIntegers[int64])(p)
	}
}

func parseExact(p policy, tooLarge error, parse func(string) (int128, error)) Bound {
	return p.bound(func(out vec, args []vec) error {
		texts := vector.Values[string](args[0])
		return p.eachRow(out, args, func(i int) error {
			n, err := parse(texts[i])
			if err == nil && !setExact(out, i, n) {
				return tooLarge
			}
			return err
		})
	})
}

var errTooManyDigits = nullUnlessANSI("NUMERIC_OUT_OF_SUPPORTED_RANGE", "$1 has more than 38 digits")

func parseDecimal(text string, scale int) (int128, error) {
	n, err := decimal.Parse(calendar.Trim(text), scale)
	if err == nil {
		return n, nil
	}
	if errors.Is(err, decimal.ErrSyntax) {
		return n, errMalformed
	}
	if _, err = decimal.Parse(calendar.Trim(text), 0); err != nil {
		return n, errTooManyDigits
	}
	return n, errDecimalRange
}

func parseIntegers[T integer](p policy) Bound {
	return checked1(p, func(text string) (T, error) {
		text = calendar.Trim(text)
		if p == ansiOff {
			text = withoutFraction(text)
		}
		n, err := strconv.ParseInt(text, 10, 64)
		return valid(T(n), err == nil && int64(T(n)) == n)
	})
}

func parseBoolean(text string) (bool, error) {
	switch strings.ToLower(calendar.Trim(text)) {
	case "t", "true", "y", "yes", "1":
		return true, nil
	case "f", "false", "n", "no", "0":
		return false, nil
	}
	return false, errMalformed
}

// parseFloat reads what Java does, which allows a D or F after the digits but no underscore among them.
func parseFloat(text string, bitSize int) (float64, error) {
	text = calendar.Trim(text)
	if n := len(text) - 1; n > 0 && (text[n]|0x20 == 'd' || text[n]|0x20 == 'f') && text[n-1] <= '9' {
		text = text[:n]
	}
	if text == "+NaN" || text == "-NaN" {
		text = "NaN"
	}
	f, err := strconv.ParseFloat(text, bitSize)
	return valid(f, (err == nil || errors.Is(err, strconv.ErrRange)) && strings.IndexByte(text, '_') < 0)
}

func (c caster) datetimes(from, to types.Type) Bound {
	fromZone, toZone := zoneOf(from, c.zone), zoneOf(to, c.zone)
	switch {
	case from.Kind == types.KindDate:
		// Only a date some 290,000 years away fails, which is not worth keeping every such cast behind its guards.
		bound := checked1(c.policy, func(date int32) (int64, error) { return instantOf(int64(date), 0, toZone) })
		bound.Fallible = false
		return bound
	case to.Kind == types.KindDate:
		return pure1(func(t int64) int32 { return int32(calendar.FloorDiv(calendar.ToLocal(t, fromZone), calendar.Day)) })
	case fromZone == toZone:
		return unchanged
	}
	return pure1(func(t int64) int64 { return calendar.ToInstant(calendar.ToLocal(t, fromZone), toZone) })
}

// zoneOf returns the zone in which values of a type are read. That of a timestamp_ntz never shifts them.
func zoneOf(t types.Type, session *time.Location) *time.Location {
	if t.Kind == types.KindTimestamp {
		return session
	}
	return time.UTC
}

var errDatetimeOverflow = &problem{"DATETIME_OVERFLOW", "the result for $1 is beyond the range of $T"}

func instantOf(date, clock int64, zone *time.Location) (int64, error) {
	local, ok := calendar.Join(date, clock)
	if !ok {
		return 0, errDatetimeOverflow
	}
	return calendar.ToInstant(local, zone), nil
}

func (c caster) nested(from, to types.Type) Bound {
	var bound Bound
	parts := make([]Bound, len(from.Fields))
	for i := range parts {
		parts[i] = c.between(from.Fields[i].Type, to.Fields[i].Type)
		bound.Fallible = bound.Fallible || parts[i].Fallible
	}
	bound.NewKernel = func(position *Position) Kernel {
		n := &nestedCast{}
		for i, part := range parts {
			n.kernels = append(n.kernels, part.KernelFor(position))
			n.inputs = append(n.inputs, vector.New(from.Fields[i].Type))
			n.outputs = append(n.outputs, vector.New(to.Fields[i].Type))
		}
		return n.run
	}
	return bound
}

// nestedCast converts only the parts that belong to the batch's rows, since the children may hold others that fail.
type nestedCast struct {
	kernels         []Kernel
	inputs, outputs []vec
	elements        []int32
}

func (n *nestedCast) run(out vec, args []vec) error {
	isList := out.Layout() == vector.List
	if isList {
		n.packElements(out, args[0])
	}
	for i, convert := range n.kernels {
		input, output := n.inputs[i], n.outputs[i]
		if isList {
			input.Gather(args[0].Children[i], n.elements)
		} else {
			input.View(args[0].Children[i], 0, out.Len)
			input.AddNulls(out.Nulls)
		}
		output.Reset(input.Len)
		output.AddNulls(input.Nulls)
		if err := convert(output, n.inputs[i:i+1]); err != nil {
			return err
		}
		out.Children[i] = output
	}
	// A map is null if try_cast has made one of its keys so.
	if out.Type.Kind == types.KindMap && n.outputs[0].Nulls != nil {
		for row, span := range vector.Values[vector.Span](out) {
			if slices.Contains(n.outputs[0].Nulls[span.Start:][:span.Len], true) {
				out.OwnNulls()[row] = true
			}
		}
	}
	return nil
}

func (n *nestedCast) packElements(out, lists vec) {
	n.elements = n.elements[:0]
	packed := vector.Values[vector.Span](out)
	for row, span := range vector.Values[vector.Span](lists) {
		if out.IsNull(row) {
			continue
		}
		packed[row] = vector.Span{Start: int32(len(n.elements)), Len: span.Len}
		for i := range span.Len {
			n.elements = append(n.elements, span.Start+i)
		}
	}
}
