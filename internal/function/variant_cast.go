package function

import (
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/internal/kernel/variant"
	"github.com/keel/keel/types"
)

func toVariant(p policy) Bound {
	return perWorker(func() Bound {
		var builder variant.Builder
		return p.bound(func(out vec, args []vec) error {
			return p.eachText(out, args, func(held []byte, row int) ([]byte, error) {
				addToVariant(&builder, args[0], row)
				return builder.Finish(held)
			})
		})
	})
}

func addToVariant(b *variant.Builder, v vec, row int) {
	switch kind := v.Type.Kind; {
	case v.IsNull(row):
		b.Null()
	case kind == types.KindVariant:
		b.Copy(variant.Of(vector.Values[string](v)[row]))
	case kind == types.KindStruct:
		b.Open()
		for i, field := range v.Children {
			b.Member(v.Type.Fields[i].Name)
			addToVariant(b, field, row)
		}
		b.CloseObject()
	case kind == types.KindMap:
		b.Open()
		for span, i := spanAt(v, row), 0; i < int(span.Len); i++ {
			b.Member(vector.Values[string](v.Children[0])[int(span.Start)+i])
			addToVariant(b, v.Children[1], int(span.Start)+i)
		}
		b.CloseObject()
	case kind == types.KindArray:
		b.Open()
		for span, i := spanAt(v, row), 0; i < int(span.Len); i++ {
			b.Element()
			addToVariant(b, v.Children[0], int(span.Start)+i)
		}
		b.CloseArray()
	default:
		b.Scalar(v.Type, v.Value(row))
	}
}

// detached makes a variant of a part of another, with only the keys that it uses.
func detached(b *variant.Builder, part variant.Value) (types.Value, error) {
	b.Copy(part)
	held, err := b.Finish(nil)
	return types.TextValue(memory.View(held)), err
}

// fromVariant casts variants, or what lies in them at the paths of a second argument. ANSI off changes nothing here.
func (c caster) fromVariant(to types.Type) Bound {
	return perWorker(func() Bound {
		r := &variantReader{
			isTry: c.policy == orNull, zone: c.zone,
			paths: lastParsed[variant.Path]{parse: parseVariantPath}, casts: map[scalarPair]*scalarCast{},
		}
		return Bound{Kernel: r.run, Fallible: !r.isTry && to.Kind != types.KindVariant && to.Kind != types.KindString}
	})
}

// variantReader converts variants for one worker. It gathers a batch's scalars by their types, so that each group goes
// through the kernel of an ordinary cast at once.
type variantReader struct {
	isTry   bool
	zone    *time.Location
	paths   lastParsed[variant.Path]
	builder variant.Builder
	casts   map[scalarPair]*scalarCast
	// waiting has the casts with values in this batch, in a repeatable order.
	waiting []*scalarCast
	results []types.Value
}

type scalarPair struct {
	from, to                    types.Kind
	fromScale, precision, scale int
}

type scalarCast struct {
	from   types.Type
	out    vec
	kernel Kernel
	// values are to be cast, and slots are where the results go.
	values []types.Value
	slots  []*types.Value
}

func (r *variantReader) run(out vec, args []vec) error {
	r.results = vector.Sized(r.results, out.Len)
	clear(r.results)
	err := orFail.eachRow(out, args, func(row int) error {
		v, found := variant.Of(vector.Values[string](args[0])[row]), true
		if len(args) > 1 {
			path, err := r.paths.get(vector.Values[string](args[1])[row])
			if err != nil {
				return err
			}
			v, found = path.Find(v)
		}
		if !found {
			return nil
		}
		return r.read(&r.results[row], v, out.Type)
	})
	for _, cast := range r.waiting {
		if err == nil {
			err = r.finish(cast)
		}
		cast.values, cast.slots = cast.values[:0], cast.slots[:0]
	}
	r.waiting = r.waiting[:0]
	out.View(vector.FromValues(out.Type, r.results...), 0, len(r.results))
	return err
}

