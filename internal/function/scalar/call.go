package scalar

import (
	"math"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/function"
)

// kernelCall runs a kernel on flat arguments. Where they are all constant but for one small dictionary, it runs
// once for each entry of that, and the result has the same codes: upper(city) over three cities makes three strings.
type kernelCall struct {
	args   *several
	kernel function.Kernel
	strict bool
	// everyRow rules out computing a value once for several rows.
	everyRow bool
	// hasEffects rules out computing a row again.
	hasEffects bool
	// copiedBytes is what the copies of literals take for each row.
	copiedBytes  int
	repeaters    []repeater
	flat         []*vector.Vector
	out, encoded *vector.Vector
	// memo is set for a costly call that has one argument besides literals.
	memo *callMemo

	pacer *pacer
	// isHolder is set while the pacer lists the call. Renew, if set, makes the kernel anew without its scratch space.
	isHolder bool
	renew    func() function.Kernel
}

func (c compiler) kernelCall(e expr.Expr, bound function.Bound) (Evaluator, error) {
	given := e.Args[:len(e.Args)-bound.Consumed]
	args, err := c.several(given)
	if err != nil {
		return nil, err
	}
	k := &kernelCall{
		args: args, kernel: bound.KernelFor(c.position), strict: bound.Form == function.Strict,
		everyRow:  bound.Positional || bound.Sequential,
		repeaters: make([]repeater, len(given)), flat: make([]*vector.Vector, len(given)),
		out: vector.New(e.Type), encoded: vector.New(e.Type),
	}
	k.hasEffects = bound.Foreign && bound.Positional
	k.pacer = c.pacer
	if !k.everyRow && !bound.Foreign {
		k.renew = func() function.Kernel { return bound.KernelFor(c.position) }
	}
	k.out.Claim = c.pacer.room.NewClaim()
	if bound.Foreign && !k.out.Layout().IsFixed() {
		c.pacer.startsSlowly = true
	}
	for i, arg := range given {
		k.repeaters[i].isLiteral = arg.Kind == expr.KindLiteral
		k.copiedBytes += vector.FixedSize(arg.Type) * vector.Bit(k.repeaters[i].isLiteral)
	}
	if bound.Costly && !k.everyRow {
		k.memo = newCallMemo(e.Type, given)
	}
	return k, nil
}

func (k *kernelCall) Eval(batch *vector.Batch) (*vector.Vector, error) {
	args, err := k.args.Eval(batch)
	if err != nil {
		return nil, err
	}
	if k.memo != nil && k.memo.suits(args) {
		return k.encoded, k.runMissing(args)
	}
	if dictionary, ok := k.shortcut(args); ok {
		if err := k.runDistinct(args, dictionary); err == nil || memory.IsShortage(err) {
			return k.encoded, err
		}
		// The entry that failed may be one that no row has.
		k.everyRow = true
	}
	for i, arg := range args.Columns {
		if arg.Encoding == vector.Constant && arg.Nulls == nil {
			k.flat[i] = k.repeaters[i].repeat(arg.Base, batch.Len)
		} else {
			k.flat[i] = arg.Flat()
		}
	}
	return k.out, k.run(batch.Len)
}

// shortcut reports whether the arguments have few different rows, and returns the one that is not constant, if any.
func (k *kernelCall) shortcut(args *vector.Batch) (dictionary *vector.Vector, ok bool) {
	if k.everyRow || args.Len < 2 {
		return nil, false
	}
	for _, arg := range args.Columns {
		isSmallDictionary := arg.Encoding == vector.Dictionary && 2*arg.Base.Len <= arg.Len
		switch {
		case arg.Encoding == vector.Constant && arg.Nulls == nil:
		case isSmallDictionary && dictionary == nil && (k.strict || arg.Nulls == nil):
			dictionary = arg
		default:
			return nil, false
		}
	}
	return dictionary, true
}

func (k *kernelCall) runDistinct(args *vector.Batch, dictionary *vector.Vector) error {
	n := 1
	if dictionary != nil {
		n = dictionary.Base.Len
	}
	for i, arg := range args.Columns {
		k.flat[i] = arg.Base
		if arg != dictionary {
			k.flat[i] = k.repeaters[i].repeat(arg.Base, n)
		}
	}
	if dictionary == nil {
		k.encoded.SetConstant(k.out, args.Len)
	} else {
		k.encoded.SetDictionary(k.out, dictionary.Codes, dictionary.Nulls)
	}
	return k.run(n)
}

func (k *kernelCall) run(n int) error {
	k.out.Reset(n)
	if k.strict {
		for _, arg := range k.flat {
			k.out.AddNulls(arg.Nulls)
		}
	}
	if k.hasEffects {
		k.out.Claim.Commit()
	}
	err := k.kernel(k.out, k.flat)
	if err == nil {
		err = k.out.Claim.Raise(madeBytes(k.out) + n*k.copiedBytes)
	}
	if !k.isHolder && k.out.Claim.Bytes() > manyBytes {
		k.isHolder, k.pacer.holders = true, append(k.pacer.holders, k)
	}
	return err
}

// release lets go of the buffers that the call keeps for the next batch.
func (k *kernelCall) release() {
	claim := k.out.Claim
	*k.out, *k.encoded = *vector.New(k.out.Type), *vector.New(k.out.Type)
	k.out.Claim, k.isHolder = claim, false
	if k.renew != nil {
		k.kernel = k.renew()
	}
}

// madeBytes returns about what a kernel took for its flat result. The text within a list is seldom made with the list,
// and is not looked at.
func madeBytes(v *vector.Vector) (bytes int) {
	switch v.Layout() {
	case vector.String:
		return v.Size(0, v.Len, math.MaxInt)
	case vector.Struct:
		for _, child := range v.Children {
			bytes += madeBytes(child)
		}
	}
	return bytes + v.Len*v.Layout().Width()
}

// repeater makes flat copies of a constant. Those of a literal are made once, and serve batches of any length.
type repeater struct {
	isLiteral    bool
	copies, view *vector.Vector
}

// zeros picks the first row, for each row of a batch. It is never written.
var zeros = make([]int32, vector.BatchRows)

func (r *repeater) repeat(base *vector.Vector, n int) *vector.Vector {
	if r.copies == nil {
		r.copies, r.view = vector.New(base.Type), vector.New(base.Type)
	}
	if !r.isLiteral || r.copies.Len < n {
		r.copies.Gather(base, vector.Sized(zeros, n))
	}
	r.view.View(r.copies, 0, n)
	return r.view
}
