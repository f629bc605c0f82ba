package evolve

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/internal/kernel/variant"
	"github.com/keel/keel/types"
)

// Converter gives a vector another type. What it returns is valid until the next call, and is flat if src is.
type Converter func(src *vector.Vector) (*vector.Vector, error)

// NewConverter returns the converter between two types, if there is one. Beyond what [Widen] asks for, it serves
// declared schemas: numbers are narrowed if they fit, and bytes and timestamps are taken as either of their types.
func NewConverter(from, to types.Type) (_ Converter, ok bool) {
	out := vector.New(to)
	switch {
	case from.Equal(to):
		return func(src *vector.Vector) (*vector.Vector, error) { return src, nil }, true
	case from.Kind == types.KindVoid:
		return func(src *vector.Vector) (*vector.Vector, error) { return allNull(out, src.Len), nil }, true
	case to.Kind == types.KindVariant: // some writers leave the struct of its parts unmarked
		assembler, ok := variant.NewAssembler(from, annotation.Tree{})
		return assembler.Assemble, ok
	case from.Kind == types.KindVariant:
		return nil, false
	case from.IsNested():
		if from.Kind != to.Kind {
			return nil, false
		}
		return Mapping{}.nestedConverter(from, out)
	case isRelabelled(from, to):
		return func(src *vector.Vector) (*vector.Vector, error) {
			out.View(src.Flat(), 0, src.Len)
			return out, nil
		}, true
	}
	convert := valueConverter(from, to)
	return func(src *vector.Vector) (*vector.Vector, error) {
		src = src.Flat()
		out.Reset(src.Len)
		out.AddNulls(src.Nulls)
		if !convert(out, src) {
			return nil, fmt.Errorf("it holds a value of type %s that type %s cannot hold exactly", from, to)
		}
		return out, nil
	}, convert != nil
}

// Value converts one value, and reports whether that can be done exactly.
func Value(value types.Value, from, to types.Type) (types.Value, bool) {
	if from.Equal(to) {
		return value, true
	}
	if convert, ok := NewConverter(from, to); ok {
		if out, err := convert(vector.FromValues(from, value)); err == nil {
			return out.Value(0), true
		}
	}
	return types.Value{}, false
}

func allNull(v *vector.Vector, n int) *vector.Vector {
	v.Reset(n)
	vector.Fill(v.OwnNulls(), true)
	return v
}

func isRelabelled(from, to types.Type) bool {
	layout := vector.LayoutOf(from)
	return layout == vector.LayoutOf(to) && (layout == vector.String || from.IsDatetime() && to.IsDatetime() ||
		from.IsInterval() && from.Kind == to.Kind || isSinceMidnight(from) && isSinceMidnight(to) ||
		from.Kind == types.KindDecimal && to.Kind == types.KindDecimal &&
			from.Scale == to.Scale && from.Precision <= to.Precision)
}

// isSinceMidnight reports whether a type can stand for a file's times of day.
func isSinceMidnight(t types.Type) bool {
	return t.Kind == types.KindTime || t.Equal(types.DayTimeInterval)
}

func (m Mapping) nestedConverter(from types.Type, out *vector.Vector) (_ Converter, ok bool) {
	positions, parts := spelling.MatchFields(out.Type.Fields, from.Fields), make([]Converter, len(out.Type.Fields))
	absent := make([]*vector.Vector, len(parts))
	for i, field := range out.Type.Fields {
		if positions[i] < 0 {
			absent[i] = vector.New(field.Type)
		} else if parts[i], ok = m.Part(i).converter(from.Fields[positions[i]].Type, field.Type); !ok {
			return nil, false
		}
	}
	return func(src *vector.Vector) (_ *vector.Vector, err error) {
		src = src.Flat()
		out.WrapBytes(src.Bytes(), src.Len, src.Nulls)
		for i, convert := range parts {
			if convert == nil {
				out.Children[i] = allNull(absent[i], src.Len)
			} else if out.Children[i], err = convert(src.Children[positions[i]]); err != nil {
				return nil, err
			}
		}
		return out, nil
	}, true
}

// valueConverter returns a function that fills dst, and reports whether every value was kept exactly. It is nil if the
// types do not convert.
func valueConverter(from, to types.Type) func(dst, src *vector.Vector) bool {
	isExact := func(t types.Type) bool { return t.IsIntegral() || t.Kind == types.KindDecimal }
	switch {
	case from.Kind == types.KindDate && to.Kind == types.KindTimestampNTZ:
		const microsPerDay = 24 * 3600 * 1_000_000
		return each(func(day int32) (int64, bool) {
			return int64(day) * microsPerDay, max(int64(day), -int64(day)) <= math.MaxInt64/microsPerDay
		})
	case from.Kind == types.KindFloat && to.Kind == types.KindDouble:
		return each(func(f float32) (float64, bool) { return float64(f), true })
	case !isExact(from) || !isExact(to) && (to.Kind != types.KindDouble || !from.IsIntegral()):
		return nil
	}
	switch vector.LayoutOf(from) {
	case vector.Int8:
		return fromInteger[int8](from, to)
	case vector.Int16:
		return fromInteger[int16](from, to)
	case vector.Int32:
		return fromInteger[int32](from, to)
	case vector.Int64:
		return fromInteger[int64](from, to)
	}
	return toExact(from, to, func(digits decimal.Int128) decimal.Int128 { return digits })
}

type integer interface{ int8 | int16 | int32 | int64 }

func fromInteger[From integer](from, to types.Type) func(dst, src *vector.Vector) bool {
	switch {
	case to.Kind == types.KindDouble:
		return each(func(n From) (float64, bool) {
			const mantissaBits = 53
			magnitude := uint64(max(int64(n), -int64(n)))
			return float64(n), bits.Len64(magnitude)-bits.TrailingZeros64(magnitude) <= mantissaBits
		})
	case to.Kind == types.KindLong && from.IsIntegral():
		return each(func(n From) (int64, bool) { return int64(n), true })
	}
	return toExact(from, to, func(n From) decimal.Int128 { return decimal.FromInt64(int64(n)) })
}

func toExact[From any](from, to types.Type, widen func(From) decimal.Int128) func(dst, src *vector.Vector) bool {
	rescale := func(n From) (decimal.Int128, bool) {
		digits, ok := widen(n).Rescale(from.Scale, to.Scale)
		if ok && to.Scale < from.Scale {
			back, _ := digits.Rescale(to.Scale, from.Scale)
			ok = back == widen(n)
		}
		return digits, ok && (to.IsIntegral() || digits.Fits(to.Precision))
	}
	switch vector.LayoutOf(to) {
	case vector.Int8:
		return narrowed[int8](rescale)
	case vector.Int16:
		return narrowed[int16](rescale)
	case vector.Int32:
		return narrowed[int32](rescale)
	case vector.Int64:
		return narrowed[int64](rescale)
	}
	return each(rescale)
}

func narrowed[To integer, From any](rescale func(From) (decimal.Int128, bool)) func(dst, src *vector.Vector) bool {
	return each(func(n From) (To, bool) {
		digits, ok := rescale(n)
		return To(digits.Low), ok && decimal.FromInt64(int64(To(digits.Low))) == digits
	})
}

func each[From, To any](convert func(From) (To, bool)) func(dst, src *vector.Vector) bool {
	return func(dst, src *vector.Vector) bool {
		values := vector.Values[To](dst)
		for i, value := range vector.Values[From](src) {
			var ok bool
			if values[i], ok = convert(value); !ok && !src.IsNull(i) {
				return false
			}
		}
		return true
	}
}
