package scalar

import (
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/types"
)

// callMemo keeps a costly function's result for each value of a dictionary that has occurred. A Parquet row group of a
// million rows and 5,000 cities then costs 5,000 calls, and no call is made for a value that a filter has removed.
type callMemo struct {
	// argument is the position of the one that is not a literal.
	argument int
	// places has, for each code, one more than the row of its result. nullPlace is the same for a null.
	places    vector.Memo[int32]
	nullPlace int32
	results   *vector.Builder

	codes, missing []int32
	picked         *vector.Vector
}

// Each call of each worker has a memo outside the budget, so it must be small.
const mostMemoEntries, mostMemoBytes = 128 << 10, 2 << 20

func newCallMemo(result types.Type, args []expr.Expr) *callMemo {
	varies := func(arg expr.Expr) bool { return arg.Kind != expr.KindLiteral }
	first := slices.IndexFunc(args, varies)
	if first < 0 || slices.ContainsFunc(args[first+1:], varies) {
		return nil
	}
	return &callMemo{argument: first, results: vector.NewBuilder(nil, result), picked: vector.New(args[first].Type)}
}

// suits readies the memo for a batch of arguments, and reports whether they can use it.
func (m *callMemo) suits(args *vector.Batch) bool {
	if m.results.Size() > mostMemoBytes {
		m.forget()
	}
	varying := args.Columns[m.argument]
	if varying.Encoding != vector.Dictionary {
		return false
	}
	isReady, _ := m.places.Use(varying, mostMemoEntries) // Go's heap does not refuse
	return isReady
}

func (m *callMemo) forget() {
	m.results.Reset()
	m.places.Forget()
	m.nullPlace = 0
}

// lookUp sets the row of each result, and lists the rows that are the first of their value, whose results come next.
func (m *callMemo) lookUp(dictionary *vector.Vector) {
	m.codes, m.missing = vector.Sized(m.codes, dictionary.Len), m.missing[:0]
	for row, code := range dictionary.Codes {
		place := &m.places.Entries[code]
		if dictionary.Nulls != nil && dictionary.Nulls[row] {
			place = &m.nullPlace
		}
		if *place == 0 {
			m.missing = append(m.missing, int32(row))
			*place = int32(m.results.Len() + len(m.missing))
		}
		m.codes[row] = *place - 1
	}
}

// runMissing runs the kernel for the values that are new, and makes the result a dictionary of all results so far.
func (k *kernelCall) runMissing(args *vector.Batch) error {
	m := k.memo
	m.lookUp(args.Columns[m.argument])
	if n := len(m.missing); n > 0 {
		m.picked.Select(args.Columns[m.argument], m.missing)
		for i, arg := range args.Columns {
			if i == m.argument {
				k.flat[i] = m.picked.Flat()
			} else {
				k.flat[i] = k.repeaters[i].repeat(arg.Base, n)
			}
		}
		err := k.run(n)
		if err == nil {
			err = m.results.Append(k.out)
		}
		if err != nil {
			m.forget()
			return err
		}
	}
	k.encoded.SetDictionary(m.results.Vector(), m.codes, nil)
	return nil
}