// read fills a slot, which is null, now or when the batch's casts are finished.
func (r *variantReader) read(slot *types.Value, v variant.Value, to types.Type) (err error) {
	switch kind := v.Kind(); {
	case to.Kind == types.KindVariant:
		*slot, err = detached(&r.builder, v)
	case kind == types.KindVoid:
	case v.IsNested() && to.Kind == types.KindString:
		*slot = types.TextValue(memory.View(textconv.AppendVariant(nil, v, r.zone)))
	case kind == types.KindStruct && to.Kind == types.KindStruct:
		err = r.readFields(slot, v.Items(), to.Fields)
	case kind == types.KindStruct && to.Kind == types.KindMap, kind == types.KindArray && to.Kind == types.KindArray:
		err = r.readItems(slot, v.Items(), to)
	case v.IsNested() || to.IsNested() || v.IsUUID() && to.Kind != types.KindString:
		err = r.reject(string(textconv.AppendVariant(nil, v, r.zone)), to)
	default:
		err = r.readScalar(slot, v, to)
	}
	return err
}

func (r *variantReader) readFields(slot *types.Value, members variant.Items, fields []types.Field) error {
	*slot = types.NestedValue(make([]types.Value, len(fields))...)
	for i, field := range fields {
		if member, found := members.Member(field.Name); found {
			if err := r.read(&slot.Items[i], member, field.Type); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *variantReader) readItems(slot *types.Value, items variant.Items, to types.Type) error {
	width := len(to.Fields)
	*slot = types.NestedValue(make([]types.Value, items.Len*width)...)
	for i := range items.Len {
		if to.Kind == types.KindMap {
			slot.Items[i*width] = types.TextValue(items.Key(i))
		}
		if err := r.read(&slot.Items[(i+1)*width-1], items.At(i), to.Fields[width-1].Type); err != nil {
			return err
		}
	}
	return nil
}

func (r *variantReader) readScalar(slot *types.Value, v variant.Value, to types.Type) error {
	from, value := v.Scalar()
	switch {
	case from.Equal(to):
		*slot = value
		return nil
	case !coerce.ANSI.Castable(from, to):
		return r.reject(textconv.Value(from, value, r.zone), to)
	case from.Kind == types.KindDecimal, from.Kind == types.KindLong && to.Kind == types.KindTimestamp:
		// Too many seconds are an error as a decimal, where a bigint would give the last timestamp.
		from = types.Decimal(types.MaxPrecision, from.Scale)
	}
	pair := scalarPair{from.Kind, to.Kind, from.Scale, to.Precision, to.Scale}
	cast := r.casts[pair]
	if cast == nil {
		cast = &scalarCast{from: from, out: vector.New(to), kernel: caster{orNull, r.zone}.between(from, to).KernelFor(nil)}
		r.casts[pair] = cast
	}
	if len(cast.values) == 0 {
		r.waiting = append(r.waiting, cast)
	}
	cast.values, cast.slots = append(cast.values, value), append(cast.slots, slot)
	return nil
}

func (r *variantReader) finish(cast *scalarCast) error {
	cast.out.Reset(len(cast.values))
	err := cast.kernel(cast.out, []vec{vector.FromValues(cast.from, cast.values...)})
	for i := 0; i < len(cast.slots) && err == nil; i++ {
		*cast.slots[i] = cast.out.Value(i)
		if cast.out.IsNull(i) && !r.isTry {
			err = r.reject(textconv.Value(cast.from, cast.values[i], r.zone), cast.out.Type)
		}
	}
	return err
}

func (r *variantReader) reject(value string, to types.Type) error {
	if r.isTry {
		return nil
	}
	return fault.New("INVALID_VARIANT_CAST",
		"the variant %.200s cannot be cast to %s; try_variant_get and try_cast give null instead", value, to)
}
