package avro

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

var errDigits = errors.New("a decimal has more digits than its type")

// scalar resolves two types without parts, which are of one kind or of which the first promotes to the second.
func (x *resolver) scalar(w, r *Schema, c *column) (step, error) {
	switch {
	case w.kind == kindNull:
		return func(*input) { c.addNull() }, nil
	case changesMeaning(w, r) || w.kind == kindFixed && w.node.Size != r.node.Size:
		return nil, mismatch(w, r)
	case r.isDecimal() && c.t.Kind != types.KindDecimal && !x.Fallback:
		return nil, fault.New("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
			"it is a decimal of %d digits, which Keel does not support. Leave it out, "+
				"or read it as a plain binary with the option fallbackTypes=true", r.node.Precision)
	case w.kind == kindEnum:
		return enum(w, r, c), nil
	case c.t.Kind == types.KindDecimal:
		return decimals(w, c), nil
	case c.t.Kind == types.KindDate && x.Julian:
		return x.julianDate(c), nil
	case c.t.Kind == types.KindTimestamp || c.t.Kind == types.KindTimestampNTZ:
		return x.timestamp(cmp.Or(w.unit(), r.unit(), 1), c), nil
	case w.kind == kindFixed:
		return func(in *input) { add(c, &c.texts, in.take(int64(w.node.Size))) }, nil
	}
	return plain(w, r, c), nil
}

// changesMeaning reports whether two logical types would read one number as different values. Java compares only what
// lies beneath them, and so moves the point of a decimal whose scale has changed.
func changesMeaning(w, r *Schema) bool {
	switch {
	case w.isDecimal() && r.isDecimal():
		return w.node.Scale != r.node.Scale
	case w.unit() != 0 && r.unit() != 0:
		return false
	}
	from, to := w.node.LogicalType, r.node.LogicalType
	return from != "" && to != "" && from != to
}

func plain(w, r *Schema, c *column) step {
	switch c.layout {
	case vector.Bool:
		return func(in *input) { add(c, &c.bools, in.take(1) == "\x01") }
	case vector.Int32:
		return func(in *input) { add(c, &c.ints, in.int()) }
	case vector.Int64:
		return func(in *input) { add(c, &c.longs, in.long()) }
	case vector.String:
		return func(in *input) { add(c, &c.texts, in.bytes()) }
	}
	read := (*input).double
	switch {
	case w.kind == kindFloat:
		read = func(in *input) float64 { return float64(in.float()) }
	case r.kind == kindFloat:
		read = func(in *input) float64 { return float64(float32(in.long())) }
	case w.kind != kindDouble:
		read = func(in *input) float64 { return float64(in.long()) }
	}
	if c.layout == vector.Float32 {
		return func(in *input) { add(c, &c.ints, int32(math.Float32bits(float32(read(in))))) }
	}
	return func(in *input) { add(c, &c.longs, int64(math.Float64bits(read(in)))) }
}

func enum(w, r *Schema, c *column) step {
	symbols := slices.Clone(w.node.Symbols)
	for i, symbol := range symbols {
		if w != r && !slices.Contains(r.node.Symbols, symbol) {
			symbols[i] = r.node.EnumDefault
		}
	}
	return func(in *input) {
		at := in.index(len(symbols))
		if at >= 0 && symbols[at] != "" {
			add(c, &c.texts, symbols[at])
			return
		}
		if at >= 0 {
			in.fail(fmt.Errorf("the %s has neither the symbol %s nor a default", r, w.node.Symbols[at]))
		}
		c.addNull()
	}
}

// decimals reads big-endian integers in two's complement.
func decimals(w *Schema, c *column) step {
	return func(in *input) {
		size := int64(w.node.Size)
		if w.kind != kindFixed {
			size = in.long()
		}
		bytes := in.take(size)
		var n vector.Digits
		if bytes != "" && bytes[0] >= 0x80 {
			n = vector.Digits{Low: math.MaxUint64, High: -1}
		}
		for _, b := range []byte(bytes) {
			if n.High<<8>>8 != n.High {
				in.fail(errDigits)
			}
			n = vector.Digits{High: n.High<<8 | int64(n.Low>>56), Low: n.Low<<8 | uint64(b)}
		}
		if !n.Fits(c.t.Precision) {
			in.fail(errDigits)
		}
		if c.layout == vector.Int128 {
			add(c, &c.wides, n)
		} else {
			add(c, &c.longs, int64(n.Low))
		}
	}
}

func (x *resolver) julianDate(c *column) step {
	return func(in *input) {
		day := int64(in.int())
		if day < calendar.FirstGregorianDay && x.DateDoubt != nil {
			in.fail(x.DateDoubt)
		}
		if day = calendar.RebaseDate(day); day < math.MinInt32 {
			in.fail(errNumber)
		}
		add(c, &c.ints, int32(day))
	}
}

func (x *resolver) timestamp(unit int64, c *column) step {
	least, most, isJulian := math.MinInt64/unit, math.MaxInt64/unit, x.Julian && c.t.Kind == types.KindTimestamp
	return func(in *input) {
		count := in.long()
		if count < least || count > most {
			in.fail(errNumber)
		}
		micros := count * unit
		switch {
		case !isJulian || micros >= calendar.FirstZonedDay*calendar.Day:
		case x.TimeDoubt != nil:
			in.fail(x.TimeDoubt)
		default:
			micros = calendar.RebaseInstant(micros, x.Zone)
		}
		add(c, &c.longs, micros)
	}
}
